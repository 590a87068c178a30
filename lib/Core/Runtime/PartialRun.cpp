#include "onnxopt/Runtime/PartialRun.h"

#include "Analysis/InputSizes.h"
#include "onnxopt/Ops/Operators.h"
#include "onnxopt/Runtime/Evaluate.h"

namespace onnxopt::runtime {

PartialRun::PartialRun(const Graph &graph, Shapes &shapes, const Feed &feed, ArrayRef<std::string> given)
    : shapes(shapes) {
  for (const Value *input : graph.inputs())
    if (const auto found = feed.find(input->name().str()); found != feed.end()) {
      bindSymbols(shapes.typeOf(input), found->second.dims(), sizes);
      if (llvm::is_contained(given, found->first))
        known[input] = found->second;
    }
}

/// Null unless it has been computed, is a constant, or is a shape that the analysis knows.
Tensor PartialRun::knownValueOf(const Value &value) {
  if (const Tensor tensor = known.contains(&value) ? known.at(&value) : constantOf(&value))
    return tensor;
  const Shape *contents =
      value.producer() && isOp(*value.producer(), "Shape") ? shapes.contentsOf(&value) : nullptr;
  if (!contents)
    return {};
  std::vector<int64_t> lengths;
  for (const Dim &dim : *contents)
    if (const std::optional<int64_t> length = valueAt(dim, sizes))
      lengths.push_back(*length);
  return lengths.size() == contents->size() ? Tensor::int64s(lengths) : Tensor();
}

Error PartialRun::compute(const Node &node) {
  const auto operands = llvm::map_to_vector(
      node.operands(), [&](const Value *operand) { return operand ? knownValueOf(*operand) : Tensor(); });
  auto results = evaluate(node, operands);
  if (!results)
    return inContext(results.takeError(), "", "cannot be computed at " + node.describe() + ": ");
  for (auto [result, tensor] : llvm::zip(node.results(), *results))
    known[result] = tensor;
  return Error::success();
}

Expected<Tensor> PartialRun::valueOf(const Value &value) {
  for (SmallVector<const Value *> pending = {&value}; !pending.empty();) {
    if (knownValueOf(*pending.back())) {
      pending.pop_back();
      continue;
    }
    const Node *node = pending.back()->producer();
    if (!node)
      return fail("depends on " + quote(pending.back()->name()));
    if (standardOp(*node).empty() || !node->bodies().empty())
      return fail("depends on " + node->describe());
    const auto *missing =
        llvm::find_if(node->operands(), [&](const Value *operand) { return operand && !knownValueOf(*operand); });
    if (missing != node->operands().end()) {
      pending.push_back(*missing);
      continue;
    }
    if (Error error = compute(*node))
      return error;
    pending.pop_back();
  }
  return knownValueOf(value);
}

} // namespace onnxopt::runtime
