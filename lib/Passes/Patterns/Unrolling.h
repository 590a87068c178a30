// Takes Loops and sequences apart, for the patterns that do so where it pays and the lowerings that do so at any
// cost.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt {

/// Replaces a Loop that runs a known number of times by copies of its body, of at most `maxNodes` nodes in all.
Outcome replaceLoopByCopies(Node &loop, Rewriter &rewriter, int64_t maxNodes);
/// Replaces an If whose condition is known by its branch.
Outcome inlineKnownBranch(Node &node, Rewriter &rewriter);
/// Replaces a SplitToSequence whose pieces are known by a SequenceConstruct.
Outcome constructSplitSequence(Node &node, Rewriter &rewriter);
/// Replaces an operator on a sequence whose elements are known.
Outcome resolveKnownSequence(Node &node, Rewriter &rewriter);
/// Replaces an operator on an optional whose presence is known.
Outcome resolveOptional(Node &node, Rewriter &rewriter);

} // namespace onnxopt
