#include "Shapes/BatchLengths.h"

namespace onnxopt {

void BatchLengths::start(const Value *shape, int64_t count, int64_t position) {
  Elements elements(count, false);
  elements[position] = true;
  dependent[shape] = elements;
}

std::optional<int64_t> BatchLengths::filledAxisOf(const Value *value) const {
  const auto found = filledAxes.find(value);
  return found == filledAxes.end() ? std::nullopt : std::optional(found->second);
}

std::optional<BatchLengths::Elements> BatchLengths::elementsOf(const Value *value, Shapes &shapes) const {
  if (const auto found = dependent.find(value); found != dependent.end())
    return found->second.empty() ? std::nullopt : std::optional(found->second);
  const auto count = shapes.typeOf(value).numElements().constant();
  return count && *count <= Shapes::maxContents ? std::optional(Elements(*count, false)) : std::nullopt;
}

std::optional<BatchLengths::Elements> BatchLengths::elementsOfResult(Node &node, Shapes &shapes) const {
  auto elements = elementsOf(node.operand(0), shapes);
  if (!elements || shapes.rankOf(node.operand(0)) > 1)
    return std::nullopt;
  if (isOp(node, "Concat")) {
    for (const Value *operand : node.operands().drop_front()) {
      const auto more = elementsOf(operand, shapes);
      if (!more)
        return std::nullopt;
      elements->append(*more);
    }
    return elements;
  }
  if (llvm::any_of(node.operands().drop_front(), [&](const Value *operand) { return dependsOnBatchSize(operand); }))
    return std::nullopt;
  if (ops::is(node, ops::Kind::Reshaping) || isOp(node, "Cast") || isOp(node, "Identity"))
    return elements;
  std::optional<Integers> positions = isOp(node, "Gather") ? constantIntegers(node.operand(1)) : std::nullopt;
  const auto ranges = isOp(node, "Slice") ? shapes.rangesOf(node) : std::nullopt;
  if (ranges && ranges->size() == 1 && ranges->front().step == 1)
    if (const auto start = ranges->front().start.constant(), length = ranges->front().length.constant();
        start && length)
      positions = llvm::to_vector(llvm::seq(*start, *start + *length));
  if (!positions)
    return std::nullopt;
  Elements picked;
  for (int64_t position : *positions)
    picked.push_back((*elements)[normalizeAxis(position, std::ssize(*elements)).value_or(0)]);
  return picked;
}

std::optional<int64_t> BatchLengths::filledAxisOfResult(const Node &node, Shapes &shapes) const {
  const int64_t rank = shapes.rankOf(node.result());
  const bool expands = isOp(node, "Expand") && !dependsOnBatchSize(node.operand(0));
  if (expands || isOp(node, "ConstantOfShape")) {
    const auto target = elementsOf(node.operands().back(), shapes);
    if (!target || llvm::count(*target, true) != 1)
      return std::nullopt;
    return rank - (target->end() - llvm::find(*target, true));
  }
  if (!ops::isElementwise(node))
    return std::nullopt;
  std::optional<int64_t> axis;
  for (const Value *operand : node.operands()) {
    if (!dependsOnBatchSize(operand))
      continue;
    if (!filledAxisOf(operand) || shapes.rankOf(operand) != rank || (axis && axis != filledAxisOf(operand)))
      return std::nullopt;
    axis = filledAxisOf(operand);
  }
  return axis;
}

void BatchLengths::visit(Node &node, Shapes &shapes) {
  bool depends = false;
  node.forEachRead([&](const Value &read) { depends |= dependsOnBatchSize(&read); });
  if (!depends)
    return;
  const auto elements = standardOp(node).empty() ? std::nullopt : elementsOfResult(node, shapes);
  if (elements && !llvm::is_contained(*elements, true))
    return;
  if (const auto axis = filledAxisOfResult(node, shapes))
    filledAxes[node.result()] = *axis;
  for (const Value *result : node.results())
    if (result)
      dependent[result] = elements.value_or(Elements());
}

} // namespace onnxopt
