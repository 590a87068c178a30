// A hazard is a value that the narrow type cannot hold: a square, a sum, an exponential, a position, or what a very
// large or small constant touches. It stays float32, as does all that is computed from it, up to a node that brings
// it back into range.
#include "Precision/Narrowing.h"

#include "Patterns/Match.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Format.h>
#include <llvm/Support/FormatVariadic.h>

#include <cmath>

namespace onnxopt {
namespace {

constexpr double largestHalf = 65504, smallestNormalHalf = 0x1p-14;
/// Beyond this a constant is taken to mean "infinitely far" rather than a number.
constexpr double sentinel = 1e8;

bool isAmong(const Node &node, StringRef list) {
  return llvm::is_contained(llvm::split(list, ' '), standardOp(node));
}
bool moves(const Node &node) { return hasTrait(node, Trait::Rearranging) || isAmong(node, "Concat Identity"); }

bool carriesHazard(const Node &node) {
  auto isSmall = [](const Value *operand) {
    return !constantOf(operand) || constantOf(operand).numElements() <= 1024;
  };
  return isElementwise(node) || moves(node) || hasTrait(node, Trait::Reduction) ||
         (isAmong(node, "MatMul Einsum Softmax") && llvm::all_of(node.operands(), isSmall));
}

/// Whether an integer that becomes real must stay exact, as a position, a count or a size must.
bool needsExactness(const Value &value, int depth = 0) {
  return depth < 8 &&
         llvm::any_of(
             value.uses(),
             [&](const Use &use) {
               const Node *user = use.user();
               if (!user || isAmong(*user, "Softmax"))
                 return false;
               if (isAmong(*user, "Cast"))
                 return isInteger(static_cast<ElementType>(user->intAttribute("to", 0)));
               return isAmong(*user, "Ceil Cos Div Floor Log Range Reciprocal Resize Round Sin Sqrt") ||
                      (carriesHazard(*user) && needsExactness(*user->result(), depth + 1));
             });
}

/// Whether the result of `node` masks scores row by row, as a causal mask does. With padding a whole row may then
/// be masked, and only float32's lowest numbers drown its scores.
bool masksRowByRow(const Node &node, Shapes &shapes, int depth = 0) {
  auto hasRows = [&](const Value *value) {
    return !constantOf(value) && shapes.rankOf(value) > 1 && !shapes.typeOf(value).dim(-2).is(1);
  };
  auto feedsSoftmax = [](const Node &each) {
    return each.result()->soleUser() && isAmong(*each.result()->soleUser(), "Softmax");
  };
  if (feedsSoftmax(node))
    return isAmong(node, "Where") && hasRows(node.operand(0));
  return depth < 8 &&
         llvm::any_of(
             node.result()->uses(),
             [&](const Use &use) {
               const Node *user = use.user();
               return user && (isElementwise(*user) || moves(*user)) &&
                      (feedsSoftmax(*user) ? hasRows(node.result()) : masksRowByRow(*user, shapes, depth + 1));
             });
}

} // namespace

Narrowing::Narrowing(ElementType type, PassContext &context, function_ref<bool(const Node &)> isKeptWide)
    : type(type), context(context) {
  llvm::DenseSet<const Value *> hazards;
  context.model().graph().walk([&](Graph &graph) {
    for (const Node &node : graph.nodes()) {
      if (node.opType() == "Constant")
        continue;
      const bool readsHazard = carriesHazard(node) && llvm::any_of(node.operands(), [&](Value *operand) {
                                 return hazards.contains(operand);
                               });
      const bool isHazardous = readsHazard || startsHazard(node);
      const bool tames = isAmong(node, "Cos Erf Log Sigmoid Sin Softmax Sqrt Tanh") ||
                         (isAmong(node, "Div") && hazards.contains(node.operand(1)));
      if (isHazardous && !tames && isFloat(node.result()))
        hazards.insert(node.result());
      if (isHazardous)
        context.remark(node, "its values may not fit " + nameOf(type));
      else if (!node.isKept() && !isKeptWide(node) && canBeNarrow(node))
        narrow.insert(&node);
    }
    keepMovesWide(graph);
  });
}

bool Narrowing::canBeNarrow(const Node &node) const {
  if (standardOp(node).empty() || hasTrait(node, Trait::Quantization) || hasTrait(node, Trait::Random))
    return false;
  const auto values = llvm::to_vector(llvm::concat<Value *const>(node.operands(), node.results()));
  auto isPlain = [&](Value *value) {
    return !value || (context.shapes().typeOf(value).isTensor() &&
                      context.shapes().elementTypeOf(value) != ElementType::Unknown);
  };
  auto reachesKept = [](Value *result) {
    return result &&
           llvm::any_of(result->uses(), [](const Use &use) { return use.user() && use.user()->isKept(); });
  };
  if (!llvm::all_of(values, isPlain) || llvm::any_of(node.results(), reachesKept))
    return false;
  if (isFloat(node.result()) || !node.bodies().empty()) {
    const StringRef constraint = resultConstraint(node, 0);
    const bool follows = llvm::any_of(llvm::seq(node.operands().size()), [&](size_t i) {
      return isFloat(node.operand(i)) && operandConstraint(node, i) == constraint;
    });
    return constraintAllows(node, constraint, type) &&
           (follows || isAmong(node, "Cast ConstantOfShape") || !node.bodies().empty());
  }
  return true;
}

bool Narrowing::fits(const Tensor &tensor, StringRef name, const Node &reader) {
  const bool takesBounds = isAmong(reader, "Clip Max Min Where");
  double largest = 0;
  tensor.forEachChunk([&](StringRef bytes) {
    // As integers, which order as the magnitudes do and let the loop be vectorized.
    const int32_t far = std::bit_cast<int32_t>(static_cast<float>(sentinel));
    const int32_t farIfPositive = takesBounds ? far : std::bit_cast<int32_t>(INFINITY);
    int32_t most = 0;
    for (size_t index = 0; index < bytes.size() / sizeof most; ++index) {
      int32_t bits = 0;
      std::memcpy(&bits, bytes.data() + index * sizeof bits, sizeof bits);
      most = std::max(most, (bits & INT32_MAX) < (bits < 0 ? far : farIfPositive) ? bits & INT32_MAX : 0);
    }
    largest = std::max<double>(largest, std::bit_cast<float>(most));
  });
  const bool isTiny = largest != 0 && largest < smallestNormalHalf &&
                      (tensor.numElements() == 1 || isAmong(reader, "Conv Div Gemm MatMul Mul"));
  if (largest > largestHalf || (isTiny && tensor.numElements() > 1))
    context.warn(llvm::formatv("{0} does not fit float16, as its largest magnitude is {1}; {2} stays in float32",
                               quote(name), llvm::format("%g", largest), reader.describe()));
  return largest <= largestHalf && !isTiny;
}

bool Narrowing::startsHazard(const Node &node) {
  if (isAmong(node, "Cast") && isFloat(node.result()) &&
      bitWidth(context.shapes().elementTypeOf(node.operand(0))) >= 32 &&
      isInteger(context.shapes().elementTypeOf(node.operand(0))))
    return needsExactness(*node.result());
  if (type != ElementType::Float16)
    return false;
  bool allFit = true;
  for (auto [index, operand] : llvm::enumerate(node.operands()))
    if (const Tensor tensor = constantOf(operand);
        tensor && isFloat(operand) && constraintAllows(node, operandConstraint(node, index), type))
      allFit &= fits(tensor, operand->name(), node);
  if (const Attribute *fill =
          isAmong(node, "ConstantOfShape") && isFloat(node.result()) ? node.attribute("value") : nullptr)
    allFit &= fits(fill->tensors()[0], node.result()->name(), node);
  auto isMaskValue = [](const Value *operand) {
    return scalarOf(operand) < -sentinel && scalarOf(operand) > -INFINITY;
  };
  if (isElementwise(node) && llvm::any_of(node.operands(), isMaskValue) && masksRowByRow(node, context.shapes()))
    return true;
  const bool grows = isAmong(node, "CumSum Exp Pow Range ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceProd "
                                   "ReduceSum ReduceSumSquare") ||
                     (isAmong(node, "Mul") && node.operand(0) == node.operand(1));
  return !allFit || (grows && isFloat(node.result()));
}

/// Data that only moves between two float32 nodes is not cast there and back.
void Narrowing::keepMovesWide(Graph &graph) {
  llvm::DenseSet<const Node *> leadsToWide;
  const auto nodes = llvm::to_vector(llvm::make_pointer_range(graph.nodes()));
  for (const Node *node : llvm::reverse(nodes))
    if (moves(*node) && isNarrow(*node) && isFloat(node->result()) &&
        llvm::all_of(node->result()->uses(), [&](const Use &use) {
          return !use.user() || leadsToWide.contains(use.user()) || wantsNarrow(*use.user(), use.index()) != true;
        }))
      leadsToWide.insert(node);
  for (const Node *node : nodes) {
    const Node *source = leadsToWide.contains(node) ? node->operand(0)->producer() : nullptr;
    if (source && source->opType() != "Constant" && !isNarrow(*source))
      narrow.erase(node);
  }
}

std::optional<bool> Narrowing::wantsNarrow(const Node &node, size_t operand) const {
  const bool allows = constraintAllows(node, operandConstraint(node, operand), type);
  if (allows && !node.isKept() && isAmong(node, "Cast Shape Size"))
    return std::nullopt;
  return allows && isNarrow(node);
}

bool Narrowing::yieldsNarrow(const Node &node, size_t result) const {
  return isNarrow(node) && resultConstraint(node, result) == resultConstraint(node, 0) &&
         constraintAllows(node, resultConstraint(node, 0), type);
}

Tensor Narrowing::narrowed(const Tensor &tensor) const {
  // Three quarters of the range leave room for a score to be added.
  const double limit = type == ElementType::Float16 ? largestHalf : 0x1.FEp127,
               far = type == ElementType::Float16 ? 0x1.8p15 : 0x1.8p127;
  return Tensor::computed(type, tensor.dims(), [=](int64_t first, llvm::MutableArrayRef<double> values) {
    tensor.readReals(first, values);
    for (double &value : values)
      if (std::abs(value) > limit && std::isfinite(value)) [[unlikely]]
        value = std::copysign(far, value);
  });
}

} // namespace onnxopt
