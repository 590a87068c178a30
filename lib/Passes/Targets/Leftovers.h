// The one error for all that `legalize` cannot make legal.
#pragma once

#include <onnxopt/Plugin.h>

namespace onnxopt {

struct Leftover {
  const Node *node;
  targets::Objection objection;
  /// Why the first lowering that was about the node failed, if there was one.
  std::string obstacle;
};

/// Lists the nodes by their cause, and then the ways out. Success if there are none.
Error describeLeftovers(ArrayRef<Leftover> leftovers, PassContext &context);
/// Fails, with the flags that would help, if an input has a dynamic shape.
Error requireStaticInputs(PassContext &context);

} // namespace onnxopt
