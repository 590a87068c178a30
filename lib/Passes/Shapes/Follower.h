// Goes through the nodes that the resized inputs reach, and makes their constants follow the new size.
// FollowShapes.cpp has the repairs of targets, bounds and indices, and FollowNumbers.cpp those of windows and
// divisors.
#pragma once

#include "Shapes/Factors.h"
#include "Shapes/Readings.h"
#include <set>

namespace onnxopt {

/// Such as "'target' = [1, 4, 64]".
std::string describeConstant(const Value &value, Shapes &shapes);

class Follower {
public:
  Follower(const ResizedAxes &axes, Readings &readings, Rewriter &rewriter);
  void visitAll(ArrayRef<Node *> nodes);

private:
  using Term = builders::Term;
  /// New values for some entries of a target.
  using Entries = std::map<int64_t, Term>;

  /// What a number may have been made from: `times` the product of some lengths, less `offset`.
  struct Count {
    double old() const;

    Factors factors;
    int64_t offset = 0, times = 1;
    /// Whether it may also have gone through a root, a logarithm or the like.
    bool mayBeDisguised = false;
  };

  void visit(Node &node);
  /// Those that return a node return the one that stands in its place afterwards.
  Node &repair(Node &node);
  void repairReshape(Node &node);
  void repairResize(Node &node);
  void repairExpand(Node &node);
  Node &repairSlice(Node &node);
  void repairRange(const Node &slice, ops::Slice::Range &range, int64_t old);
  void repairSort(Node &node);
  void checkOtherOperands(const Node &node);
  bool holdsOldSize(const Node &node, unsigned operand) const;
  Node &repairPool(Node &node);
  Node &poolIntoCells(Node &node, ArrayRef<int64_t> axes);
  void repairNumbers(Node &node);
  void repairNumber(Node &node, unsigned operand, ArrayRef<Count> counts);
  std::vector<Count> countsThatMayEnter(const Node &node, const Value &data) const;
  Count countedBy(const Value &value) const;

  int64_t rankOf(const Value *value) const { return std::max<int64_t>(rewriter.rankOf(value), 0); }
  /// The axes of a value whose lengths follow.
  Factors factorsOf(Value *value) const;
  bool follows(Value *value) const { return !factorsOf(value).empty(); }
  /// The latest length that was `old`: one that follows the same axes of the inputs as `own` does, or if that
  /// follows none, one on the same axis of a value of the same rank.
  const Factor *earlierLength(const Node &node, int64_t old, const ProbedLength &own, int64_t axis) const;
  /// `old`, times how much each of the factors has grown.
  Term grown(int64_t old, ArrayRef<Factor> own);
  void setEntries(Node &node, unsigned operand, const Entries &entries);
  Node &replace(Node &node, Value *result);
  /// Asks about a constant operand.
  bool cameFromSize(const Node &node, unsigned operand, bool canFollow = true);

  Readings &readings;
  Rewriter &rewriter;
  Probes probes;
  FactorTracker factors;
  Factors seen; ///< The lengths that follow, in the order of the nodes.
  /// The operators and windows of the pools that are known to keep them.
  std::set<std::pair<std::string, Integers>> localPools;
};

} // namespace onnxopt
