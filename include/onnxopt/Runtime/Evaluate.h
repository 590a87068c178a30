// Computes in the reference backend of the running pipeline.
#pragma once

#include "onnxopt/Runtime/Backend.h"

namespace onnxopt {

/// Runs one standard node without bodies on `operands`, which are null where the node omits one, and returns its
/// results in the same way. Fails, with the reason, where the runtime cannot do that or must not be trusted with
/// it. The caller makes sure that the results are of a bearable size.
Expected<SmallVector<Tensor>> evaluate(const Node &node, ArrayRef<Tensor> operands);

namespace runtime {

/// A copy of a model, loaded into the runtime, that shows chosen values while it computes them. It keeps none, so
/// its memory follows the widest layer and not the depth.
class Watcher {
public:
  /// The values are tensors of floats, integers or bools, in the main graph or in bodies within it.
  static Expected<std::unique_ptr<Watcher>> create(const Model &model, ArrayRef<Value *> watched);
  explicit Watcher(std::unique_ptr<Runner> tapped) : runner(std::move(tapped)) {}
  /// `see` gets the position of a value in `watched`, each time that the value is computed. It must not use the
  /// runtime itself.
  Error run(const Feed &feed, function_ref<void(size_t position, const Tensor &)> see);

private:
  std::unique_ptr<Runner> runner;
};

} // namespace runtime
} // namespace onnxopt
