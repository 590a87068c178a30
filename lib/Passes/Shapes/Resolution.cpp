// Goes through the nodes that the resized inputs reach. Reshape, Resize and Expand get targets that are computed
// from the lengths at run time, a Slice up to the old end gets an open end, and a pool over the whole map becomes
// global.
#include "Shapes/Resolution.h"

#include "Shapes/Factors.h"

#include <llvm/ADT/StringExtras.h>

#include <numeric>

namespace onnxopt {
namespace {

using namespace builders;

std::string describeConstant(const Value &value, Shapes &shapes) {
  constexpr size_t maxShown = 8;
  const Shape *contents = shapes.contentsOf(&value);
  if (!contents || contents->size() > maxShown)
    return quote(value.name()) + ", " + shapes.typeOf(&value).str() + ",";
  return quote(value.name()) + " = [" + llvm::join(llvm::map_range(*contents, std::mem_fn(&Dim::str)), ", ") + "]";
}

class Follower {
public:
  Follower(const ResizedAxes &axes, Rewriter &rewriter)
      : rewriter(rewriter), probes(axes, rewriter), factors(probes, rewriter.shapes()) {
    for (Value *input : llvm::make_first_range(axes))
      noteLengths(input);
  }

  void visitAll(ArrayRef<Node *> nodes) {
    for (Node *node : nodes)
      if (probes.reach(*node))
        visit(*node);
  }

  int64_t numResizes = 0; ///< That got new sizes.

private:
  /// New values for some entries of a target.
  using Entries = std::map<int64_t, Term>;

  void visit(Node &node) {
    for (Graph *body : node.bodies())
      visitAll(llvm::to_vector(llvm::make_pointer_range(body->nodes())));
    rewriter.insertBefore(node);
    const size_t numCreated = rewriter.createdNodes().size();
    Node &repaired = repair(node);
    for (Node *created : SmallVector<Node *>(rewriter.createdNodes().drop_front(numCreated)))
      probes.extendOver(*created);
    if (&repaired == &node)
      probes.extendOver(node);
    factors.handOn(repaired);
    llvm::for_each(repaired.results(), [&](Value *result) { noteLengths(result); });
  }

  /// Returns the node, or the one that has taken its place.
  Node &repair(Node &node) {
    const StringRef opType = standardOp(node);
    if (ops::is(node, ops::Kind::Reshaping))
      repairReshape(node);
    else if (opType == "Resize")
      repairResize(node);
    else if (opType == "Expand")
      repairExpand(node);
    else if (opType == "Slice")
      return repairSlice(node);
    else if (opType == "AveragePool" || opType == "MaxPool")
      return repairPool(node);
    else if (opType == "Gather")
      checkGather(node);
    else if (opType == "TopK")
      repairSort(node);
    else if (opType == "Div" || opType == "Mod")
      checkDivisor(node);
    else if (opType == "ConvTranspose" && node.attribute("output_shape") && follows(node.operand(0)))
      decline("the attribute output_shape of " + node.describe() + " cannot follow the new size");
    return node;
  }

  int64_t rankOf(const Value *value) const { return std::max<int64_t>(rewriter.rankOf(value), 0); }
  bool follows(const Value *value) const {
    return llvm::any_of(allAxes(rankOf(value)),
                        [&](int64_t axis) { return probes.lengthOf(value, axis).follows(); });
  }

  [[noreturn]] void refuse(const Node &node, const Value *constant, const Twine &reason) const {
    const std::string subject =
        constant ? "the constant " + describeConstant(*constant, rewriter.shapes()) + " of " : "";
    decline(subject + node.describe() + " cannot follow the new size: " + reason);
  }

  void noteLengths(Value *value) {
    for (const int64_t axis : allAxes(rankOf(value)))
      if (ProbedLength length = probes.lengthOf(value, axis); length.follows())
        seen.push_back({std::move(length), value, axis});
  }

  /// The latest length that was `old`: one that follows the same axes of the inputs as `own` does, or if that
  /// follows none, one on the same axis of a value of the same rank.
  const Factor *earlierLength(const Node &node, int64_t old, const ProbedLength &own, int64_t axis) const {
    for (const Factor &factor : llvm::reverse(seen)) {
      const bool isAlike = own.follows() ? factor.length.followed() == own.followed()
                                         : factor.axis == axis && rankOf(factor.value) == rankOf(node.result());
      if (factor.length.old.is(old) && isAlike && factor.value->graph().encloses(node.graph()))
        return &factor;
    }
    return nullptr;
  }

  /// `old`, times how much each of the factors has grown.
  Term grown(int64_t old, ArrayRef<Factor> own) {
    Term length;
    int64_t divisor = 1;
    for (const Factor &factor : own) {
      const Term now = op("Shape", Term(rewriter, factor.value)).gather(0, factor.axis);
      length = length ? length * now : now;
      divisor *= required(factor.length.old.constant(),
                          "the old shape of " + quote(factor.value->name()) + " is not known; run shrink first");
    }
    const int64_t common = std::gcd(old, divisor), times = old / common, over = divisor / common;
    return length * static_cast<double>(times) / static_cast<double>(over);
  }

  void setEntries(Node &node, unsigned operand, const Entries &entries) {
    if (entries.empty())
      return;
    const Term target(rewriter, node.operand(operand));
    Terms pieces;
    for (const int64_t index : allAxes(target.staticLength(0))) {
      const auto number = probes.fixedEntryOf(target.value(), index);
      if (entries.contains(index))
        pieces.push_back(entries.at(index));
      else
        pieces.push_back(number ? Term(rewriter, rewriter.int64s(*number)) : target.gather(0, index));
    }
    rewriter.setOperand(node, operand, concat(pieces, 0).value());
  }

  void repairReshape(Node &node) {
    if (!follows(node.operand(0)))
      return;
    const Value *target = node.opType() == "Reshape" ? node.operand(1) : nullptr;
    auto sizeAt = [&](int64_t axis) { return target ? probes.fixedEntryOf(target, axis).value_or(0) : 0; };
    const auto followed = factors.throughReshape(node, [&](int64_t axis) { return sizeAt(axis) <= 0; });
    if (!followed && constantOf(target))
      refuse(node, target,
             "it is not known which of its lengths grow with " + rewriter.typeOf(node.operand(0)).str());
    Entries entries;
    for (auto [axis, own] : llvm::enumerate(followed.value_or(std::vector<Factors>())))
      if (const auto index = static_cast<int64_t>(axis); !own.empty() && sizeAt(index) > 0)
        entries[index] = grown(sizeAt(index), own);
    setEntries(node, 1, entries);
  }

  void repairResize(Node &node) {
    constexpr unsigned sizesOperand = 3;
    Value *data = node.operand(0), *sizes = node.operand(sizesOperand);
    const auto resize = ops::Resize::match(node);
    const auto axes = sizes && resize ? resize->axes(rankOf(data)) : std::nullopt;
    Entries entries;
    for (auto [position, axis] : llvm::enumerate(axes.value_or(Integers()))) {
      const auto index = static_cast<int64_t>(position);
      const int64_t size = probes.fixedEntryOf(sizes, index).value_or(0);
      const ProbedLength own = probes.lengthOf(data, axis);
      const int64_t old = own.old.constant().value_or(0);
      if (size <= 0 || old <= 0 || (!own.follows() && size == old))
        continue;
      if (const Factor *earlier = size == old ? nullptr : earlierLength(node, size, own, axis))
        entries[index] = grown(size, *earlier);
      else if (own.follows() && (size % old == 0 || old % size == 0))
        entries[index] = grown(size, Factor{own, data, axis});
      else if (own.follows())
        rewriter.context().warn(node.describe() + " keeps the sizes " +
                                describeConstant(*sizes, rewriter.shapes()) +
                                ", which are no multiple of what it gets");
    }
    numResizes += entries.empty() ? 0 : 1;
    setEntries(node, sizesOperand, entries);
  }

  void repairExpand(Node &node) {
    const Value *data = node.operand(0), *target = node.operand(1);
    const int64_t count = rewriter.typeOf(target).dim(0).constant().value_or(0);
    Entries entries;
    for (const int64_t index : allAxes(count)) {
      const int64_t size = probes.fixedEntryOf(target, index).value_or(1);
      if (size <= 1 || count - index > rankOf(data))
        continue;
      const ProbedLength own = probes.lengthOf(data, index - count);
      if (own.follows() && own.old.is(size))
        entries[index] = {rewriter, rewriter.int64s(1)};
      else if (const Factor *earlier =
                   own.old.is(1) ? earlierLength(node, size, own, rankOf(node.result()) - count + index) : nullptr)
        entries[index] = grown(size, *earlier);
    }
    setEntries(node, 1, entries);
  }

  /// A small position counts from the start, as that of a class token does. A large one may have been computed
  /// from the length, and nothing tells how.
  static bool isFarFromStart(int64_t position, int64_t length) { return position > 1 && 2 * position >= length; }

  Node &repairSlice(Node &node) {
    auto slice = ops::Slice::match(node);
    if (!slice)
      return node;
    bool changes = false;
    for (ops::Slice::Range &range : slice->ranges) {
      const ProbedLength own = probes.lengthOf(slice->data(), range.axis);
      const int64_t old = own.old.constant().value_or(0), start = range.start, end = range.end;
      if (!own.follows() || old == 0)
        continue;
      if (range.step > 0 && range.start > 0 && range.start < end && end == old - range.start)
        range.end = -range.start;
      else if (range.step > 0 && end == old)
        range.end = INT32_MAX;
      // As in x[:-1], or in a roll.
      constexpr int64_t maxMargin = 3;
      for (int64_t *bound : {&range.start, &range.end})
        if (const int64_t margin = *bound >= 0 ? old - *bound : 0;
            margin > 0 && margin <= maxMargin && 4 * margin <= old)
          *bound = -margin;
      if (range.start != start || (range.end != end && range.end < 0))
        rewriter.context().note("the bounds of a Slice that lie near the end of an axis now count from the end");
      changes |= range.start != start || range.end != end;
      for (const auto &[bound, operand] : {std::pair(range.start, 1), std::pair(range.end, 2)})
        if (bound < old && isFarFromStart(bound, old))
          refuse(node, node.operand(operand),
                 "it is not known how the bound " + Twine(bound) + " depends on the length " + Twine(old));
    }
    return changes ? replace(node, ops::Slice::build(rewriter, slice->data(), slice->ranges)) : node;
  }

  void checkGather(const Node &node) const {
    const ProbedLength own = probes.lengthOf(node.operand(0), node.intAttribute("axis", 0));
    const Tensor indices = constantOf(node.operand(1));
    if (indices && own.follows() && own.old.isConstant() && llvm::any_of(indices.integers(), [&](int64_t index) {
          return isFarFromStart(index, own.old.lowerBound());
        }))
      refuse(node, node.operand(1), "it holds positions along an axis of " + own.old.str());
  }

  /// A TopK of all elements sorts them.
  void repairSort(Node &node) {
    const int64_t axis = normalizeAxis(node.intAttribute("axis", -1), rankOf(node.operand(0))).value_or(0);
    const ProbedLength own = probes.lengthOf(node.operand(0), axis);
    const auto count = node.operand(1) ? probes.fixedEntryOf(node.operand(1), 0) : std::nullopt;
    if (count && own.follows() && own.old.is(*count))
      setEntries(node, 1, {{0, grown(*count, Factor{own, node.operand(0), axis})}});
  }

  /// A row and a column are found by dividing a position by the width.
  void checkDivisor(const Node &node) const {
    const auto divisor = constantIntegers(node.operand(1));
    if (divisor && divisor->size() == 1 && !rewriter.shapes().contentsOf(node.operand(0)) &&
        llvm::any_of(seen, [&](const Factor &factor) { return factor.length.old.is(divisor->front()); }))
      rewriter.context().warn(node.describe() + " goes on dividing by " + Twine(divisor->front()) +
                              ", which may be an old length");
  }

  /// PyTorch exports an adaptive pool as one whose windows tile the map.
  bool mayBeAdaptive(const Node &pool, const ops::Window &window) const {
    constexpr int64_t largestUsualResult = 7;

    return pool.opType() == "AveragePool" && ArrayRef(window.strides) == pool.intsAttribute("kernel_shape") &&
           rewriter.typeOf(pool.result()).dim(2).upperBound() <= largestUsualResult;
  }

  Node &repairPool(Node &node) {
    const Type type = rewriter.typeOf(node.operand(0));
    const auto window = type.rank() > 2 ? ops::Window::of(node, type.rank() - 2) : std::nullopt;
    const bool coversAll = window && !window->same &&
                           llvm::all_of(window->pads, [](int64_t pad) { return pad == 0; }) &&
                           constants(type.shape().drop_front(2)) == Integers(node.intsAttribute("kernel_shape"));
    if (window && !coversAll && follows(node.operand(0)) && mayBeAdaptive(node, *window))
      rewriter.context().warn(node.describe() +
                              " keeps its window; if it was an adaptive pool, export the model at the new size");
    if (!coversAll || !follows(node.operand(0)) || node.result(1))
      return node;
    return replace(node, rewriter.create("Global" + node.opType().str(), node.operand(0)));
  }

  Node &replace(Node &node, Value *result) {
    rewriter.replace(node, result);
    return *result->producer();
  }

  Rewriter &rewriter;
  Probes probes;
  FactorTracker factors;
  std::vector<Factor> seen; ///< The lengths that follow, in the order of the nodes.
};

/// The constant from which `value` is computed without any input, if one is near.
const Value *constantBehind(const Value *value) {
  constexpr int maxSteps = 8;
  for (int step = 0; value && step < maxSteps; ++step) {
    if (constantOf(value) || value->isInitializer())
      return value;
    value = value->producer() ? value->producer()->operand(0) : nullptr;
  }
  return nullptr;
}

} // namespace

Error followResolution(const ResizedAxes &axes, PassContext &context) {
  context.model().settleNames();
  return buildOrFail(context, "fix-dims", [&](Rewriter &rewriter) {
    Graph &graph = rewriter.model().graph();
    rewriter.shapes();
    rewriter.eraseUnused(graph);
    const auto nodes = llvm::to_vector(llvm::make_pointer_range(graph.nodes()));
    if (nodes.empty())
      return;
    rewriter.insertBefore(*nodes.front());
    Follower follower(axes, rewriter);
    follower.visitAll(nodes);
    // A Resize to a size that was meant to be fixed looks the same.
    if (follower.numResizes != 0)
      context.note("the sizes of " + Twine(follower.numResizes) +
                   (follower.numResizes == 1 ? " Resize" : " Resizes") + " now follow those of the input");
  });
}

std::string explain(const Shapes::Contradiction &contradiction, Shapes &shapes) {
  std::string text = contradiction.node->describe() + " cannot run with these shapes: " + contradiction.reason;
  for (const Value *operand : contradiction.node->operands())
    if (const Value *constant = constantBehind(operand);
        constant && !constant->name().empty() && !shapes.typeOf(constant).numElements().is(1))
      return text + "; the constant " + describeConstant(*constant, shapes) + " cannot follow";
  return text;
}

} // namespace onnxopt
