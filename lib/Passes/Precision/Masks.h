// Attention masks, whose very low numbers stand for minus infinity.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt {

/// A constant beyond this magnitude is taken to mean "infinitely far" rather than a number.
constexpr double nearlyInfinite = 1e8;

/// Whether what the node gives can become a mask: whether it reaches a Softmax or an Attention without a layer.
bool leadsToSoftmax(const Node &node);

/// Whether the node puts such a number into a mask that differs from row to row, as a causal mask does. Padding can
/// then mask a whole row. float16 has no number low enough to hide that row's scores, so the mask stays float32.
bool masksWholeRows(const Node &node, Shapes &shapes);

} // namespace onnxopt
