// Lets a pass take the names of axes at their word.
#pragma once

#include "onnxopt/Pass/Pass.h"

namespace onnxopt {

/// While one lives, the shape analysis takes all inputs' axes of one name to have one length. Runtimes let them
/// differ, so this is for a pass that redefines the model, or for a pattern that `believesNames`.
class NamedAxesAgree {
public:
  explicit NamedAxesAgree(PassContext &context);
  NamedAxesAgree(const NamedAxesAgree &) = delete;
  NamedAxesAgree &operator=(const NamedAxesAgree &) = delete;
  ~NamedAxesAgree();

private:
  PassContext &context;
};

} // namespace onnxopt
