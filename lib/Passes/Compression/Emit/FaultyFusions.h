// Spells otherwise the nodes that ONNX Runtime gets wrong once they stand between quantizers.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt::compression {

void avoidFaultyFusions(Graph &graph, Rewriter &rewriter);

} // namespace onnxopt::compression
