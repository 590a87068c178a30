// What an Attribute holds.
#pragma once

#include "onnxopt/IR/Attribute.h"

namespace onnxopt::detail {

struct AttributeData {
  std::string name, reference;
  Attribute::Kind kind = Attribute::Kind::Unknown;
  SmallVector<int64_t, 2> ints;
  SmallVector<float, 0> floats;
  SmallVector<std::string, 0> strings;
  SmallVector<Tensor, 0> tensors;
  SmallVector<SparseTensor, 0> sparseTensors;
  SmallVector<Graph *, 0> graphs;
  SmallVector<std::string, 0> encodedTypes;

  std::string otherFields;
  bool statesKind = true;  ///< Old exporters leave `type` out.
  bool statesValue = true; ///< Writers that follow proto3 leave 0 and "" out.
};

} // namespace onnxopt::detail
