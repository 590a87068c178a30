// The part of an activation's range that has an effect. A HardSwish gives 0 for all numbers below -3, so no
// code need be spent on those.
#pragma once

#include "Compression/Formats/Coding.h"

namespace onnxopt::compression {

/// What the value's node can give, and its readers can tell apart to within the precision of the coding.
Range boundsOf(const Value &value, const Coding &coding);

/// The line that a HardSigmoid or a HardSwish clips to 0 and 1.
struct Ramp {
  static std::optional<Ramp> of(const Node &node);
  double slope, offset;
};

} // namespace onnxopt::compression
