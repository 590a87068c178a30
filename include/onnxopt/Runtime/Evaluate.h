// Computes through ONNX Runtime.
#pragma once

#include "onnxopt/IO/ModelIO.h"

namespace onnxopt {

/// Runs one standard node without bodies on `operands`, which are null where the node omits one, and returns its
/// results in the same way. Fails, with the reason, where the runtime cannot do that or must not be trusted with
/// it. The caller makes sure that the results are of a bearable size.
Expected<SmallVector<Tensor>> evaluate(const Node &node, ArrayRef<Tensor> operands);

/// A copy of a model, loaded into the runtime, that gives chosen values of its main graph.
class Probe {
public:
  static Expected<std::unique_ptr<Probe>> create(const Model &model, ArrayRef<Value *> watched);
  virtual ~Probe() = default;
  /// One tensor for each watched value.
  virtual Expected<std::vector<Tensor>> run(const Feed &feed) = 0;
};

} // namespace onnxopt
