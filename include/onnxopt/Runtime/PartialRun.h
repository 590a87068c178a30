// Computes values that follow from some inputs and from the shapes of the others, such as the mask of a decoder.
#pragma once

#include "onnxopt/Analysis/Shapes.h"
#include "onnxopt/IO/ModelIO.h"

#include <llvm/ADT/DenseMap.h>

namespace onnxopt::runtime {

class PartialRun {
public:
  /// Of the inputs that are `given`, it may read the elements; of the others only the shapes.
  PartialRun(const Graph &graph, Shapes &shapes, const Feed &feed, ArrayRef<std::string> given);

  /// Fails for a value that depends on the elements of another input.
  Expected<Tensor> valueOf(const Value &value);

private:
  Tensor knownValueOf(const Value &value);
  Error compute(const Node &node);

  Shapes &shapes;
  std::map<uint64_t, int64_t> sizes; ///< Of the symbols.
  llvm::DenseMap<const Value *, Tensor> known;
};

} // namespace onnxopt::runtime
