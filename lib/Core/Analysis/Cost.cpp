#include "onnxopt/Analysis/Cost.h"

#include "Analysis/InlinedCopy.h"
#include "onnxopt/Ops/Views.h"

#include <map>

namespace onnxopt {
namespace {

using ops::AxisRule;
using ops::Kind;
using ops::Role;

/// One for each combination of the equation's labels, if there is more than one operand.
Dim multiplyAddsOfEinsum(const Node &node, Shapes &shapes) {
  const auto written = ops::Einsum::match(const_cast<Node &>(node));
  const auto ranks = llvm::map_to_vector(node.operands(), [&](const Value *each) { return shapes.rankOf(each); });
  const auto einsum = written ? written->forRanks(ranks) : std::nullopt;
  if (!einsum)
    return {};
  std::map<char, Dim> lengths;
  for (auto [labels, operand] : llvm::zip(einsum->operandLabels, node.operands()))
    for (auto [label, dim] : llvm::zip(labels, shapes.typeOf(operand).shape())) {
      Dim &length = lengths.try_emplace(label, 1).first->second;
      length = broadcast(length, dim);
    }
  return product(llvm::to_vector(llvm::make_second_range(lengths))) * (std::ssize(node.operands()) - 1);
}

/// Each query meets each key, and each weight each value.
Dim multiplyAddsOfAttention(const Node &node, const ops::Row &row, Shapes &shapes) {
  const std::optional<size_t> cache = row.operandWith(Role::State);
  if (!cache || node.opType() == "LinearAttention")
    return {};
  const Type first = shapes.typeOf(node.operand(0)), second = shapes.typeOf(node.operand(1));
  const Dim results = shapes.typeOf(node.result()).numElements();
  const Dim past = node.operand(*cache) ? shapes.typeOf(node.operand(*cache)).dim(-2) : 0;
  const bool projects = row.roleOf(1) == Role::Weight;
  if (node.operand(1) && !projects)
    return (first.numElements() + results) * (second.dim(-2) + past);
  // The first operand gives the queries, the keys and the values.
  return results * 2 * (first.dim(1) + past) + (projects ? first.numElements() * second.dim(1) : 0);
}

Dim multiplyAddsOf(const Node &node, const ops::Row &row, Shapes &shapes) {
  auto type = [&](size_t operand) -> const Type & { return shapes.typeOf(node.operand(operand)); };
  if (row.kind == Kind::Attention)
    return multiplyAddsOfAttention(node, row, shapes);
  if (row.axes == AxisRule::Einsum)
    return multiplyAddsOfEinsum(node, shapes);
  if (row.axes == AxisRule::LSTM)
    return type(0).dim(0) * type(0).dim(1) * (type(1).numElements() + type(2).numElements());
  if (row.kind == Kind::Recurrent)
    return {};
  const std::optional<size_t> weight = row.operandWith(Role::Weight);
  const bool isFusedLayer =
      row.kind == Kind::Other && weight && row.axes != AxisRule::Unknown && !row.has(ops::Property::KeepsType);
  const bool slides = row.axes == AxisRule::FirstOnly || isOp(node, "DeformConv");
  if (row.kind != Kind::LinearLayer && !isFusedLayer && !isOp(node, "DeformConv"))
    return 0;
  const Dim results = shapes.typeOf(node.result()).numElements();
  if (!slides)
    return results * type(0).dim(node.intAttribute("transA", 0) != 0 ? -2 : -1);
  const Type &filters = type(weight.value_or(1));
  const Dim perFilter = filters.rank() > 0 ? product(filters.shape().drop_front()) : Dim();
  return (isOp(node, "ConvTranspose") ? type(0).numElements() : results) * perFilter;
}

Dim bytesOfAll(ArrayRef<Value *> values, Shapes &shapes) {
  Dim bytes = 0;
  for (const Value *value : values)
    bytes = bytes + (value ? shapes.bytesOf(*value) : 0);
  return bytes;
}

Dim bytesMovedBy(const Node &node, const ops::Row &row, Shapes &shapes) {
  if (row.kind == Kind::Reshaping || row.kind == Kind::ControlFlow || isOp(node, "Constant"))
    return 0;
  const Dim written = bytesOfAll(node.results(), shapes);
  // A Gather reads only the rows that it gives.
  const bool picks = llvm::is_contained(
      {AxisRule::Gather, AxisRule::GatherElements, AxisRule::GatherND, AxisRule::Slice}, row.axes);
  Dim bytes = written;
  for (auto [index, operand] : llvm::enumerate(node.operands())) {
    if (index == 0 && picks && row.rearranges())
      bytes = bytes + written;
    else if (row.roleOf(index) != Role::Template)
      bytes = bytes + bytesOfAll(operand, shapes);
  }
  return bytes;
}

/// How often the body runs, at most.
Dim numStepsOf(const Node &node, Shapes &shapes) {
  if (isOp(node, "Loop")) {
    const Shape *count = shapes.contentsOf(node.operand(0));
    // Exporters write the largest number for a loop that only its condition ends.
    const bool isBounded = count && count->size() == 1 && count->front().lowerBound() < Dim::maxLength;
    return isBounded ? maxOf(count->front(), 0) : Dim();
  }
  if (!isOp(node, "Scan"))
    return {};
  const ArrayRef<int64_t> axes = node.intsAttribute("scan_input_axes");
  return shapes.typeOf(node.operands().back()).dim(axes.empty() ? 0 : axes.back());
}

Cost costWithBodies(const Node &node, Shapes &shapes, function_ref<Cost(const Node &)> ofInner) {
  if (node.bodies().empty())
    return costOf(node, shapes);
  Cost dearest;
  for (const Graph *body : node.bodies()) {
    Cost sum;
    for (const Node &inner : body->nodes())
      sum = sum + ofInner(inner);
    dearest = {maxOf(dearest.multiplyAdds, sum.multiplyAdds), maxOf(dearest.bytesMoved, sum.bytesMoved)};
  }
  const Dim steps = isOp(node, "If") ? 1 : numStepsOf(node, shapes);
  return {dearest.multiplyAdds.is(0) ? 0 : dearest.multiplyAdds * steps, dearest.bytesMoved * steps};
}

Cost costWithoutCalls(const Node &node, Shapes &shapes) {
  return costWithBodies(node, shapes, [&](const Node &inner) { return costWithoutCalls(inner, shapes); });
}

} // namespace

Dim byteSizeOf(const Type &type) {
  const int64_t bits = type.isTensor() ? bitWidth(type.elementType()) : 0;
  if (bits == 0 || !type.hasRank())
    return {};
  return bits % 8 == 0 ? product(type.shape(), bits / 8) : floorDiv(type.numElements() * bits + 7, 8);
}

Dim bytesOfOperandsAndResults(const Node &node, Shapes &shapes) {
  return bytesOfAll(node.operands(), shapes) + bytesOfAll(node.results(), shapes);
}

Cost costOf(const Node &node, Shapes &shapes) {
  const ops::Row *row = ops::rowOf(node);
  if (!row)
    return {Dim(), bytesOfOperandsAndResults(node, shapes)};
  if (row->cost)
    return row->cost(node, shapes);
  return {multiplyAddsOf(node, *row, shapes), bytesMovedBy(node, *row, shapes)};
}

Costs::Costs(AnalysisManager &analyses) : shapes(analyses.shapes()) {}
Costs::~Costs() = default;

Cost Costs::of(const Node &node) {
  if (!node.callee() || node.graph().function())
    return costWithBodies(node, shapes, [&](const Node &inner) { return of(inner); });
  if (!inlined)
    inlined = std::make_unique<InlinedCopy>(node.graph().model());
  if (inlined->nodesOf(node).empty())
    return costOf(node, shapes);
  Cost sum;
  for (const Node *inner : inlined->nodesOf(node))
    sum = sum + costWithoutCalls(*inner, inlined->shapes());
  return sum;
}

Cost Costs::of(const Graph &graph) {
  Cost sum;
  for (const Node &node : graph.nodes())
    sum = sum + of(node);
  return sum;
}

void Costs::print(const Model &model, llvm::raw_ostream &out) {
  for (const Node &node : model.graph().nodes()) {
    const Cost cost = of(node);
    out << node.describe() << ": " << cost.multiplyAdds.str() << " multiply-adds, " << cost.bytesMoved.str()
        << " bytes\n";
  }
}

} // namespace onnxopt
