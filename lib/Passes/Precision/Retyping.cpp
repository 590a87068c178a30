#include "Precision/Retyping.h"

namespace onnxopt {

bool namesElementType(const Attribute &attribute) {
  return attribute.kind() == Attribute::Kind::Int && attribute.ints().size() == 1 &&
         llvm::is_contained(
             {"dtype", "output_datatype", "output_dtype", "precision", "softmax_precision", "stash_type", "to"},
             attribute.name());
}

Retyping::Retyping(ElementType from, ElementType to, PassContext &context) : from(from), to(to), context(context) {
  auto note = [&](const Value *value) {
    const Type type = value && value->isInput() && value->statedType().isKnown() ? value->statedType()
                                                                                 : context.shapes().typeOf(value);
    if (!holdsOldType(type))
      return;
    ofOldType.insert(value);
    if (!type.isTensor())
      containers.insert(value);
  };
  std::vector<Node *> nodes;
  context.model().graph().walk([&](Graph &graph) {
    llvm::for_each(graph.inputs(), note);
    llvm::for_each(graph.initializers(), note);
    for (Node &node : graph.nodes()) {
      llvm::for_each(node.results(), note);
      nodes.push_back(&node);
      auto isFromShapes = [&](const Value *operand) { return fromShapes.contains(operand); };
      auto isFixed = [&](const Value *operand) { return !operand || isFromShapes(operand) || constantOf(operand); };
      if (isOp(node, "Shape") || isOp(node, "Size") ||
          (llvm::any_of(node.operands(), isFromShapes) && llvm::all_of(node.operands(), isFixed)))
        insertAll(fromShapes, llvm::make_filter_range(node.results(), [](const Value *each) { return each; }));
    }
  });
  insertAll(converted, context.model().graph().inputs());
  // Backwards, so that a node knows what its readers want.
  for (Node *node : llvm::reverse(nodes))
    if (node->bodies().empty())
      planNode(*node);
    else
      planControlFlow(*node);
}

Type Retyping::convert(const Type &type) const {
  if (type.isTensor())
    return type.elementType() == from ? type.withElementType(to) : type;
  const bool holdsValues = type.kind() == Type::Kind::Sequence || type.kind() == Type::Kind::Optional;
  return holdsValues ? Type::of(type.kind(), type.elementType(), convert(type.inner())) : type;
}

bool Retyping::wantsNew(const Use &use) const {
  if (use.user())
    return convertedOperands.contains({use.user(), use.index()});
  const Node *parent = use.graph().parentNode();
  return use.isOutput() && (!parent || !standardOp(*parent).empty());
}

/// A Loop counts in int64. All else passes through in the new type.
void Retyping::planControlFlow(Node &node) {
  if (standardOp(node).empty())
    return;
  const unsigned numCounters = node.opType() == "Loop" ? 1 : 0;
  for (unsigned index = numCounters; index < node.operands().size(); ++index)
    convertedOperands.insert({&node, index});
  for (const Graph *body : node.bodies())
    insertAll(converted, body->inputs().drop_front(std::min<size_t>(numCounters, body->inputs().size())));
  insertAll(converted, node.results());
}

bool Retyping::operandCanChange(const Node &node, size_t index) const {
  const StringRef constraint = operandConstraint(node, index);
  if (isContainer(node.operand(index)) || (constraint.empty() && isReal(from)))
    return true;
  const bool isParameter =
      ops::hasRole(node, index, ops::Role::Sizes) || ops::hasRole(node, index, ops::Role::Axes);
  if (isParameter && !isReal(from) && constraint != resultConstraint(node, 0))
    return false;
  return constraintAllows(node, constraint, to);
}

/// `operands` are those that change.
bool Retyping::resultChanges(const Node &node, size_t index, ArrayRef<size_t> operands) const {
  const StringRef constraint = resultConstraint(node, index);
  if (isContainer(node.result(index)))
    return true;
  if (constraint.empty())
    return !operands.empty();
  for (const size_t operand : llvm::seq(node.operands().size()))
    if (node.operand(operand) && operandConstraint(node, operand) == constraint)
      return llvm::is_contained(operands, operand);
  const bool statesType = node.opType() == "ConstantOfShape" || llvm::any_of(node.attributes(), namesElementType);
  return constraintAllows(node, constraint, to) && (statesType || !operands.empty());
}

bool Retyping::targetRuns(const Node &node, ArrayRef<size_t> operands, ArrayRef<size_t> results) const {
  targets::Signature signature = targets::signatureOf(node, context.shapes());
  if (!context.target().runs(signature))
    return true;
  for (auto [changed, types] : {std::pair(operands, &signature.operands), std::pair(results, &signature.results)})
    for (const size_t index : changed)
      if ((*types)[index] == from)
        (*types)[index] = to;
  return context.target().runs(signature);
}

void Retyping::planNode(Node &node) {
  auto isOld = [&](const Value *value) { return hasOldType(value); };
  if (isOp(node, "Constant") || llvm::none_of(llvm::concat<Value *const>(node.operands(), node.results()), isOld))
    return;
  if (from == ElementType::Double && fromShapes.contains(node.result()) && !isOp(node, "Shape") &&
      !isOp(node, "Size") &&
      (!isReal(context.shapes().elementTypeOf(node.result())) || matchers::magnifierOfRounding(node.result()))) {
    keepsSizesExact = true;
    return;
  }
  const bool hasUnknownType = llvm::any_of(node.operands(), [&](const Value *operand) {
    return operand && !isComplete(context.shapes().typeOf(operand));
  });
  // The operators of ai.onnx.ml want their tables in the type of their operand.
  const bool holdsTables = !node.domain().empty() && llvm::any_of(node.attributes(), [](const Attribute &each) {
    return !each.tensors().empty() || each.name().ends_with("int64s");
  });
  if (!ops::rowOf(node) || hasUnknownType || holdsTables || node.opType() == "BitCast" || node.isKept()) {
    leftAlone.insert(node.qualifiedOpType());
    return;
  }
  const auto operands = filterToVector(llvm::seq(node.operands().size()), [&](size_t index) {
    return hasOldType(node.operand(index)) && operandCanChange(node, index);
  });
  const auto results = filterToVector(llvm::seq(node.results().size()), [&](size_t index) {
    return hasOldType(node.result(index)) && resultChanges(node, index, operands);
  });
  const bool touchesContainer = llvm::any_of(llvm::concat<Value *const>(node.operands(), node.results()),
                                             [&](const Value *value) { return isContainer(value); });
  const bool servesOnlyOldType = !results.empty() && llvm::none_of(results, [&](size_t index) {
    return llvm::any_of(node.result(index)->uses(), [&](const Use &use) { return wantsNew(use); });
  });
  if (servesOnlyOldType && !isReal(from) && !touchesContainer)
    return;
  if (!touchesContainer && !targetRuns(node, operands, results)) {
    leftAlone.insert(node.qualifiedOpType());
    return;
  }
  for (const size_t index : operands)
    convertedOperands.insert({&node, index});
  for (const size_t index : results)
    converted.insert(node.result(index));
}

} // namespace onnxopt
