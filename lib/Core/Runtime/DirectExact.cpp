// Operators whose results involve no rounding, on the types in which exporters compute masks and positions.
#include "Runtime/Direct.h"

#include "onnxopt/Ops/Views.h"

#include <llvm/ADT/StringSwitch.h>

#include <cmath>

namespace onnxopt::direct {
namespace {

using enum ElementType;

bool isCommonType(ElementType type) { return type == Float || type == Int32 || type == Int64 || type == Bool; }

bool isCommon(const Tensor &tensor) {
  return isCommonType(tensor.elementType()) && tensor.numElements() <= maxComputedElements;
}

template <typename Number, typename Operation>
std::vector<int64_t> pairwise(const std::vector<Number> &a, const std::vector<Number> &b, Operation operation) {
  std::vector<int64_t> results(a.size());
  std::ranges::transform(a, b, results.begin(), operation);
  return results;
}

/// In unsigned numbers, which wrap around as the runtime's do.
template <typename Operation> int64_t wrapping(int64_t a, int64_t b) {
  return static_cast<int64_t>(Operation()(static_cast<uint64_t>(a), static_cast<uint64_t>(b)));
}

int64_t withSignOfDivisor(int64_t a, int64_t b) {
  const int64_t rest = a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

using IntegerOperation = int64_t (*)(int64_t, int64_t);

/// A division that would trap has been refused before.
IntegerOperation integerOperationOf(const Node &node) {
  return llvm::StringSwitch<IntegerOperation>(node.opType())
      .Case("Add", wrapping<std::plus<>>)
      .Case("Sub", wrapping<std::minus<>>)
      .Case("Mul", wrapping<std::multiplies<>>)
      .Case("Div", [](int64_t a, int64_t b) { return a / b; })
      .Case("Mod", node.intAttribute("fmod", 0) == 0 ? withSignOfDivisor : nullptr)
      .Case("Min", [](int64_t a, int64_t b) { return std::min(a, b); })
      .Case("And", [](int64_t a, int64_t b) { return std::min(a, b); })
      .Case("Max", [](int64_t a, int64_t b) { return std::max(a, b); })
      .Case("Or", [](int64_t a, int64_t b) { return std::max(a, b); })
      .Case("Xor", wrapping<std::bit_xor<>>)
      .Default(nullptr);
}

template <typename Number> auto comparisonOf(const Node &node) {
  return llvm::StringSwitch<bool (*)(Number, Number)>(node.opType())
      .Case("Equal", [](Number a, Number b) { return a == b; })
      .Case("Less", [](Number a, Number b) { return a < b; })
      .Case("LessOrEqual", [](Number a, Number b) { return a <= b; })
      .Case("Greater", [](Number a, Number b) { return a > b; })
      .Case("GreaterOrEqual", [](Number a, Number b) { return a >= b; })
      .Default(nullptr);
}

Tensor combined(const Node &node, ArrayRef<Tensor> operands) {
  const ElementType type = operands[0].elementType();
  const IntegerOperation operation = type == Float ? nullptr : integerOperationOf(node);
  const auto both = operation || comparisonOf<double>(node) ? broadcastTogether(operands) : SmallVector<Tensor>();
  if (both.size() != 2)
    return {};
  const Tensor &a = both[0], &b = both[1];
  if (operation)
    return Tensor::ofIntegers(type, a.dims(), pairwise(a.integers(), b.integers(), operation));
  return Tensor::ofIntegers(Bool, a.dims(),
                            type == Float ? pairwise(a.reals(), b.reals(), comparisonOf<double>(node))
                                          : pairwise(a.integers(), b.integers(), comparisonOf<int64_t>(node)));
}

/// What Where gives.
Tensor selected(ArrayRef<Tensor> operands) {
  const SmallVector<Tensor> all = broadcastTogether(operands);
  auto isNegativeZero = [](double number) { return number == 0 && std::signbit(number); };
  // The runtime turns some of those into 0.
  if (all.empty() || llvm::any_of(operands[1].reals(), isNegativeZero) ||
      llvm::any_of(operands[2].reals(), isNegativeZero))
    return {};
  const size_t width = bitWidth(all[1].elementType()) / 8;
  const Tensor::View condition(all[0]), whenTrue(all[1]), whenFalse(all[2]);
  return Tensor::build(all[1].elementType(), all[1].dims(), [&](llvm::MutableArrayRef<char> bytes) {
    for (auto [place, holds] : llvm::enumerate(condition.bytes()))
      llvm::copy((holds != 0 ? whenTrue : whenFalse).bytes().substr(place * width, width),
                 bytes.data() + place * width);
  });
}

template <typename Operation> Tensor eachInteger(const Tensor &tensor, ElementType to, Operation operation) {
  std::vector<int64_t> numbers = tensor.integers();
  std::ranges::transform(numbers, numbers.begin(), operation);
  return Tensor::ofIntegers(to, tensor.dims(), numbers);
}

Tensor converted(const Tensor &tensor, ElementType to) {
  if (!isCommonType(to))
    return {};
  if (tensor.elementType() != Float && to != Float)
    return eachInteger(tensor, to, [&](int64_t number) { return to == Bool && number != 0 ? 1 : number; });
  std::vector<double> numbers = tensor.reals();
  if (to == Bool)
    std::ranges::replace_if(numbers, [](double number) { return number != 0; }, 1);
  // Within this range nothing overflows, and no integer is rounded twice.
  constexpr double firstInexact = 0x1p53;
  const double limit = to == Int32 ? INT32_MAX : firstInexact;
  if (!llvm::all_of(numbers, [&](double number) { return std::abs(number) < limit; }))
    return {};
  return Tensor::ofReals(to, tensor.dims(), numbers);
}

/// What Range gives.
Tensor counted(ArrayRef<Tensor> operands) {
  auto isSmallScalar = [](const Tensor &each) {
    return each.rank() == 0 && std::abs(each.reals()[0]) < INT32_MAX / 2;
  };
  if (!llvm::all_of(operands, isSmallScalar))
    return {};
  const int64_t start = operands[0].integers()[0], limit = operands[1].integers()[0],
                step = operands[2].integers()[0];
  const int64_t count = step == 0 ? 0 : llvm::divideCeilSigned(limit - start, step);
  if (count < 1 || count > maxComputedElements)
    return {};
  const auto numbers = llvm::map_to_vector(llvm::seq(count), [&](int64_t index) { return start + index * step; });
  return Tensor::ofIntegers(operands[0].elementType(), count, numbers);
}

} // namespace

Tensor computedExactly(const Node &node, ArrayRef<Tensor> operands) {
  const StringRef op = standardOp(node);
  const Tensor &first = operands[0];
  const ElementType type = first.elementType();
  if (!llvm::all_of(operands, isCommon))
    return {};
  if (op == "Cast")
    return converted(first, static_cast<ElementType>(node.intAttribute("to", 0)));
  if (op == "CastLike")
    return converted(first, operands[1].elementType());
  if (op == "Where")
    return selected(operands);
  if (operands.size() == 2)
    return combined(node, operands);
  if (type == Float)
    return {};
  if (op == "Not")
    return eachInteger(first, type, std::logical_not());
  if (op == "Neg")
    return eachInteger(first, type, [](int64_t number) { return wrapping<std::minus<>>(0, number); });
  if (op == "Abs")
    return eachInteger(first, type,
                       [](int64_t number) { return std::max(number, wrapping<std::minus<>>(0, number)); });
  return op == "Range" ? counted(operands) : Tensor();
}

} // namespace onnxopt::direct
