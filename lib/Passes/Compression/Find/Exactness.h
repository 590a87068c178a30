// The weights that cannot be rounded, for what they hold or for what reads their layers.
#pragma once

#include "onnxopt/IR/Model.h"

namespace onnxopt::compression {

/// The node, if any, that turns a small error in a layer's result into a large one: a comparison, a Sin or a Log
/// that the result reaches without another layer, or a squashing function, on the way.
const Node *amplifierOfErrors(const Value *result);

/// Whether one number stands in many places, and is so large that the others would be lost beside it, as the
/// -10000 of masked positions is.
bool holdsMaskValue(const Tensor &weight);

} // namespace onnxopt::compression
