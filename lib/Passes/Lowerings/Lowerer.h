// Replaces a node by the first lowering that leaves only nodes to which a judge has no objection.
#pragma once

#include <onnxopt/Plugin.h>

namespace onnxopt::lowering {

/// The set "lowerings", with those of plugins first.
std::vector<Pattern> registeredRoutes(const Registry &registry);

/// Whether a node is illegal only for the sake of its neighbours, and goes once they are lowered too: a Cast to a
/// type that the target lacks, a Reshape to a rank that it lacks, or an operator on sequences.
bool isTransient(const Node &node, const targets::Objection &objection);

/// The nodes that a lowering makes are lowered in turn. If one of them cannot be, all is undone and the next
/// lowering is tried.
class Lowerer {
public:
  using Judge = std::function<targets::Objection(Node &)>;

  Lowerer(PassContext &context, ArrayRef<Pattern> routes, Judge judge);

  /// Makes one rewrite, which is named after the lowering. With `only`, no other is tried on the node itself.
  bool lower(Node &node, const Pattern *only = nullptr);
  /// Why the last call of `lower` failed; empty if no lowering is about such a node.
  const std::string &obstacle() const { return firstObstacle; }

private:
  bool mayTry(const Pattern &route, const Node &node) const;
  Outcome follow(const Pattern &route, Node &node, Rewriter &rewriter);
  std::string settle(Node &node, Rewriter &rewriter);

  PassContext &context;
  std::vector<Pattern> routes;
  Judge judge;
  /// The lowerings that are under way, each with the operator that it works on.
  SmallVector<std::pair<StringRef, std::string>> underWay;
  int64_t failuresLeft = 0;
  std::string firstObstacle;
};

} // namespace onnxopt::lowering
