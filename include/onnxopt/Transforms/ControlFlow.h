// Takes Loops and sequences apart, for the patterns that do so where it pays and the lowerings that do so at any
// cost.
#pragma once

#include "onnxopt/Toolkit/Build.h"

namespace onnxopt {

Graph &branchOf(const Node &node, bool condition);
/// The outer value that an output of a body only passes on, or else the output itself.
Value *passedThrough(const Graph &body, size_t index);

/// Replaces an If by one of its branches.
Outcome inlineBranch(const Node &node, bool condition, Rewriter &rewriter);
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
