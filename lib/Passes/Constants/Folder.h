// Replaces the nodes of one graph that compute constants.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt {

/// Nodes that are folded together, in the graph's order, and the bytes by which that grows the model.
struct Fold {
  std::vector<Node *> nodes;
  int64_t growth = 0;
};

/// A node whose result is larger than what it frees is held back. It still counts as a constant, so that a later
/// node that makes it small again, or several that share its operands, can be folded.
class Folder {
public:
  /// Folds that grow the model by at most `allowance` are made at once.
  Folder(Graph &graph, PassContext &context, int64_t allowance)
      : graph(graph), context(context), allowance(allowance) {}

  /// Makes the folds within the allowance, and returns those that would each add at most `limit`.
  std::vector<Fold> run(int64_t limit);
  /// Declines, with a remark, if the fold turns out to add more than `limit`.
  bool apply(const Fold &fold, int64_t limit);
  void remarkOnHeldNodes();

private:
  bool foldKnownContents(Node &node);
  bool isComputable(const Node &node) const;
  bool hold(Node &node);
  bool isHeld(const Node *node) const { return node && !node->isErased() && sizes.contains(node); }
  bool leavesHeldNodes(const Value *value) const;
  bool isFrontier(const Node &node) const;
  int64_t growthOf(ArrayRef<Node *> nodes) const;
  std::vector<std::vector<Node *>> groups() const;
  bool evaluateHeld(Node &node);
  Expected<SmallVector<Tensor>> compute(const Node &node);

  Graph &graph;
  PassContext &context;
  int64_t allowance;
  std::vector<Node *> held;
  llvm::DenseMap<const Node *, int64_t> sizes; ///< Of the results of each held node.
  llvm::DenseMap<const Value *, Tensor> computed;
};

} // namespace onnxopt
