// Transposes that merge, or cancel across the nodes between them.
#include "Patterns/Families.h"

#include <llvm/ADT/SetVector.h>

namespace onnxopt {

using namespace matchers;

namespace {

constexpr size_t maxRegion = 512;

/// Transposes `value`, merging with a Transpose that produces it.
Value *transposed(Value *value, Integers perm, Rewriter &rewriter) {
  if (const auto inner = producerOf<ops::Transpose>(value))
    if (const auto first = inner->perm(std::ssize(perm))) {
      perm = permuted(*first, perm);
      value = inner->data();
    }
  return isIdentity(perm) ? value : ops::Transpose::build(rewriter, value, perm);
}

// Transpose(Transpose(x, p), q) -> Transpose(x, r) with r[i] = p[q[i]], or x if that moves nothing.
Outcome mergeTransposes(const ops::Transpose &outer, Rewriter &rewriter) {
  const auto inner = producerOf<ops::Transpose>(outer.data());
  const auto perm = outer.perm(rewriter.rankOf(outer.data()));
  if (!perm || (inner && !inner->perm(std::ssize(*perm))))
    return inner ? rewriter.decline("the rank is unknown, or perm is invalid") : rewriter.noMatch();
  if (!inner && !isIdentity(*perm))
    return rewriter.noMatch();
  return rewriter.replaceWith(transposed(outer.data(), *perm, rewriter));
}

/// Whether an operand has the layout of the result, rather than holding axes, bounds or a bias.
bool followsLayout(const Node &node, size_t operand) {
  const ops::Row *row = ops::rowOf(node);
  if (!row || !node.operand(operand))
    return false;
  if (row->kind == ops::Kind::Broadcasting || row->kind == ops::Kind::Gating)
    return row->roleOf(operand) != ops::Role::Bias;
  return operand == 0 || (row->axes == ops::AxisRule::AlongAxes && row->roleOf(operand) == ops::Role::Data);
}

SmallVector<Value *> operandsInLayout(const Node &node) {
  SmallVector<Value *> operands;
  for (auto [index, operand] : llvm::enumerate(node.operands()))
    if (followsLayout(node, index))
      operands.push_back(operand);
  return operands;
}

bool dropsAxes(const Node &node) {
  const ops::Row *row = ops::rowOf(node);
  return row && row->axes == ops::AxisRule::AlongAxes && node.intAttribute("keepdims", 1) == 0;
}

/// Connected nodes that can work in any layout, to be rewritten in the one from before a Transpose.
class Region {
public:
  Region(Integers perm, Rewriter &rewriter)
      : perm(std::move(perm)), rank(std::ssize(this->perm)), rewriter(rewriter) {}

  /// Collects the nodes that `start` reaches through its readers and, with `backward`, through their operands too.
  void grow(Value &start, bool backward) {
    auto addReaders = [&](const Value *value) {
      for (const Use &use : value ? value->uses() : ArrayRef<Use>())
        if (use.user() && &use.graph() == &start.graph() && followsLayout(*use.user(), use.index()))
          add(use.user());
    };
    addReaders(&start);
    for (size_t next = 0; next != nodes.size();) {
      const Node *node = nodes[next++];
      if (!dropsAxes(*node))
        llvm::for_each(node->results(), addReaders);
      if (!backward)
        continue;
      for (Value *operand : operandsInLayout(*node))
        if (Node *producer = ops::knownProducerOf(operand);
            producer && &producer->graph() == &start.graph() && !dropsAxes(*producer))
          add(producer);
    }
  }

  /// How many nodes the rewrite would add; the editor has the last word.
  int64_t estimateGrowth() const {
    int64_t growth = 0;
    llvm::SmallDenseSet<Value *> seen;
    auto isInside = [&](const Use &use) { return nodes.contains(use.user()); };
    for (Node *node : nodes) {
      for (Value *operand : operandsInLayout(*node)) {
        if (isInNewLayout(operand) || isFree(operand) || !seen.insert(operand).second)
          continue;
        const auto transpose = producerOf<ops::Transpose>(operand);
        if (!transpose || transpose->perm(rank) != perm)
          ++growth;
        if (transpose && llvm::all_of(operand->uses(), isInside))
          --growth;
      }
      if (dropsAxes(*node))
        continue;
      for (Value *result : node->results()) {
        bool leaves = false;
        for (const Use &use : result->uses()) {
          const auto transpose = use.user() ? ops::Transpose::match(*use.user()) : std::nullopt;
          leaves |= !transpose && !isInside(use);
          growth -= transpose && transpose->perm(rank) == inversePermutation(perm) ? 1 : 0;
        }
        growth += leaves ? 1 : 0;
      }
    }
    return growth;
  }

  /// Returns how many Transposes of constants it made, which are folded later.
  int64_t rewrite() {
    SmallVector<Node *> sorted(nodes.getArrayRef());
    llvm::sort(sorted, [](Node *a, Node *b) { return a->isBefore(*b); });
    SmallVector<Value *> results;
    for (Node *node : sorted) {
      rewriter.insertBefore(*node);
      Node &copy = rebuildInNewLayout(*node);
      for (auto [old, result] : llvm::zip(node->results(), copy.results())) {
        Value *restored = restore(*node, result);
        results.push_back(restored);
        if (!dropsAxes(*node))
          counterparts[old] = result;
        else
          rewriter.replace(*old, *restored);
      }
    }
    Value **next = results.begin();
    for (Node *node : sorted)
      for (Value *old : node->results())
        if (Value *restored = *next++; !dropsAxes(*node))
          replaceAndMerge(*old, *restored);
    return constantTransposes;
  }

private:
  bool isInNewLayout(const Value *value) const {
    return nodes.contains(value->producer()) && !dropsAxes(*value->producer());
  }
  bool isFree(const Value *value) const { return constantOf(value) || rewriter.typeOf(value).numElements().is(1); }

  bool worksInNewLayout(Node &node) const {
    const ops::Row *row = ops::rowOf(node);
    auto hasRank = [&](const Value *value) { return rewriter.rankOf(value) >= 0; };
    if (!row || node.isKept() || !node.isUsed() || llvm::is_contained(node.results(), nullptr) ||
        rewriter.rankOf(dropsAxes(node) ? node.operand(0) : node.result()) != rank ||
        !llvm::all_of(operandsInLayout(node), hasRank))
      return false;
    if (const auto along = ops::AlongAxes::match(node, rank))
      return worksInNewLayout(*along);
    if (const auto pad = ops::Pad::match(node))
      return pad->pads(rank) && !node.operand(3) && node.stringAttribute("mode", "constant") == "constant";
    if (const auto slice = ops::Slice::match(node))
      return llvm::all_of(slice->ranges, [&](const auto &range) { return normalizeAxis(range.axis, rank); });
    // An elementwise operator that takes a bias adds it along the last axis.
    return ops::isElementwise(node) || (row->isElementwise() && keepsLastAxis());
  }

  bool worksInNewLayout(const ops::AlongAxes &along) const {
    if (const auto softmax = ops::Softmax::match(*along.node); softmax && softmax->spansFollowingAxes)
      return false;
    const ops::Row &row = *ops::rowOf(*along.node);
    const bool computes = row.kind != ops::Kind::Joining && !row.rearranges();
    const bool leavesLastAxis = along.axes == Integers{rank - 1} && !keepsLastAxis();
    return !(computes && leavesLastAxis && rewriter.target().fuses(targets::Fusion::LastAxisReductions));
  }

  bool keepsLastAxis() const { return perm.back() == rank - 1; }

  void add(Node *node) {
    if (nodes.size() < maxRegion && !nodes.contains(node) && worksInNewLayout(*node))
      nodes.insert(node);
  }

  Value *inNewLayout(Value *value) {
    if (!counterparts.contains(value))
      counterparts[value] = transposedBack(value);
    return counterparts[value];
  }

  Value *transposedBack(Value *value) {
    if (rewriter.typeOf(value).numElements().is(1))
      return value;
    Shape shape(rewriter.typeOf(value).shape());
    const Integers missing = allAxes(rank - std::ssize(shape)), back = inversePermutation(perm);
    shape.insert(shape.begin(), missing.size(), 1);
    const Tensor tensor = constantOf(value);
    if (!tensor)
      return transposed(missing.empty() ? value : ops::Unsqueeze::build(rewriter, value, missing), back, rewriter);
    const Integers dims = constants(shape).value_or(Integers());
    const bool isVector = llvm::count(dims, 1) + 1 >= rank;
    if (isVector)
      return rewriter.constant(tensor.reshaped(permuted(dims, back)));
    ++constantTransposes;
    return ops::Transpose::build(rewriter, rewriter.constant(tensor.reshaped(dims)), back);
  }

  Node &rebuildInNewLayout(Node &node) {
    SmallVector<Value *> operands(node.operands());
    for (auto [index, operand] : llvm::enumerate(operands))
      if (followsLayout(node, index))
        operand = inNewLayout(operand);
    if (const auto along = ops::AlongAxes::match(node, rank)) {
      Integers axes = permuted(perm, along->axes);
      llvm::sort(axes);
      Node *rebuilt = along->rebuild(rewriter, operands, axes);
      ONNXOPT_ASSERT(rebuilt);
      return *rebuilt;
    }
    if (auto slice = ops::Slice::match(node)) {
      for (ops::Slice::Range &range : slice->ranges)
        range.axis = perm[*normalizeAxis(range.axis, rank)];
      return *ops::Slice::build(rewriter, operands[0], slice->ranges)->producer();
    }
    if (const auto pad = ops::Pad::match(node)) {
      Integers pads = permuted(pad->writtenPads, inversePermutation(perm));
      pads.append(permuted(ArrayRef(pad->writtenPads).drop_front(rank), inversePermutation(perm)));
      if (node.attribute("pads"))
        return rewriter.recreate(node, operands, Attribute::ofInts("pads", pads));
      operands[1] = rewriter.int64s(pads);
    }
    return rewriter.recreate(node, operands);
  }

  /// The new result of `node` in the old layout.
  Value *restore(Node &node, Value *result) {
    if (!dropsAxes(node))
      return ops::Transpose::build(rewriter, result, perm);
    const Integers reduced = ops::AlongAxes::match(node, rank)->axes;
    Integers left;
    for (int64_t axis = 0; axis < rank; ++axis)
      if (!llvm::is_contained(reduced, axis))
        left.push_back(perm[axis]);
    const auto order = llvm::map_to_vector(left, [&](int64_t axis) -> int64_t {
      return llvm::count_if(left, [&](int64_t other) { return other < axis; });
    });
    return transposed(result, order, rewriter);
  }

  void replaceAndMerge(Value &old, Value &restored) {
    rewriter.replace(old, restored);
    for (const Use &use : SmallVector<Use>(restored.uses())) {
      const auto next = use.user() && !use.user()->isKept() ? ops::Transpose::match(*use.user()) : std::nullopt;
      if (const auto second = next ? next->perm(rank) : std::nullopt) {
        rewriter.insertBefore(*next->node);
        rewriter.replace(*next->node, transposed(&restored, *second, rewriter));
      }
    }
  }

  const Integers perm;
  const int64_t rank;
  Rewriter &rewriter;
  llvm::SetVector<Node *> nodes;
  llvm::DenseMap<Value *, Value *> counterparts; ///< Of values in the old layout, in the new one.
  int64_t constantTransposes = 0;
};

// Moves a Transpose past the elementwise nodes, Concats, Pads, Slices and reductions that follow it, all at once,
// if that leaves fewer Transposes around them.
Outcome pushTranspose(const ops::Transpose &transpose, Rewriter &rewriter) {
  const auto perm = transpose.perm(rewriter.rankOf(transpose.data()));
  if (!perm || perm->empty() || constantOf(transpose.data()))
    return rewriter.noMatch();
  for (bool backward : {false, true}) {
    Region region(*perm, rewriter);
    region.grow(*transpose.result(), backward);
    if (region.estimateGrowth() >= 0)
      continue;
    return rewriter.doneIfSmaller(region.rewrite());
  }
  return rewriter.noMatch();
}

} // namespace

Patterns transposePatterns() {
  return {
      {"merge-transposes", "Merge two Transposes, and remove one that moves nothing", "Transpose", mergeTransposes},
      {"push-transpose", "Push a Transpose through other nodes until it cancels", "Transpose", pushTranspose},
  };
}

} // namespace onnxopt
