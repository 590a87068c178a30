// Nodes, operands and results that do nothing.
#include "Patterns/Families.h"

namespace onnxopt {

using namespace builders;
using namespace matchers;

namespace {

/// For an edit that changes how a node stands in the graph without making it anew, so that the gate does not see
/// it.
Outcome unlessTargetObjects(const Node &node, Rewriter &rewriter, function_ref<void()> edit) {
  const bool wasLegal = !rewriter.target().isAssumed() && !rewriter.target().objectionTo(node, rewriter.shapes());
  edit();
  const Refusal refusal = wasLegal ? rewriter.target().objectionTo(node, rewriter.shapes()) : Refusal();
  return refusal ? rewriter.decline(refusal) : rewriter.done();
}

Outcome dropIdentity(Node &node, Rewriter &rewriter) {
  Value &result = *node.result(), &source = *node.operand(0);
  if (targets::isCollectedByScan(result) && !source.hasOneUse() &&
      rewriter.target().has(targets::Quirk::SharedScanOutput))
    return rewriter.decline("tract needs it, since the body also reads what the Scan collects");
  if (const Node *producer = source.producer();
      result.isOutput() && producer && !rewriter.needsIdentity(result, source))
    return unlessTargetObjects(*producer, rewriter, [&] { rewriter.replace(node, &source); });
  // An output may need the node, but its other readers do not.
  if (!rewriter.needsIdentity(result, source) || result.uses().size() == 1)
    return rewriter.replaceWith(&source);
  if (llvm::none_of(result.uses(), [](const Use &use) { return use.user(); }))
    return rewriter.noMatch();
  rewriter.replace(result, source);
  return rewriter.done();
}

// Dropout(x) -> x outside training, where its mask is all true.
Outcome dropDropout(Node &node, Rewriter &rewriter) {
  if (!rewriter.context().isPure(node))
    return rewriter.decline("it may be in training mode");
  if (!node.result(1) || !node.result(1)->isUsed())
    return rewriter.replaceWith(node.operand(0));
  const auto shape = rewriter.typeOf(node.operand(0)).staticShape();
  if (rewriter.opset() < 12 || !shape)
    return rewriter.decline("its mask is used, and is not a known constant");
  const Attribute fill = Attribute::ofTensor("value", Tensor::ofIntegers(ElementType::Bool, 1, 1));
  return rewriter.replaceWith({node.operand(0), rewriter.create("ConstantOfShape", rewriter.int64s(*shape), fill)});
}

// An operator that keeps the order of elements does nothing if it also keeps the shape.
Outcome dropSameShape(Node &node, Rewriter &rewriter) {
  const Type &before = rewriter.typeOf(node.operand(0)), &after = rewriter.typeOf(node.result());
  const bool isVector = ops::is(node, ops::Kind::Reshaping) && before.rank() == 1 && after.rank() == 1;
  return isVector || sameShape(before, after) ? rewriter.replaceWith(node.operand(0)) : rewriter.noMatch();
}

Outcome dropFullSlice(Node &node, Rewriter &rewriter) {
  const auto ranges = rewriter.shapes().rangesOf(node);
  if (!ranges || !sameShape(rewriter.typeOf(node.operand(0)), rewriter.typeOf(node.result())))
    return rewriter.noMatch();
  if (llvm::any_of(*ranges,
                   [](const SliceRange &range) { return range.step < 1 && range.length.upperBound() > 1; }))
    return rewriter.decline("it may reverse an axis");
  return rewriter.replaceWith(node.operand(0));
}

Outcome dropZeroPad(const ops::Pad &pad, Rewriter &rewriter) {
  const bool isZero = llvm::all_of(pad.writtenPads, [](int64_t amount) { return amount == 0; });
  return isZero ? rewriter.replaceWith(pad.data()) : rewriter.noMatch();
}

/// Operators that combine any number of operands, or make any number of parts.
bool takesAnyNumber(const ops::Row &row) {
  const bool combines = row.kind == ops::Kind::Broadcasting || row.kind == ops::Kind::Joining;
  return (combines && row.has(ops::Property::Variadic)) || row.qualifiedOpType() == "Split";
}

Outcome dropSingleton(Node &node, Rewriter &rewriter) {
  const size_t count = node.opType() == "Split" ? node.results().size() : node.operands().size();
  return count == 1 ? rewriter.replaceWith(node.operand(0)) : rewriter.noMatch();
}

// A pool whose window is one element, and never moves by more, copies its operand.
Outcome dropUnitPool(Node &node, Rewriter &rewriter) {
  auto allAre = [&](StringRef name, int64_t number) {
    return llvm::all_of(node.intsAttribute(name), [&](int64_t each) { return each == number; });
  };
  const bool copies = allAre("kernel_shape", 1) && allAre("strides", 1) && allAre("pads", 0);
  return copies && node.results().size() == 1 ? rewriter.replaceWith(node.operand(0)) : rewriter.noMatch();
}

/// Whether `indices` holds 0, 1, ... up to `length`.
bool countsUpTo(const Value *indices, const Dim &length, Rewriter &rewriter) {
  if (!provablyEqual(rewriter.typeOf(indices).numElements(), length))
    return false;
  while (producerOf(indices) && ops::is(*producerOf(indices), ops::Kind::Reshaping))
    indices = indices->producer()->operand(0);
  if (const Node *range = producerOf(indices, "Range"))
    return scalarOf(range->operand(0)) == 0 && scalarOf(range->operand(2)) == 1;
  const auto numbers = constantIntegers(indices);
  return numbers && *numbers == allAxes(std::ssize(*numbers));
}

// Gather(x, [0, 1, ..., n-1]) along an axis of length n only reshapes x.
Outcome dropFullGather(Node &node, Rewriter &rewriter) {
  const auto axis = axisOf(node, 0, rewriter);
  const int64_t rank = rewriter.rankOf(node.operand(1));
  if (!axis || rank < 0 || !countsUpTo(node.operand(1), rewriter.typeOf(node.operand(0)).dim(*axis), rewriter))
    return rewriter.noMatch();
  Value *reshaped = buildReshape(rewriter, node.operand(0), rewriter.typeOf(node.result()).shape());
  return reshaped ? rewriter.replaceWith(reshaped) : rewriter.noMatch();
}

// ScatterND(data, [[0], [1], ...], updates) -> updates, if that overwrites every row.
Outcome dropFullScatter(Node &node, Rewriter &rewriter) {
  const Type &data = rewriter.typeOf(node.operand(0)), &indices = rewriter.typeOf(node.operand(1));
  if (indices.rank() != 2 || !indices.dim(1).is(1) || !sameShape(data, rewriter.typeOf(node.operand(2))) ||
      !countsUpTo(node.operand(1), data.dim(0), rewriter))
    return rewriter.noMatch();
  if (node.stringAttribute("reduction", "none") != "none")
    return rewriter.decline("it combines the updates with the data");
  return rewriter.replaceWith(node.operand(2));
}

bool needsAllPorts(const Node &node, Rewriter &rewriter) {
  return ops::is(node, ops::Kind::Recurrent) && rewriter.target().has(targets::Quirk::RecurrenceNeedsAllPorts);
}

// An optional bias or initial state of zeros is left out.
Outcome dropZeroOperand(Node &node, Rewriter &rewriter) {
  SmallVector<Value *> operands(node.operands());
  const bool keepsState = needsAllPorts(node, rewriter) &&
                          !rewriter.typeOf(node.operand(0)).dim(node.intAttribute("layout", 0) == 0 ? 1 : 0).is(1);
  for (auto [index, operand] : llvm::enumerate(operands)) {
    const bool isAdded =
        ops::hasRole(node, index, ops::Role::Bias) || (ops::hasRole(node, index, ops::Role::State) && !keepsState);
    if (isAdded && fillOf(operand) == 0)
      operand = nullptr;
  }
  if (ArrayRef(operands) == node.operands())
    return rewriter.noMatch();
  const Node &shorter = rewriter.recreate(node, operands);
  if (standardOp(shorter).empty())
    return rewriter.decline(node.opType() + " needs that operand in this opset");
  return rewriter.replaceWith(shorter);
}

bool mayHaveZeroOperand(const ops::Row &row) {
  const bool isLayer = row.kind == ops::Kind::LinearLayer || row.kind == ops::Kind::Recurrent;
  // Only a schema tells whether an operand may be left out.
  return isLayer && row.operandWith(ops::Role::Bias) && !row.versions.empty();
}

bool omitsResults(const ops::Row &row) { return row.has(ops::Property::OmitsResults); }

// Trailing optional results that nothing reads are left out.
Outcome dropUnusedResults(Node &node, Rewriter &rewriter) {
  size_t count = node.results().size();
  while (count > 1 && isOptionalResult(node, count - 1) &&
         !(node.result(count - 1) && node.result(count - 1)->isUsed()))
    --count;
  if (count == node.results().size())
    return rewriter.noMatch();
  if (needsAllPorts(node, rewriter))
    return rewriter.decline("MNN crashes on a recurrent cell without all its results");
  return unlessTargetObjects(node, rewriter, [&] { rewriter.truncateResults(node, count); });
}

} // namespace

Patterns eliminationPatterns() {
  return {
      {"drop-identity", "Identity(x) -> x", "Identity", dropIdentity},
      {"drop-dropout", "Dropout(x) -> x outside training", "Dropout", dropDropout},
      {"drop-same-shape",
       "Remove a Reshape, Expand or Tile that keeps the shape",
       {{ops::Kind::Reshaping}, "Expand Tile"},
       dropSameShape},
      {"drop-full-slice", "Remove a Slice that takes everything", "Slice", dropFullSlice},
      {"drop-zero-pad", "Remove a Pad by nothing", "Pad", dropZeroPad},
      {"drop-singleton", "Remove a Concat or Sum of one operand, or a Split in one", takesAnyNumber, dropSingleton},
      {"drop-unit-pool", "Remove a pool over single elements", "MaxPool AveragePool", dropUnitPool},
      {"drop-full-gather", "Remove a Gather of every index in order", "Gather", dropFullGather},
      {"drop-full-scatter", "Replace a ScatterND that overwrites everything by its updates", "ScatterND",
       dropFullScatter},
      {"drop-zero-operand", "Leave out a bias or initial state of zeros", mayHaveZeroOperand, dropZeroOperand},
      {"drop-unused-results", "Leave out optional results that nothing reads", omitsResults, dropUnusedResults},
  };
}

} // namespace onnxopt
