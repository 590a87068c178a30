// Follows the batch from the inputs through each node. Most nodes stay as they are, and Reshape, Expand and Resize
// get new targets. At a batch size of 1, a simplifier may have merged the axis into one that a node works along;
// the samples are then moved to an axis that it leaves alone, which is added if there is none. Nodes of which
// too little is known run in a Loop over the samples.
#include "Shapes/BatchTracer.h"

#include "Shapes/BatchLengths.h"
#include "Shapes/Batched.h"
#include "Shapes/FirstAxis.h"
#include "Shapes/SampleLoop.h"

namespace onnxopt {
namespace {

using ops::AxisMap;

std::optional<int64_t> positionOfLabel(ArrayRef<int64_t> labels, int64_t label) {
  const auto *found = llvm::find(labels, label);
  return found == labels.end() ? std::nullopt : std::optional(found - labels.begin());
}

class Tracer {
public:
  Tracer(Rewriter &rewriter, int64_t oldSize, Batched::Length newSize)
      : values(rewriter, oldSize, newSize), rewriter(rewriter), canMove(oldSize == 1) {}

  /// Returns why the batch cannot pass through `node`; empty if it can.
  Refusal visit(Node &node, bool mayLift = true) {
    bool isReached = false;
    node.forEachRead([&](Value &read) { isReached |= values.axisOf(&read).has_value(); });
    if (!isReached && drawsRandomNumbers(node))
      return Refusal("all samples would get the same random numbers");
    if (!isReached)
      batchLengths.visit(node, rewriter.shapes());
    if (!isReached || !node.isUsed() || (isOp(node, "CastLike") && !values.axisOf(node.operand(0))))
      return {};
    if (isOp(node, "If") || isOp(node, "Loop"))
      return attempt(node, [&] { return isOp(node, "If") ? visitIf(node) : visitLoop(node); });
    if (!ops::rowOf(node) || !node.bodies().empty())
      return Refusal("it is no standard operator, or has a body");
    if (node.opType() == "ZipMap")
      return visitZipMap(node);
    if (llvm::any_of(llvm::concat<Value *const>(node.operands(), node.results()),
                     [&](Value *value) { return value && !values.typeOf(value).hasRank(); }))
      return Refusal("a rank is unknown");
    rewriter.insertBefore(node);
    if (node.opType() == "Shape")
      return visitShape(node);
    if (node.opType() == "CastLike") {
      values.note(node.result(), values.typeOf(node.result()), values.axisOf(node.operand(0)));
      return {};
    }
    if (ops::is(node, ops::Kind::Reshaping))
      return values.axisOf(node.operand(1)) ? Refusal("its shape depends on the data") : visitReshape(node);
    const auto map =
        ops::axisMapOf(node, rewriter.shapes(), [&](const Value *value) { return values.typeOf(value); });
    return map ? visitMapped(node, *map, mayLift) : Refusal("nothing is known of how it treats its axes");
  }

  /// An output has its samples along an axis that had the old batch size, or else along the first.
  Refusal settleOutput(Value &output) {
    const auto axis = values.axisOf(&output);
    const Type type = values.typeOf(&output);
    rewriter.insertAtEnd(output.graph());
    if (!axis && batchLengths.dependsOnBatchSize(&output)) {
      const auto filled = batchLengths.filledAxisOf(&output);
      Value *repeated = filled ? values.repeated(&output, *filled) : nullptr;
      if (!repeated)
        return Refusal("it is computed from the batch size, and from no sample");
      replaceOutput(output, *repeated);
    } else if (axis && canMove && !type.dim(*axis).is(1)) {
      if (type.numElements().is(0))
        return Refusal("it is always empty");
      const auto *unit = llvm::find_if(type.shape(), [](const Dim &dim) { return dim.is(1); });
      replaceOutput(output, *values.moved(&output, unit == type.shape().end() ? 0 : unit - type.shape().begin()));
    }
    return {};
  }

  Refusal visitAll(ArrayRef<Node *> nodes) {
    while (!nodes.empty()) {
      Node &node = *consumeFront(nodes);
      const std::string name = node.describe();
      Refusal refusal = visit(node);
      if (!refusal)
        continue;
      refusal.reason = "the batch axis cannot be traced through " + name + ": " + refusal.reason;
      stoppedAtUnknown = !ops::rowOf(node) || !node.bodies().empty();
      if (!mayLoop || !canMove || drawsRandomNumbers(node) || !(isOpaque(node) || decidesBranch(node.result())))
        return refusal;
      loops.push_back(name);
      if (const Refusal ofLoop = loopOverSamples(node, nodes))
        return Refusal(refusal.reason + ", and " + ofLoop.reason);
    }
    return {};
  }

  Batched values;
  bool mayLoop = false;
  /// Whether the last failure was at a custom operator or at a node with a body.
  bool stoppedAtUnknown = false;
  std::vector<std::string> loops; ///< The first node of each SampleLoop.

private:
  static bool isOpaque(const Node &node) {
    const ops::Row *row = ops::rowOf(node);
    return !row || !node.bodies().empty() ||
           (row->axes == ops::AxisRule::Unknown && row->kind != ops::Kind::Reshaping);
  }

  /// Puts `first` in a Loop, with as few of the `following` nodes as possible. Takes those that it deals with off
  /// that list.
  Refusal loopOverSamples(Node &first, ArrayRef<Node *> &following) {
    SampleLoop loop(values, rewriter);
    loop.add(first);
    SmallVector<Node *> postponed;
    while (loop.openValue() && !following.empty()) {
      Node &node = *consumeFront(following);
      if (loop.feeds(node) && !loop.needs(node))
        postponed.push_back(&node);
      else if (loop.feeds(node) || visit(node))
        loop.add(node);
    }
    const Refusal refusal = loop.build();
    return refusal ? refusal : visitAll(postponed);
  }

  /// A sequence of maps has one for each row.
  Refusal visitZipMap(Node &node) {
    if (values.typeOf(node.operand(0)).rank() != 2 ||
        !llvm::all_of(node.result()->uses(), std::mem_fn(&Use::isOutput)) ||
        (!canMove && values.axisOf(node.operand(0)) != 0))
      return Refusal("its maps do not go straight from the rows of a matrix to an output");
    rewriter.insertBefore(node);
    rewriter.setOperand(node, 0, values.moved(node.operand(0), 0));
    return {};
  }

  /// Whether the value is a single number from which the condition of an If, or the trips of a Loop, soon follow.
  bool decidesBranch(const Value *value, int stepsLeft = 8) const {
    return value && values.typeOf(value).numElements().is(1) && llvm::any_of(value->uses(), [&](const Use &use) {
             return use.user() && (!use.user()->bodies().empty() ||
                                   (stepsLeft > 0 && decidesBranch(use.user()->result(), stepsLeft - 1)));
           });
  }

  /// Undoes the edits of `body` if it refuses.
  Refusal attempt(Node &node, function_ref<Refusal()> body) {
    Refusal refusal;
    const size_t numLoops = loops.size();
    const Outcome outcome = rewriter.attempt(node, [&](Rewriter &inner) {
      refusal = body();
      return refusal ? inner.noMatch() : inner.done();
    });
    if (!outcome.applied())
      loops.resize(numLoops);
    return refusal;
  }

  Refusal visitBody(Graph &body) {
    const Refusal refusal = visitAll(llvm::to_vector(llvm::make_pointer_range(body.nodes())));
    return Refusal::unless(!refusal, "in its body, " + refusal.reason);
  }

  /// Makes an output of a body hold its samples along `axis`.
  bool placeOutput(Graph &body, size_t index, int64_t axis) {
    Value *output = body.outputs()[index];
    if (values.axisOf(output) == axis)
      return true;
    const Type type = values.typeOf(output);
    if (axis >= type.rank() || type.numElements().is(0) || (values.axisOf(output) && !canMove))
      return false;
    rewriter.insertAtEnd(body);
    Value *placed = values.axisOf(output) ? values.moved(output, axis) : values.repeated(output, axis);
    if (placed)
      rewriter.setOutput(body, index, *placed);
    return placed != nullptr;
  }

  Refusal visitIf(Node &node) {
    if (values.axisOf(node.operand(0)))
      return Refusal("the samples may take different branches");
    for (Graph *body : node.bodies())
      if (Refusal refusal = visitBody(*body))
        return refusal;
    SmallVector<std::optional<int64_t>> axes(node.results().size());
    for (auto [index, axis] : llvm::enumerate(axes)) {
      for (const Graph *body : node.bodies())
        axis = axis ? axis : values.axisOf(body->outputs()[index]);
      for (Graph *body : node.bodies())
        if (axis ? !placeOutput(*body, index, *axis) : batchLengths.dependsOnBatchSize(body->outputs()[index]))
          return Refusal("its branches do not give the samples alike");
    }
    return noteResults(node, axes);
  }

  /// Each carried value must keep its samples where they were at the start.
  Refusal visitLoop(Node &node) {
    constexpr size_t numControls = 2;
    Graph &body = *node.graphAttribute("body");
    const ArrayRef<Value *> carried = node.operands().drop_front(std::min(numControls, node.operands().size()));
    if (body.inputs().size() != carried.size() + numControls || body.outputs().size() != node.results().size() + 1)
      return Refusal("its body does not fit it");
    for (auto [start, input] : llvm::zip(carried, body.inputs().drop_front(numControls)))
      values.note(input, values.typeOf(input), values.axisOf(start));
    if (Refusal refusal = visitBody(body))
      return refusal;
    if (values.axisOf(node.operand(0)) || values.axisOf(node.operand(1)) || values.axisOf(body.outputs()[0]))
      return Refusal("the samples may need different numbers of trips");
    SmallVector<std::optional<int64_t>> axes;
    for (auto [index, output] : llvm::enumerate(SmallVector<Value *>(body.outputs().drop_front()))) {
      const std::optional<int64_t> own = values.axisOf(output);
      if (index >= carried.size()) {
        axes.push_back(own ? std::optional(*own + 1) : std::nullopt);
        continue;
      }
      const std::optional<int64_t> axis = axes.emplace_back(values.axisOf(carried[index]));
      if (axis ? !placeOutput(body, index + 1, *axis) : own.has_value())
        return Refusal("a value that it carries starts out the same for all samples");
    }
    return noteResults(node, axes);
  }

  Refusal noteResults(const Node &node, ArrayRef<std::optional<int64_t>> axes) {
    for (auto [result, axis] : llvm::zip(node.results(), axes))
      if (result && axis && *axis >= values.typeOf(result).rank())
        return Refusal("a rank is unknown");
    for (auto [result, axis] : llvm::zip(node.results(), axes))
      if (result)
        values.note(result, values.typeOf(result), axis);
    return {};
  }

  /// Nodes that read the value go on reading it as it is.
  void replaceOutput(const Value &output, Value &replacement) {
    Graph &graph = output.graph();
    for (size_t index = 0; index < graph.outputs().size(); ++index)
      if (graph.outputs()[index] == &output)
        rewriter.setOutput(graph, index, replacement);
  }

  Refusal finish(Node &node, Value *result, std::optional<int64_t> axis) {
    const Type type = values.typeOf(node.result());
    rewriter.replace(node, values.note(result, type, axis));
    return {};
  }

  /// What is computed from shapes goes on seeing the old ones, so that it need not be understood.
  Refusal visitShape(Node &node) {
    if (node.result()->isOutput())
      return Refusal::unless(node.result()->hasOneUse(), "its result is both an output and read by a node");
    const Batched::Lengths lengths = values.oldLengths(node.operand(0));
    const int64_t rank = std::ssize(lengths);
    auto bound = [&](int64_t index) { return std::clamp<int64_t>(index < 0 ? index + rank : index, 0, rank); };
    const int64_t start = bound(node.intAttribute("start", 0)), end = bound(node.intAttribute("end", rank));
    const int64_t axis = values.axisOf(node.operand(0)).value_or(-1);
    if (axis < start || axis >= end)
      return {};
    Value *old = values.vectorOf(ArrayRef(lengths).slice(start, end - start));
    formerly[old] = node.result();
    batchLengths.start(old, end - start, axis - start);
    return finish(node, old, std::nullopt);
  }

  /// The axis of `to` along which the samples lie after a reshape.
  std::optional<int64_t> axisAfterReshape(Value *data, const Type &to) const {
    const Dim outer = product(values.typeOf(data).shape().take_front(values.axisOf(data).value_or(0)));
    for (int64_t axis : allAxes(to.rank()))
      if (provablyEqual(outer, product(to.shape().take_front(axis))) &&
          exactDiv(to.dim(axis), values.oldSize).isKnown())
        return axis;
    return std::nullopt;
  }

  Refusal visitReshape(Node &node) {
    Value *data = node.operand(0);
    const Type from = values.typeOf(data), to = values.typeOf(node.result());
    if (const auto unsqueeze = ops::Unsqueeze::match(node)) {
      Integers kept = allAxes(to.rank());
      const Integers added = normalizeAxes(unsqueeze->axes, to.rank()).value_or(Integers());
      llvm::erase_if(kept, [&](int64_t axis) { return llvm::is_contained(added, axis); });
      values.note(node.result(), to, kept[*values.axisOf(data)]);
      return {};
    }
    if (to.numElements().is(0))
      return Refusal("its result is always empty");
    if (!axisAfterReshape(data, to) && canMove)
      data = values.moved(data, 0);
    const auto axis = axisAfterReshape(data, to);
    if (!axis)
      return Refusal("no axis of " + to.str() + " can hold the batch");
    if (node.opType() == "Flatten" && data == node.operand(0) &&
        (*axis == 0) == (*values.axisOf(data) <
                         normalizeAxis(node.intAttribute("axis", 1), from.rank()).value_or(from.rank()))) {
      values.note(node.result(), to, axis);
      return {};
    }
    Batched::Lengths lengths = resultLengths(node, data, to);
    if (lengths.empty())
      return Refusal("its target is not known");
    // Only one length can be left for the runtime to find.
    if (lengths[*axis].number != -1)
      lengths[*axis] = values.scaled(lengths[*axis]);
    const bool hasOpen = llvm::any_of(lengths, [](Batched::Length length) { return length.number == -1; });
    return finish(node,
                  hasOpen ? rewriter.create("Reshape", {data, values.vectorOf(lengths)})
                          : values.reshape(data, lengths),
                  axis);
  }

  /// The old lengths of a reshape's result, of which one may be -1. Empty if they cannot be had.
  Batched::Lengths resultLengths(Node &node, Value *data, const Type &to) {
    const Type from = values.typeOf(data);
    const Batched::Lengths own = values.oldLengths(data);
    Value *target = node.opType() == "Reshape" ? node.operand(1) : nullptr;
    const Shape *contents = target ? rewriter.shapes().contentsOf(lookupOr(formerly, target, target)) : nullptr;
    const Shape entries = contents ? *contents : Shape(to.rank());
    Batched::Lengths lengths;
    for (int64_t axis : allAxes(to.rank())) {
      const Dim dim = to.dim(axis);
      const auto *same = llvm::find_if(from.shape(), [&](const Dim &each) { return provablyEqual(each, dim); });
      if (dim.isConstant())
        lengths.push_back({dim.lowerBound()});
      else if (same != from.shape().end())
        lengths.push_back(own[same - from.shape().begin()]);
      else if (entries[axis].is(0) && axis < from.rank())
        lengths.push_back(own[axis]);
      else if (entries[axis].isKnown() && entries[axis].lowerBound() >= 0)
        lengths.push_back({0, rewriter.create("Gather", {target, rewriter.int64s(axis)})});
      else
        lengths.push_back({-1});
    }
    if (llvm::count_if(lengths, [](Batched::Length length) { return length.number == -1; }) > 1)
      lengths.clear();
    return lengths;
  }

  /// Whether every batched operand and every result has the label, at its full length.
  bool suits(const Node &node, const AxisMap &map, int64_t label) const {
    Dim length;
    for (auto [result, labels] : llvm::zip(node.results(), map.results)) {
      const auto axis = positionOfLabel(labels, label);
      if (result && !axis)
        return false;
      if (result)
        length = values.typeOf(result).dim(*axis);
    }
    for (auto [operand, labels, fit] : llvm::zip(node.operands(), map.operands, map.fits)) {
      const auto axis = positionOfLabel(labels, label), samples = values.axisOf(operand);
      const Dim own = axis ? values.typeOf(operand).dim(*axis) : Dim();
      const bool isFull = axis && (fit == AxisMap::Fit::Equal || provablyEqual(own, length));
      if (samples && (!isFull || (!canMove && axis != samples)))
        return false;
      if (!samples && axis && !isFull && !(fit == AxisMap::Fit::Broadcasts && own.is(1)))
        return false;
    }
    return true;
  }

  Refusal visitMapped(Node &node, const AxisMap &map, bool mayLift) {
    Integers candidates;
    for (auto [operand, labels] : llvm::zip(node.operands(), map.operands))
      if (const auto axis = values.axisOf(operand))
        candidates.push_back(labels[*axis]);
    const auto first = values.axisOf(node.operand(0));
    if (map.mixes && first && candidates[0] == AxisMap::none &&
        values.typeOf(node.operand(0)).dim(*first).is(values.oldSize))
      return Refusal("it computes across the samples");
    llvm::append_range(candidates, map.results[0]);
    const auto *label =
        llvm::find_if(candidates, [&](int64_t each) { return each != AxisMap::none && suits(node, map, each); });
    if (label == candidates.end())
      return canMove && mayLift ? lift(node) : Refusal("it works along the axis that holds the samples");

    for (auto [index, labels] : llvm::enumerate(map.operands)) {
      Value *operand = node.operand(index);
      const auto axis = positionOfLabel(labels, *label);
      if (!axis || (!values.axisOf(operand) && map.fits[index] == AxisMap::Fit::Broadcasts &&
                    values.typeOf(operand).dim(*axis).is(1)))
        continue;
      if (values.axisOf(operand).value_or(*axis) != *axis && values.typeOf(operand).numElements().is(0))
        return Refusal(quote(operand->name()) + " is always empty");
      Value *placed = values.axisOf(operand) ? values.moved(operand, *axis) : values.repeated(operand, *axis);
      if (!placed)
        return Refusal(quote(operand->name()) + " may differ from sample to sample");
      if (placed != operand)
        rewriter.setOperand(node, index, placed);
    }
    for (auto [result, labels] : llvm::zip(node.results(), map.results))
      if (result)
        values.note(result, values.typeOf(result), positionOfLabel(labels, *label));
    return repairTarget(node, *label);
  }

  Refusal repairTarget(Node &node, int64_t axis) {
    const unsigned index = node.opType() == "Expand" ? 1 : 3;
    Value *target = node.opType() == "Expand" || node.opType() == "Resize" ? node.operand(index) : nullptr;
    if (!target)
      return {};
    const int64_t rank = values.typeOf(node.result()).rank();
    const auto count = values.typeOf(target).dim(0).constant();
    if (!count)
      return Refusal("the length of its target is unknown");
    const auto listed = normalizeAxes(node.intsAttribute("axes"), rank).value_or(Integers());
    const int64_t entry = listed.empty() ? axis - (rank - *count) : positionOfLabel(listed, axis).value_or(-1);
    if (entry < 0)
      return {};
    if (node.opType() == "Resize") {
      rewriter.setOperand(node, index, values.scaledAt(target, *count, entry));
    } else if (auto numbers = constantIntegers(target)) {
      if (std::exchange((*numbers)[entry], 1) != 1)
        rewriter.setOperand(node, index, rewriter.int64s(*numbers));
    } else {
      // The operand has the full length here, so 1 will do.
      Integers mask(*count, 1), unit(*count, 0);
      std::swap(mask[entry], unit[entry]);
      Value *cleared = rewriter.create("Mul", {target, rewriter.int64s(mask)});
      rewriter.setOperand(node, index, rewriter.create("Add", {cleared, rewriter.int64s(unit)}));
    }
    return {};
  }

  Value *unsqueezed(Value *value, ArrayRef<int64_t> axes) {
    Shape shape(values.typeOf(value).shape());
    for (int64_t axis : axes)
      shape.insert(shape.begin() + axis, 1);
    std::optional<int64_t> samples = values.axisOf(value);
    if (samples && axes[0] == 0)
      *samples += std::ssize(axes);
    return values.note(ops::Unsqueeze::build(rewriter, value, axes), values.typeOf(value).withShape(shape),
                       samples);
  }

  /// Whether the node does the same for each position along a new first axis.
  bool takesAxisInFront(const Node &node) const {
    const ops::AxisRule rule = ops::rowOf(node)->axes;
    auto isMatrix = [&](const Value *operand) { return values.typeOf(operand).rank() >= 2; };
    return rule == ops::AxisRule::Aligned ||
           (rule == ops::AxisRule::MatMul && llvm::all_of(node.operands().take_front(2), isMatrix));
  }

  /// The same for a new last axis.
  static bool takesAxisAtBack(Node &node) {
    const ops::Row &row = *ops::rowOf(node);
    if (const auto slice = ops::Slice::match(node))
      return llvm::all_of(slice->ranges, [](const auto &range) { return range.axis >= 0; });
    const bool onlyMoves = row.rearranges() || row.kind == ops::Kind::Joining;
    return row.axes == ops::AxisRule::Gather || row.axes == ops::AxisRule::GatherND ||
           (row.axes == ops::AxisRule::AlongAxes && onlyMoves);
  }

  /// Does the same with one more axis, for the samples to lie along.
  Refusal lift(Node &node) {
    const int64_t rank = values.typeOf(node.operand(0)).rank(), resultRank = values.typeOf(node.result()).rank();
    const bool inFront = takesAxisInFront(node);
    if ((!inFront && !takesAxisAtBack(node)) || resultRank == 0)
      return Refusal("it works along every axis that could hold the samples");
    SmallVector<Value *> operands(node.operands());
    for (auto [index, operand] : llvm::enumerate(operands)) {
      const int64_t own = values.typeOf(operand).rank();
      if (inFront && values.axisOf(operand))
        operand = unsqueezed(operand, allAxes(resultRank + 1 - own));
      else if (!inFront && ops::hasRole(node, index, ops::Role::Data))
        operand = unsqueezed(operand, own);
    }
    SmallVector<Attribute> changes;
    if (!inFront && node.intAttribute("axis", 0) < 0)
      changes.push_back(Attribute::ofInt("axis", node.intAttribute("axis", 0) + rank));
    Node &lifted = rewriter.recreate(node, operands, changes);
    SmallVector<Value *> results;
    for (auto [old, result] : llvm::zip(node.results(), lifted.results())) {
      const Type type = values.typeOf(old);
      Shape shape(type.shape());
      shape.insert(inFront ? shape.begin() : shape.end(), 1);
      values.note(result, type.withShape(shape), std::nullopt);
      results.push_back(
          values.note(ops::Squeeze::build(rewriter, result, inFront ? 0 : resultRank), type, std::nullopt));
    }
    rewriter.replace(node, results);
    Refusal refusal = visit(lifted, false);
    for (Value *result : results)
      if (!refusal)
        refusal = visit(*result->producer(), false);
    return refusal;
  }

  Rewriter &rewriter;
  bool canMove;
  BatchLengths batchLengths;
  llvm::DenseMap<Value *, Value *> formerly; ///< The Shape results that values stand in for.
};

struct Tracing {
  bool mayLoop = false;
  Refusal refusal = {};
  bool stoppedAtUnknown = false;
};

Outcome trace(const BatchChange &change, Rewriter &rewriter, Tracing &tracing) {
  Graph &graph = rewriter.model().graph();
  rewriter.shapes();
  // Runtimes also run the nodes that no output needs, and those would fail on the new sizes.
  rewriter.eraseUnused(graph);
  const auto nodes = llvm::to_vector(llvm::make_pointer_range(graph.nodes()));
  if (!nodes.empty())
    rewriter.insertBefore(*nodes.front());
  const auto [input, batchAxis] = change.axes.front();
  Batched::Length size{change.newSize.constant().value_or(0)};
  if (!change.newSize.isConstant())
    size.computed = rewriter.create("Gather", {rewriter.create("Shape", input), rewriter.int64s(batchAxis)});
  Tracer tracer(rewriter, change.oldSize, size);
  for (const auto &[value, axis] : change.axes)
    tracer.values.note(value, rewriter.typeOf(value), axis);
  tracer.mayLoop = tracing.mayLoop;
  tracing.refusal = tracer.visitAll(nodes);
  tracing.stoppedAtUnknown = tracer.stoppedAtUnknown;
  if (tracing.refusal)
    return rewriter.noMatch();
  for (size_t index = 0; index < graph.outputs().size(); ++index) {
    Value &output = *graph.outputs()[index];
    if (const Refusal refusal = tracer.settleOutput(output)) {
      tracing.refusal =
          Refusal("the output " + quote(output.name()) + " cannot follow the batch: " + refusal.reason);
      return rewriter.noMatch();
    }
  }
  if (!tracer.loops.empty())
    rewriter.context().note(
        tracer.loops.front() +
        (tracer.loops.size() == 1 ? "" : " and " + std::to_string(tracer.loops.size() - 1) + " more") +
        " cannot take a batch; a Loop runs that part on each sample");
  return rewriter.done();
}

} // namespace

Error changeBatch(const BatchChange &change, PassContext &context) {
  for (Value *input : context.model().graph().inputs())
    if (!input->isInitializer() && !change.axes.contains(input) && input->statedType().dim(0).is(change.oldSize))
      context.note(quote(input->name()) + " keeps its shape, so all samples share it");
  for (const Node &node : context.model().graph().nodes())
    if (node.isKept())
      return fail("the batch size cannot change while " + node.describe() + " is kept");
  Tracing tracing;
  auto repair = [&](Rewriter &rewriter) { return trace(change, rewriter, tracing); };
  if (Error error = context.rewriteOrFail("fix-dims", repair); error || !tracing.refusal)
    return error;
  if (tracing.stoppedAtUnknown && needsNoRepair(change, context))
    return Error::success();
  tracing.mayLoop = true;
  if (Error error = context.rewriteOrFail("fix-dims", repair))
    return error;
  return tracing.refusal.toError();
}

} // namespace onnxopt
