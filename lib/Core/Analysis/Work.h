// How much arithmetic a node does.
#pragma once

#include "onnxopt/Analysis/Shapes.h"

namespace onnxopt {

/// Those of a linear layer, of attention or of a recurrent cell; 0 for other nodes.
Dim multiplyAddsOf(const Node &node, Shapes &shapes);

} // namespace onnxopt
