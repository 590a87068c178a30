// Splits a model into pieces for the target and for the CPU; see onnxopt/Transforms/Pieces.h.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt {

/// Leaves a model whole if the target takes all its nodes. It must have no functions.
Error splitIntoPieces(PassContext &context, function_ref<bool(const Node &)> isWantedOnCpu, double leastShare);

/// Whether the model is partitioned, and the target takes all that is in its pieces.
bool hasLegalPieces(PassContext &context);

/// Puts the nodes of all functions back into the main graph.
Error inlineEverything(PassContext &context);

} // namespace onnxopt
