// Makes sure that a conversion leaves a model no worse than it found it.
#pragma once

#include "onnxopt/Toolkit/Build.h"

#include <llvm/ADT/StringSet.h>

namespace onnxopt {

/// For a pass that the user relies on to change the model, and that would otherwise find no node that it can touch.
Error requireKnownOpset(const Model &model);

/// Made before a model is changed, and asked afterwards. What was wrong before is not held against the change.
class Validation {
public:
  explicit Validation(PassContext &context);

  /// Fails if ONNX's full checker has come to refuse the model.
  Error checkSpecification() const;
  /// Fails, naming the node, if the target has come to lack a kernel.
  Error checkKernels(const Twine &advice) const;

private:
  Refusal objectionToKernel(const Node &node) const;
  Error checkLoads(const Twine &advice) const;

  PassContext &context;
  std::unique_ptr<Model> original;
  /// Operators that had no kernel for their types, and that the runtime ran as the functions that define them.
  llvm::StringSet<> ranAsFunctions;
  bool didLoad = false;
};

} // namespace onnxopt
