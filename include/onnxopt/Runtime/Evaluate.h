// Computes through ONNX Runtime.
#pragma once

#include "onnxopt/IO/ModelIO.h"

namespace onnxopt {

/// Runs one standard node without bodies on `operands`, which are null where the node omits one, and returns its
/// results in the same way. Fails, with the reason, where the runtime cannot do that or must not be trusted with
/// it. The caller makes sure that the results are of a bearable size.
Expected<SmallVector<Tensor>> evaluate(const Node &node, ArrayRef<Tensor> operands);

/// A copy of a model, loaded into the runtime, that gives chosen values of its main graph. They are all in memory
/// at once; for many values, use a `runtime::Watcher`.
class Probe {
public:
  static Expected<std::unique_ptr<Probe>> create(const Model &model, ArrayRef<Value *> watched);
  virtual ~Probe() = default;
  /// One tensor for each watched value.
  virtual Expected<std::vector<Tensor>> run(const Feed &feed) = 0;
};

namespace runtime {

/// A copy of a model, loaded into the runtime, that shows chosen values while it computes them. It keeps none, so
/// its memory follows the widest layer and not the depth.
class Watcher {
public:
  /// The values are tensors of reals, integers or bools, in the main graph or in bodies within it.
  static Expected<std::unique_ptr<Watcher>> create(const Model &model, ArrayRef<Value *> watched);
  virtual ~Watcher() = default;
  /// `see` gets the position of a value in `watched`, each time that the value is computed. It must not use the
  /// runtime itself.
  virtual Error run(const Feed &feed, function_ref<void(size_t position, const Tensor &)> see) = 0;
};

/// A copy of a model, loaded into the runtime, to find out what it gives and how fast.
class Trial {
public:
  enum class Purpose {
    Literal,  ///< To compute just what the model says.
    Deployed, ///< With the runtime's optimizations on.
    Timing,   ///< The same, on one thread.
  };

  static Expected<std::unique_ptr<Trial>> create(const Model &model, Purpose purpose);
  virtual ~Trial() = default;
  /// For each output, its tensors: one, or those of a sequence or map.
  virtual Expected<std::vector<std::vector<Tensor>>> run(const Feed &feed) = 0;
  /// The seconds that one run takes.
  virtual Expected<double> time(const Feed &feed) = 0;
};

} // namespace runtime
} // namespace onnxopt
