// Where a check puts taps.
#pragma once

#include "Runtime/Taps.h"
#include "onnxopt/Analysis/Shapes.h"

namespace onnxopt {

/// Visits the results that can be tapped, in the main graph and in bodies. Constants are left out, since some
/// kernels need them as such.
void forEachTappable(const Model &model, Shapes &shapes, function_ref<void(const Value &)> visit);
/// Makes the copy compute with true float16 intermediates.
void roundHalves(const Model &model, Shapes &shapes, runtime::TappedCopy &copy);
/// Whether the node computes numbers that may be rounded, rather than just moving them.
bool mayRound(const Node &node);

} // namespace onnxopt
