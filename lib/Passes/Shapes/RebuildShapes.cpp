// Computes each shape expression once, from the earliest tensor that has its dims.
//
// Exporters read the same dims off each layer's own tensors, through chains of Shape, Gather, Unsqueeze and Concat.
// The analysis knows what each such value holds, so it can be built anew: first one by one, where that saves a
// node, then all at once, since a chain that many share only goes when none of them needs it.
#include "Shapes/ShapeBuilder.h"

namespace onnxopt {
namespace {

constexpr const char *passName = "rebuild-shapes";

/// Whether the value is computed from dims, and is known in terms of them.
bool isShapeValue(const Value &value, Shapes &shapes) {
  const Node *node = producerOf(&value);
  const Shape *contents = node && node->bodies().empty() ? shapes.contentsOf(&value) : nullptr;
  return contents && !constants(*contents) && llvm::all_of(*contents, [](const Dim &dim) { return dim.isKnown(); });
}

Value *rebuild(ShapeBuilder &builder, const Value &value, ArrayRef<Dim> contents, Rewriter &rewriter) {
  const Type type = rewriter.typeOf(&value);
  if (type.elementType() != ElementType::Int64 || type.rank() > 1)
    return nullptr;
  return builder.build(Shape(contents), type.rank() == 0, rewriter);
}

void offerSources(const Graph &graph, ShapeBuilder &builder) {
  // Any input of a graph around this one can be read here.
  if (graph.parentNode())
    offerSources(graph.parentNode()->graph(), builder);
  for (Value *input : graph.inputs())
    builder.offerDims(*input);
}

Outcome improve(Node &node, ShapeBuilder &builder, Rewriter &rewriter) {
  Value &value = *node.result();
  Value *other = builder.findEqual(value);
  if (!other)
    other = rebuild(builder, value, *rewriter.shapes().contentsOf(&value), rewriter);
  if (!other || (node.opType() == "Identity" && value.isOutput()))
    return rewriter.noMatch();
  // At equal cost, reading a dim off an earlier tensor frees the later one to be fused.
  const Node *shape = producerOf(other, "Shape");
  const bool readsEarlier = node.opType() == "Shape" && shape && shape->operand(0) != node.operand(0);
  rewriter.replace(value, *other);
  return rewriter.nodeGrowth() < (readsEarlier ? 1 : 0) ? rewriter.done() : rewriter.noMatch();
}

void rebuildEach(Graph &graph, PassContext &context) {
  ShapeBuilder builder(context.shapes());
  offerSources(graph, builder);
  for (Node &node : graph.nodes()) {
    if (node.results().size() == 1 && node.isUsed() && isShapeValue(*node.result(), context.shapes())) {
      if (!context.rewrite(passName, &node, [&](Rewriter &rewriter) { return improve(node, builder, rewriter); }))
        builder.offerContents(*node.result());
      continue;
    }
    for (Value *result : node.results())
      if (result && result->isUsed())
        builder.offerDims(*result);
  }
}

/// The contents that will do for an operand: a Reshape or Expand need not be told the dims that its data has.
Shape sufficientContents(const Node &user, size_t index, Rewriter &rewriter) {
  Shape contents = *rewriter.shapes().contentsOf(user.operand(index));
  const Type &data = rewriter.typeOf(user.operand(0));
  if (index == 1 && isOp(user, "Expand"))
    for (auto [wanted, present] : llvm::zip(llvm::reverse(contents), llvm::reverse(data.shape())))
      wanted = provablyEqual(wanted, present) ? 1 : wanted;
  if (index != 1 || !isOp(user, "Reshape") || user.intAttribute("allowzero", 0) != 0)
    return contents;
  for (auto [axis, wanted] : llvm::enumerate(contents))
    wanted = !wanted.isConstant() && provablyEqual(wanted, data.dim(static_cast<int64_t>(axis))) ? 0 : wanted;
  return contents;
}

Outcome rebuildAll(Graph &graph, bool leaveOutKnownDims, Rewriter &rewriter) {
  Shapes &shapes = rewriter.shapes();
  ShapeBuilder builder(shapes);
  offerSources(graph, builder);
  for (Node *node : llvm::to_vector(llvm::make_pointer_range(graph.nodes()))) {
    if (node->results().size() == 1 && node->result() && isShapeValue(*node->result(), shapes))
      continue;
    rewriter.insertBefore(*node);
    SmallVector<Value *> operands(node->operands());
    for (auto [index, operand] : llvm::enumerate(operands)) {
      if (!operand || !isShapeValue(*operand, shapes) || node->isKept() || !node->isUsed() ||
          !node->bodies().empty())
        continue;
      const Shape contents =
          leaveOutKnownDims ? sufficientContents(*node, index, rewriter) : *shapes.contentsOf(operand);
      if (Value *built = rebuild(builder, *operand, contents, rewriter))
        operand = built;
    }
    if (ArrayRef(operands) != node->operands()) {
      Node &copy = rewriter.recreate(*node, operands);
      rewriter.replace(*node, copy.results());
      node = &copy;
    }
    for (Value *result : node->results())
      if (result && result->isUsed())
        builder.offerDims(*result);
  }
  return rewriter.nodeGrowth() < 0 ? rewriter.done() : rewriter.noMatch();
}

struct RebuildShapes : GraphPass {
  static constexpr PassInfo info{passName,
                                 "Compute each shape expression once, from the earliest tensor that has it"};

  Error run(Graph &graph, PassContext &context) override {
    if (llvm::none_of(graph.nodes(), [](const Node &node) { return node.opType() == "Shape"; }))
      return Error::success();
    rebuildEach(graph, context);
    for (bool leaveOutKnownDims : {false, true})
      context.rewrite(passName, nullptr,
                      [&](Rewriter &rewriter) { return rebuildAll(graph, leaveOutKnownDims, rewriter); });
    return Error::success();
  }
};

} // namespace

void registerRebuildShapes(Registry &registry) { registry.addPass<RebuildShapes>(); }

} // namespace onnxopt
