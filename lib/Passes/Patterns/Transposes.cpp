// Transposes that merge, or cancel across the nodes between them.
#include "Patterns/Families.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SetVector.h>

namespace onnxopt {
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

/// Connected nodes that can work in any layout, to be rewritten in the one from before a Transpose.
class Region {
public:
  Region(Integers perm, Rewriter &rewriter)
      : perm(std::move(perm)), rank(std::ssize(this->perm)), rewriter(rewriter) {}

  /// Collects the nodes that `start` reaches through its readers and, with `backward`, through their operands too.
  void grow(Value &start, bool backward) {
    auto addReaders = [&](const Value *value) {
      for (const Use &use : value ? value->uses() : ArrayRef<Use>())
        if (use.user() && &use.graph() == &start.graph() && use.index() < numData(*use.user()))
          add(use.user());
    };
    addReaders(&start);
    for (size_t next = 0; next != nodes.size();) {
      const Node *node = nodes[next++];
      if (!dropsAxes(*node))
        llvm::for_each(node->results(), addReaders);
      for (Value *operand : backward ? node->operands().take_front(numData(*node)) : ArrayRef<Value *>())
        if (Node *producer = producerOf(operand);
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
      for (Value *operand : node->operands().take_front(numData(*node))) {
        if (isRelaid(operand) || isFree(operand) || !seen.insert(operand).second)
          continue;
        const auto transpose = producerOf<ops::Transpose>(operand);
        growth += (transpose && transpose->perm(rank) == perm ? 0 : 1) -
                  (transpose && llvm::all_of(operand->uses(), isInside) ? 1 : 0);
      }
      for (Value *result : dropsAxes(*node) ? ArrayRef<Value *>() : node->results()) {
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
      Node &copy = relay(*node);
      for (auto [old, result] : llvm::zip(node->results(), copy.results())) {
        Value *restored = restore(*node, result);
        results.push_back(restored);
        if (!dropsAxes(*node))
          relaid[old] = result;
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
  static size_t numData(const Node &node) {
    return hasTrait(node, Trait::Broadcasting) || node.opType() == "Concat" || node.opType() == "PRelu"
               ? node.operands().size()
               : 1;
  }
  static bool dropsAxes(const Node &node) {
    return hasTrait(node, Trait::Reduction) && node.intAttribute("keepdims", 1) == 0;
  }
  bool isRelaid(const Value *value) const {
    return nodes.contains(value->producer()) && !dropsAxes(*value->producer());
  }
  bool isFree(const Value *value) const { return constantOf(value) || rewriter.typeOf(value).numElements().is(1); }

  bool canRelay(Node &node) const {
    const StringRef op = standardOp(node);
    if (op.empty() || node.isKept() || !node.isUsed() ||
        rewriter.rankOf(dropsAxes(node) ? node.operand(0) : node.result()) != rank ||
        !llvm::all_of(node.operands().take_front(numData(node)), [&](Value *v) { return rewriter.rankOf(v) >= 0; }))
      return false;
    // Runtimes are fast at reducing the last axis, and fuse normalizations only there.
    auto leavesLastAxis = [&](ArrayRef<int64_t> axes) {
      return axes == ArrayRef(rank - 1) && perm.back() != rank - 1;
    };
    if (const auto reduce = ops::Reduce::match(node))
      return reduce->axes(rank) && !leavesLastAxis(*reduce->axes(rank));
    if (const auto pad = ops::Pad::match(node))
      return pad->pads(rank) && !node.operand(3) && node.stringAttribute("mode", "constant") == "constant";
    if (const auto slice = ops::Slice::match(node))
      return llvm::all_of(slice->ranges, [&](const auto &range) { return normalizeAxis(range.axis, rank); });
    if (op == "Softmax" || op == "LogSoftmax")
      return rewriter.opset() >= 13 && axisOf(node, -1, rewriter) && !leavesLastAxis(*axisOf(node, -1, rewriter));
    if (op == "Concat" || op == "Split")
      return axisOf(node, 0, rewriter).has_value();
    if (op == "QuantizeLinear" || op == "DequantizeLinear")
      return false;
    return isElementwise(node) || op == "PRelu";
  }

  void add(Node *node) {
    if (nodes.size() < maxRegion && !nodes.contains(node) && canRelay(*node))
      nodes.insert(node);
  }

  Value *relay(Value *value) {
    Value *&known = relaid[value];
    if (known || rewriter.typeOf(value).numElements().is(1))
      return known ? known : value;
    Shape shape(rewriter.typeOf(value).shape());
    const Integers missing = allAxes(rank - std::ssize(shape)), back = inversePermutation(perm);
    shape.insert(shape.begin(), missing.size(), 1);
    const Tensor tensor = constantOf(value);
    if (!tensor)
      return known = transposed(missing.empty() ? value : ops::Unsqueeze::build(rewriter, value, missing), back,
                                rewriter);
    const Integers dims = constants(shape).value_or(Integers());
    if (llvm::count(dims, 1) + 1 >= rank)
      return known = rewriter.constant(tensor.reshaped(permuted(dims, back)));
    ++constantTransposes;
    return known = ops::Transpose::build(rewriter, rewriter.constant(tensor.reshaped(dims)), back);
  }

  Node &relay(Node &node) {
    SmallVector<Value *> operands(node.operands());
    for (Value *&operand : llvm::MutableArrayRef(operands).take_front(numData(node)))
      operand = relay(operand);
    if (const auto reduce = ops::Reduce::match(node)) {
      Integers axes = permuted(perm, *reduce->axes(rank));
      llvm::sort(axes);
      return *ops::Reduce::build(rewriter, node.opType(), operands[0], axes, reduce->keepDims)->producer();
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
    if (!llvm::is_contained({"Concat", "Split", "Softmax", "LogSoftmax"}, node.opType()))
      return rewriter.recreate(node, operands);
    const int64_t axis = *axisOf(node, node.opType().ends_with("Softmax") ? -1 : 0, rewriter);
    return rewriter.recreate(node, operands, Attribute::ofInt("axis", perm[axis]));
  }

  /// The new result of `node` in the old layout.
  Value *restore(Node &node, Value *result) {
    if (!dropsAxes(node))
      return ops::Transpose::build(rewriter, result, perm);
    const Integers reduced = *ops::Reduce::match(node)->axes(rank);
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
  llvm::DenseMap<Value *, Value *> relaid;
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
