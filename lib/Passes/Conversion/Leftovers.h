// The one error for all that `legalize` cannot make legal.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt {

/// Lists the nodes by their cause, and then the ways out. Success if there are none.
Error describeLeftovers(ArrayRef<Leftover> leftovers, PassContext &context);
/// Fails, with the flags that would help, if the target needs static shapes and an input has a dynamic one.
Error requireStaticInputs(PassContext &context);

} // namespace onnxopt
