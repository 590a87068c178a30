// The binary format. The text formats are converted to and from it, so there is one reader and one writer.
#pragma once

#include "IR/Encoding/Wire.h"
#include "Support/Buffer.h"
#include "onnxopt/IR/Model.h"

namespace onnxopt {

/// External data is sought beside `path`, which may be empty.
Expected<std::unique_ptr<Model>> readBinary(const std::shared_ptr<Buffer> &source, StringRef path,
                                            bool withoutExternalData = false);

/// Where a tensor lies in external data.
struct DataPlace {
  std::string location;
  uint64_t offset = 0;
  Tensor tensor = {};
};

/// Decides which tensors go to external data, and where.
class DataPlacer {
public:
  virtual ~DataPlacer() = default;
  virtual bool wants(const Tensor &tensor) const = 0;
  virtual DataPlace place(const Tensor &tensor) = 0;
};

/// Without a placer, all tensors are in the model itself.
wire::Encoder encodeModel(const Model &model, DataPlacer *placer = nullptr);
/// A TensorProto.
std::string encodeTensor(const Tensor &tensor, StringRef name);
/// A NodeProto whose operands are named i0, i1, ... and whose results o0, o1, ...
std::string encodeLoneNode(const Node &node);
/// A model of that node alone, with its operands as inputs of the given types and its results as outputs.
std::string encodeLoneNodeModel(const Node &node, ArrayRef<Type> operandTypes, int64_t opset, int64_t irVersion);

} // namespace onnxopt
