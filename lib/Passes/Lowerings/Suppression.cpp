// NonMaxSuppression in steps of static shapes. Each step takes the best box that is left in every image and class,
// and strikes out those that overlap it. The pass pad-nms also gives the result a static shape.
#include "Lowerings/Families.h"

#include <cfloat>
#include <set>

namespace onnxopt::lowerings {
namespace {

using enum ElementType;

constexpr int64_t maxSteps = 1024;

/// The lower and the upper corners of the boxes along both axes, and their areas. Each has the axes image and box.
Terms outlinesOf(const Site &site) {
  const Term first = site[0].slice(2, 0, 2), second = site[0].slice(2, 2, 4);
  const bool isCentred = site.flag("center_point_box");
  const Term low = isCentred ? first - second / 2 : op("Min", {first, second}),
             high = isCentred ? first + second / 2 : op("Max", {first, second});
  const Term sides = isCentred ? second : high - low;
  return {low.pick(2, 0), low.pick(2, 1), high.pick(2, 0), high.pick(2, 1), sides.pick(2, 0) * sides.pick(2, 1)};
}

/// What NonMaxSuppression gives, but with `steps` rows for each image and class.
struct Candidates {
  Candidates(const Site &site, int64_t steps) {
    require(steps <= maxSteps, "it keeps more than " + Twine(maxSteps) + " boxes of a class");
    const Integers shape = site[1].staticShape();
    require(shape.size() == 3 && site[0].rank() == 3 && steps > 0 && shape[0] * shape[1] > 0, "it keeps no boxes");
    require(shape[0] * shape[1] * steps <= maxTableElements, "it has too many classes");
    const Term struckOut = site[1].number(-FLT_MAX), maxOverlap = site[3] ? site[3].reshape({}) : site[1].number(0);
    const Terms outlines = outlinesOf(site);
    const Terms all = llvm::map_to_vector(outlines, [](const Term &each) { return each.unsqueeze(1); });
    const Term table = stack(outlines, 2), numbers = positions(site.rewriter, shape[2]).cast(Float);
    Term scores = site[4] ? where(site[1] > site[4].reshape({}), site[1], struckOut)
                          : op("Max", {site[1], site[1].number(-FLT_MAX / 2)});
    Terms picks, bestScores;
    for (int64_t step = 0; step < steps; ++step) {
      picks.push_back(op("ArgMax", scores, Attribute::ofInt("axis", 2)));
      bestScores.push_back(scores.reduce("ReduceMax", 2));
      const Term isBest = op("Equal", {picks.back().cast(Float), numbers});
      const Term best =
          op("GatherElements", {table, picks.back().expand({shape[0], shape[1], 5})}, Attribute::ofInt("axis", 1));
      auto sharedSide = [&](int64_t axis) {
        return op("Relu", op("Min", {all[2 + axis], best.part(2, 2 + axis, 5)}) -
                              op("Max", {all[axis], best.part(2, axis, 5)}));
      };
      const Term shared = sharedSide(0) * sharedSide(1), either = all[4] + best.part(2, 4, 5) - shared;
      scores =
          where(isBest | (shared / op("Max", {either, either.number(FLT_MIN)}) > maxOverlap), struckOut, scores);
    }
    Integers groups;
    for (const int64_t row : allAxes(shape[0] * shape[1] * steps))
      groups.append({row / steps / shape[1], row / steps % shape[1]});
    const int64_t count = std::ssize(groups) / 2;
    rows = concat({site.indices({count, 2}, groups), concat(picks, 2).reshape({count, 1})}, 1);
    isKept = (concat(bestScores, 2) > struckOut).flat();
    areKeptFirst = count == steps;
  }

  Term rows, isKept;
  bool areKeptFirst;
};

int64_t stepsOf(const Site &site, int64_t limit = INT64_MAX) {
  const Integers most = site[2] ? site[2].integers("its limit on boxes") : Integers{0};
  require(most.size() == 1, "its limit on boxes is no single number");
  return std::min({most[0], limit, site[1].staticLength(2)});
}

Term suppressInSteps(const Site &site) {
  const Candidates candidates(site, stepsOf(site));
  return op("Compress", {candidates.rows, candidates.isKept}, Attribute::ofInt("axis", 0));
}

/// The rows that count, then rows of zeros; and how many count, as a vector.
Terms padded(const Site &site, int64_t steps) {
  const targets::Target &target = site.rewriter.target();
  const int64_t count = site[1].staticLength(0) * site[1].staticLength(1) * steps;
  if (!target.needs().staticShapes && site.cause() == Refusal::Cause::None) {
    Terms operands = site.operands();
    operands[2] = site.indices(1, steps);
    const Term found = site.same(operands)[0];
    return {found.pad({0, 0, count, 0}).gather(0, positions(site.rewriter, count)),
            found.length(0).asVector(site.rewriter)};
  }
  const Candidates candidates(site, steps);
  const Term flags = candidates.isKept.cast(Float);
  Term rows = where(candidates.isKept.unsqueeze(1), candidates.rows, candidates.rows.number(0));
  if (!candidates.areKeptFirst) {
    const Term keys = flags * (static_cast<double>(count) - positions(site.rewriter, count).cast(Float));
    const Node &sorted = site.rewriter.createNode("", "TopK", {keys.value(), site.rewriter.int64s(count)}, {}, 2);
    rows = rows.gather(0, site.term(sorted.result(1)));
  }
  return {rows, flags.reduce("ReduceSum", 0).cast(Int64)};
}

/// Follows the rows of a NonMaxSuppression, to find a node that would take the padding for detections.
class RowTracker {
public:
  RowTracker(const Node &source, Shapes &shapes)
      : shapes(shapes), count(shapes.typeOf(source.result()).dim(0)), rows({source.result()}) {}

  /// Whether the node treats each row by itself, or only uses their number to shape them.
  bool admits(Node &node) {
    bool readsRows = false, readsCount = false;
    node.forEachRead([&](Value &read) { readsRows |= rows.contains(&read); });
    for (auto [index, operand] : llvm::enumerate(node.operands()))
      readsCount |= counts.contains(operand) && !ops::hasRole(node, index, ops::Role::Sizes);
    if (!readsRows && !readsCount)
      return track(node);
    if (readsCount ? !readsRows : isOp(node, "Shape")) {
      counts.insert(node.result());
      return node.result() && !node.result()->isOutput() && isInteger(shapes.elementTypeOf(node.result()));
    }
    return !readsCount && worksRowByRow(node) && track(node);
  }

private:
  /// The one axis that has the rows.
  std::optional<int64_t> axisIn(const Value *value) const {
    const Type type = shapes.typeOf(value);
    const Integers axes = filterToVector(allAxes(std::max<int64_t>(type.rank(), 0)),
                                         [&](int64_t axis) { return provablyEqual(type.dim(axis), count); });
    return axes.size() == 1 ? std::optional(axes[0]) : std::nullopt;
  }

  bool track(const Node &node) {
    llvm::copy_if(node.results(), std::inserter(rows, rows.end()),
                  [&](const Value *result) { return axisIn(result).has_value(); });
    return true;
  }

  bool worksRowByRow(Node &node) const {
    if (standardOp(node).empty() || !node.bodies().empty() ||
        !llvm::all_of(node.results(), [&](const Value *result) { return !result || axisIn(result); }))
      return false;
    const std::optional<int64_t> axis = axisIn(node.operand(0));
    if (const auto view = ops::AlongAxes::match(node, shapes.rankOf(node.operand(0))))
      return !axis || !llvm::is_contained(view->axes, *axis);
    if (const auto ranges = isOp(node, "Slice") ? shapes.rangesOf(node) : std::nullopt)
      return !axis || (*ranges)[*axis].step == 1;
    if (node.opType().starts_with("Gather"))
      return !axis || (isOp(node, "Gather") &&
                       normalizeAxis(node.intAttribute("axis", 0), shapes.rankOf(node.operand(0))) != axis);
    const bool isLayer = llvm::is_contained({ops::Kind::LinearLayer, ops::Kind::Pooling}, ops::kindOf(node)) &&
                         axis == 0 && axisIn(node.result()) == 0 && !axisIn(node.operand(1));
    return isLayer || ops::isElementwise(node) || ops::is(node, ops::Kind::Reshaping) ||
           llvm::is_contained({"Expand", "Identity", "RoiAlign", "Transpose"}, node.opType());
  }

  Shapes &shapes;
  Dim count;
  std::set<const Value *> rows, counts;
};

const Node *mixerOfRows(const Node &source, Shapes &shapes) {
  RowTracker tracker(source, shapes);
  for (Node *node = source.next(); node; node = node->next())
    if (!tracker.admits(*node))
      return node;
  return nullptr;
}

/// In the place of a name such as "detections".
void stateStaticOutputs(Rewriter &rewriter) {
  Graph &graph = rewriter.model().graph();
  for (auto [index, output] : llvm::enumerate(graph.outputs()))
    if (const Type type = rewriter.typeOf(output); type.staticShape() && isComplete(type))
      rewriter.stateOutputType(graph, index, type);
}

struct PadNms : ModelPass {
  static constexpr PassInfo info{
      "pad-nms", "Give NonMaxSuppression a fixed number of rows, and an output that says how many count",
      Numerics::Exact, true, "per-class"};
  Option<std::optional<int64_t>> perClass{
      *this, "per-class", {}, "The most boxes of a class in an image, if that is fewer than the node keeps"};
  Option<std::string> output{*this, "output", "num_detections", "The name of the new output"};

  Error validate(const Registry &) override {
    return perClass->value_or(1) > 0 && !output->empty() ? Error::success()
                                                         : fail("it needs a positive per-class, and a name");
  }

  Error run(Model &model, PassContext &context) override {
    constexpr int64_t oldestOpset = 11;
    if (Error error = llvm::joinErrors(inlineAllCalls(context), requireOpset(context, oldestOpset, info.name)))
      return error;
    const SmallVector<Node *> nodes = nodesWhere(model, [](Node &node) { return isOp(node, "NonMaxSuppression"); });
    if (nodes.size() != 1 || !nodes[0]->graph().isMain())
      return fail("it needs exactly one NonMaxSuppression, outside any If or Loop, but the model has " +
                  Twine(nodes.size()));
    if (const Node *mixer = mixerOfRows(*nodes[0], context.shapes()))
      return fail(mixer->describe() + " would take the padding for detections", "cut it off with extract-subgraph");
    if (llvm::is_contained(namesOf(model.graph().outputs()), *output))
      return fail("the model has an output " + quote(*output) + " already", "name another with the option output");
    return context.redefine([&]() -> Expected<passes::Parts> {
      if (Error error = buildOrFail(context, info.name, std::bind_front(&PadNms::pad, this, std::ref(*nodes[0]))))
        return error;
      if (Error error = inferAgain(context, info.name))
        return error;
      if (Error error = buildOrFail(context, info.name, stateStaticOutputs))
        return error;
      return passes::Parts();
    });
  }

  void pad(Node &node, Rewriter &rewriter) const {
    rewriter.insertBefore(node);
    const Site site(node, rewriter);
    requireStatic(site[1].type().staticShape().has_value(), "the scores have a dynamic shape; add --input-shape");
    const int64_t steps = stepsOf(site, perClass->value_or(INT64_MAX));
    require(steps > 0 && steps <= maxSteps, "it keeps " + Twine(steps) + " boxes of a class, but needs from 1 to " +
                                                Twine(maxSteps) + "; set the option per-class");
    const Terms results = padded(site, steps);
    std::vector<Editor::Port> outputs = portsOf(rewriter.model().graph().outputs());
    for (Editor::Port &port : outputs)
      port.value = port.value == node.result() ? results[0].value() : port.value;
    outputs.push_back({results[1].value(), *output, Type::tensor(Int64, {Dim(1)})});
    for (const Use &use : SmallVector<Use>(node.result()->uses()))
      if (use.user())
        rewriter.setOperand(*use.user(), use.index(), results[0].value());
    rewriter.setInterface(nullptr, &outputs);
  }
};

} // namespace

Lowerings suppressionLowerings() {
  return {lowering("suppress-in-steps",
                   "NonMaxSuppression of static shapes -> a step for each box that it may keep",
                   "NonMaxSuppression", suppressInSteps)};
}

} // namespace onnxopt::lowerings

namespace onnxopt {

void registerPadNms(Registry &registry) { registry.addPass<lowerings::PadNms>(); }

} // namespace onnxopt
