// The binary format. The text formats are converted to and from it, so there is one reader and one writer.
#pragma once

#include "IO/Wire.h"
#include "IR/Impl.h"
#include "Support/Buffer.h"

namespace onnxopt {

/// External data is sought beside `path`, which may be empty.
Expected<std::unique_ptr<Model>> readBinary(const std::shared_ptr<Buffer> &source, StringRef path);

/// Where the larger tensors go when they are not in the model's own file.
struct DataLayout {
  std::string location;
  std::vector<std::pair<uint64_t, Tensor>> tensors; ///< With their offsets.
  uint64_t size = 0;
};

/// With `layout`, fills it and refers to it.
wire::Encoder encodeModel(const Model &model, DataLayout *layout = nullptr);
/// A TensorProto.
std::string encodeTensor(const Tensor &tensor, StringRef name);
/// A NodeProto whose operands are named i0, i1, ... and whose results o0, o1, ...
std::string encodeLoneNode(const Node &node);
/// A model of that node alone, with its operands as inputs of the given types and its results as outputs.
std::string encodeLoneNodeModel(const Node &node, ArrayRef<Type> operandTypes, int64_t opset, int64_t irVersion);

} // namespace onnxopt
