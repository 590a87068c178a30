// How a model turns its queries and keys by their positions.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt {

struct Rotation {
  Value *x, *cos, *sin;
  bool isOfNeighbours;
};

/// The rotation that gives `turned`. Its angles are as wide as `x` or half as wide, and may differ between
/// partners.
std::optional<Rotation> rotationOf(const Value &turned, Rewriter &rewriter);

} // namespace onnxopt
