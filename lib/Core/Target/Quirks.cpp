#include "onnxopt/Target/Quirks.h"

#include "Target/Reach.h"
#include "onnxopt/Analysis/Intervals.h"
#include "onnxopt/Ops/Views.h"

namespace onnxopt::targets {
namespace {

/// The runtime moves the supposed reversal through these nodes, and then into the weight of a Conv.
bool reachesConv(const Value &start) {
  auto isOfConv = [](const Use &use) { return use.user() && isOp(*use.user(), "Conv"); };
  return reaches(start, isOfConv, [](const Use &use) {
    const Node &user = *use.user();
    return ops::isElementwise(user) || isOp(user, "Pad") || isOp(user, "Transpose") ||
           isOp(user, "BatchNormalization") || isOp(user, "Identity");
  });
}

bool permutesBeforeConv(const Node &node, Shapes &shapes) {
  auto indices = isOp(node, "Gather") ? constantIntegers(node.operand(1)) : std::nullopt;
  if (!indices || indices->size() < 2 || constantOf(node.operand(0)) ||
      !shapes.typeOf(node.operand(0)).dim(node.intAttribute("axis", 0)).is(std::ssize(*indices)))
    return false;
  const bool reverses = llvm::is_sorted(*indices, std::greater());
  llvm::sort(*indices);
  return !reverses && *indices == allAxes(std::ssize(*indices)) && reachesConv(*node.result());
}

bool gathersRunsOfStrings(const Node &node, Shapes &shapes) {
  if (!isOp(node, "Gather") || shapes.elementTypeOf(node.operand(0)) != ElementType::String)
    return false;
  const Type &data = shapes.typeOf(node.operand(0));
  const int64_t written = node.intAttribute("axis", 0);
  const std::optional<int64_t> axis = normalizeAxis(written, data.rank());
  return written != -1 && !(axis && product(data.shape().drop_front(*axis + 1)).is(1));
}

bool sharesCollectedValue(const Node &node, Shapes &) {
  auto isShared = [](const Value *output) { return isCollectedByScan(*output) && !output->hasOneUse(); };
  return isOp(node, "Scan") && llvm::any_of(node.bodies()[0]->outputs(), isShared);
}

/// Such as [1, 2, 0, 3] or [1, 2, 3, 0].
bool movesFirstAxisBack(const Node &transpose) {
  const ArrayRef<int64_t> perm = transpose.intsAttribute("perm");
  return perm.size() > 2 && llvm::equal(perm.drop_back(2), llvm::seq<int64_t>(1, std::ssize(perm) - 1)) &&
         llvm::is_contained(perm.take_back(2), 0);
}

/// The runtime looks through these nodes.
bool isTransparent(const Node *node) { return node && (isOp(*node, "Cast") || isOp(*node, "Identity")); }

bool meetsTransposedHalves(const Node &node, Shapes &shapes) {
  constexpr int64_t firstOptimizedOpset = 9;
  if (node.graph().opset() < firstOptimizedOpset)
    return false;
  auto isOfHalves = [&](const Node *transpose) {
    return shapes.elementTypeOf(transpose->operand(0)) == ElementType::Float16;
  };
  if (!isOp(node, "Transpose") && !isTransparent(&node))
    return llvm::any_of(riskyTransposesBefore(node, shapes), isOfHalves);
  for (SmallVector<const Node *> pending = {&node}; !pending.empty();)
    for (const Use &use : pending.pop_back_val()->result()->uses()) {
      if (isTransparent(use.user()))
        pending.push_back(use.user());
      else if (use.user() && llvm::any_of(riskyTransposesBefore(*use.user(), shapes), isOfHalves))
        return true;
    }
  return false;
}

/// Whether nodes move the value, and something other than a quantizer then takes it.
bool isMovedAndLeftFloat(const Value &value, int numMoves = 0) {
  constexpr int maxMoves = 16;
  return llvm::any_of(value.uses(), [&](const Use &use) {
    const Node *user = use.user();
    const bool moves = user && use.index() == 0 &&
                       (ops::is(*user, ops::Kind::Reshaping) || isOp(*user, "Transpose") || isOp(*user, "Slice") ||
                        isOp(*user, "MaxPool"));
    if (moves && numMoves < maxMoves)
      return isMovedAndLeftFloat(*user->result(), numMoves + 1);
    return numMoves > 0 && !(user && isOp(*user, "QuantizeLinear"));
  });
}

/// The runtime puts a quantizer after such moves, and then gives it a zero point of another type than its result.
bool dequantizesMovedInt8(const Node &node, Shapes &shapes) {
  constexpr int64_t firstOpset = 21;
  auto isSingle = [&](size_t operand) {
    return constantOf(node.operand(operand)) && shapes.typeOf(node.operand(operand)).numElements().is(1);
  };
  return isOp(node, "DequantizeLinear") && node.graph().opset() >= firstOpset && !constantOf(node.operand(0)) &&
         isSingle(1) && isSingle(2) && shapes.elementTypeOf(node.operand(0)) == ElementType::Int8 &&
         isMovedAndLeftFloat(*node.result());
}

bool hasBranchesOfTwoRanks(const Node &node, Shapes &shapes) {
  return isOp(node, "If") &&
         llvm::any_of(llvm::zip(node.bodies()[0]->outputs(), node.bodies()[1]->outputs()),
                      [&](const auto &outputs) {
                        return shapes.rankOf(std::get<0>(outputs)) != shapes.rankOf(std::get<1>(outputs));
                      });
}

bool loopsOverChangingShapes(const Node &node, Shapes &shapes) {
  constexpr size_t numControls = 2;
  if (!isOp(node, "Loop") || node.operands().size() < numControls)
    return false;
  const Graph &body = *node.bodies()[0];
  const ArrayRef<Value *> variables = node.operands().drop_front(numControls);
  for (auto [first, next] : llvm::zip(variables, body.outputs().drop_front()))
    if (!sameShape(shapes.typeOf(first), shapes.typeOf(next)))
      return true;
  const Value *condition = body.outputs()[0];
  if (const Node *identity = producerOf(condition, "Identity"))
    condition = identity->operand(0);
  const bool mayEndEarly = node.operand(1) && !condition->isInput() && constantSplat(condition) != 1;
  return node.results().size() > variables.size() && (mayEndEarly || !node.operand(0));
}

bool castsFractionToInteger(const Node &node, Shapes &shapes) {
  return isOp(node, "Cast") && isReal(shapes.elementTypeOf(node.operand(0))) &&
         isInteger(shapes.elementTypeOf(node.result())) && !Intervals(shapes).of(node.operand(0)).isWhole;
}

bool convolvesInThrees(const Node &node, Shapes &shapes) {
  const auto weight = isOp(node, "Conv") ? shapes.typeOf(node.operand(1)).staticShape() : std::nullopt;
  if (!weight || weight->size() < 3 || node.intAttribute("group", 1) != 1)
    return false;
  const int64_t channels = (*weight)[1];
  const bool slides = llvm::any_of(llvm::drop_begin(*weight, 2), [](int64_t taps) { return taps > 1; });
  return slides && channels > 3 && channels % 3 == 0 && channels % 4 != 0;
}

bool readsConstantBatch(const Node &node, Shapes &shapes) {
  const int64_t rank = shapes.rankOf(node.result());
  const bool joinsSamples = isOp(node, "Concat") && normalizeAxis(node.intAttribute("axis", 0), rank) != 0;
  if (!ops::is(node, ops::Kind::Broadcasting) && !joinsSamples && !(isOp(node, "MatMul") && rank > 2))
    return false;
  return llvm::any_of(node.operands(), [&](const Value *operand) {
    const Tensor tensor = constantOf(operand);
    return tensor && tensor.rank() == rank && repeatedSampleOf(tensor);
  });
}

bool looksUpInShortTable(const Node &node, Shapes &shapes) {
  return isOp(node, "Gather") && node.operand(1)->isInput() &&
         shapes.typeOf(node.operand(0)).dim(node.intAttribute("axis", 0)).upperBound() < Quirk::leastRowsOfTable;
}

Quirk refusing(StringRef name, bool (*isMet)(const Node &, Shapes &), Refusal::Cause cause, const char *reason) {
  return {name.str(), [=](const Node &node, Shapes &shapes) {
            return isMet(node, shapes) ? Refusal(cause, reason) : Refusal();
          }};
}

} // namespace

ArrayRef<Quirk> builtInQuirks() {
  using enum Refusal::Cause;
  static const Quirk quirks[] = {
      {Quirk::WhereDropsSignOfZero.str()},
      {Quirk::LoopAlwaysReadsCondition.str()},
      {Quirk::UnevenAveragePoolPads.str()},
      {Quirk::NaiveSums.str()},
      {Quirk::SplitToSequenceSqueezes.str()},
      {Quirk::GroupedAttentionSharesMask.str()},
      {Quirk::AttentionNeedsFullMask.str()},
      {Quirk::AttentionDropsLowestMask.str()},
      {Quirk::SlowNarrowGather.str()},
      refusing(Quirk::GatherLosesStrings, gathersRunsOfStrings, Form,
               "the runtime loses strings in a Gather along another axis than the last"),
      refusing(Quirk::RefusesMovedInt8, dequantizesMovedInt8, Crash,
               "from opset 21 on, the runtime's optimizer fails on int8 that is dequantized and then moved"),
      refusing(Quirk::CrashesOnTransposedHalves, meetsTransposedHalves, Crash,
               "the runtime's optimizer crashes on this Transpose of float16 before a MatMul"),
      refusing(Quirk::PermutationBeforeConv, permutesBeforeConv, Form,
               "the runtime misreads a Gather that permutes an axis before a Conv"),
      refusing(Quirk::SharedScanOutput, sharesCollectedValue, Form,
               "the runtime cannot run a Scan whose body also reads a value that it collects"),
      {Quirk::RecurrenceNeedsAllPorts.str()},
      {Quirk::Int4OnlyInProducts.str()},
      {Quirk::QuantizerSplitsActivation.str()},
      refusing(Quirk::BranchesNeedOneRank, hasBranchesOfTwoRanks, Dynamic,
               "the runtime cannot run an If whose branches differ in rank"),
      refusing(Quirk::LoopsNeedFixedShapes, loopsOverChangingShapes, Dynamic,
               "the runtime cannot run a Loop whose variables may change shape, or that collects values until a "
               "condition"),
      refusing(Quirk::CastRounds, castsFractionToInteger, Form,
               "the runtime rounds a float that is cast to an integer"),
      refusing(Quirk::ConvInThrees, convolvesInThrees, Form,
               "the runtime miscomputes a Conv whose channels are a multiple of 3 but not of 4"),
      refusing(Quirk::ConstantsHaveNoBatch, readsConstantBatch, Form,
               "the runtime has no constants with a batch axis"),
      refusing(Quirk::TriesIndexSeven, looksUpInShortTable, Form,
               "the converter fails on a table of fewer than 8 rows that an input indexes"),
  };
  return quirks;
}

SmallVector<const Node *> riskyTransposesBefore(const Node &node, Shapes &shapes) {
  SmallVector<const Node *> transposes;
  if (!isOp(node, "MatMul"))
    return transposes;
  for (const Value *operand : node.operands()) {
    const Node *source = operand->producer();
    while (isTransparent(source))
      source = source->operand(0)->producer();
    if (source && isOp(*source, "Transpose") && movesFirstAxisBack(*source))
      transposes.push_back(source);
  }
  if (!transposes.empty() && shapes.rankOf(node.operand(0)) == shapes.rankOf(node.operand(1)))
    transposes.clear();
  return transposes;
}

Tensor repeatedSampleOf(const Tensor &tensor) {
  if (tensor.rank() < 2 || tensor.dims()[0] < 2 || !tensor.isNumeric() || !tensor.isReadable())
    return {};
  const uint64_t size = tensor.byteSize() / tensor.dims()[0];
  const Tensor::View first(tensor, 0, size);
  for (const int64_t sample : llvm::seq<int64_t>(1, tensor.dims()[0]))
    if (Tensor::View(tensor, sample * size, size).bytes() != first.bytes())
      return {};
  Integers dims(tensor.dims());
  dims[0] = 1;
  return Tensor::build(tensor.elementType(), dims,
                       [&](llvm::MutableArrayRef<char> bytes) { llvm::copy(first.bytes(), bytes.begin()); });
}

bool isCollectedByScan(const Value &value) {
  const Node *scan = value.graph().parentNode();
  if (!scan || !isOp(*scan, "Scan"))
    return false;
  const int64_t numStates = std::ssize(scan->operands()) - scan->intAttribute("num_scan_inputs", 0);
  return llvm::any_of(value.uses(), [&](const Use &use) {
    return use.isOutput() && &use.graph() == &value.graph() && use.index() >= numStates;
  });
}

} // namespace onnxopt::targets
