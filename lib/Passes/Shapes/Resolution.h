// Makes a model that was frozen at one height and width, or at one length, take any.
#pragma once

#include "Shapes/Probes.h"
#include "Shapes/Readings.h"

namespace onnxopt {

/// Rewrites the constants in which the old lengths are baked, so that the model computes the same at the old size.
/// The stated types are left for the caller to change. The error names a constant that cannot follow.
Error followResolution(const ResizedAxes &axes, Readings &readings, PassContext &context);

/// Why a node cannot run with the shapes that the model now states, and the constant that is likely to blame.
std::string explain(const Shapes::Contradiction &contradiction, Shapes &shapes);

} // namespace onnxopt
