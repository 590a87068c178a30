#include "Runtime/Direct.h"

#include "IR/TensorData.h"
#include "Target/Profile.h"
#include "onnxopt/Ops/Specification.h"
#include "onnxopt/Ops/Views.h"

#include <llvm/ADT/DenseMap.h>

#include <cmath>

namespace onnxopt {
namespace {

using Compute = std::function<void(int64_t, llvm::MutableArrayRef<double>)>;

/// Stored at once, so that a chain of folds is not computed again for each link.
Tensor stored(ElementType type, ArrayRef<int64_t> dims, Compute compute) {
  const Tensor lazy = Tensor::computed(type, dims, std::move(compute));
  auto data = detail::makeTensorData(type, dims);
  const auto buffer =
      Buffer::build(data->size, [&](llvm::MutableArrayRef<char> bytes, function_ref<void()> release) {
        char *next = bytes.data();
        lazy.forEachChunk([&](StringRef chunk) {
          next = llvm::copy(chunk, next);
          release();
        });
      });
  data->storage = detail::storageIn(buffer, buffer->bytes());
  return Tensor(std::move(data));
}

/// Rounding to double and then to float gives what one rounding would, for these four and for the root.
template <typename Operation> Tensor arithmetic(const Tensor &a, const Tensor &b, Operation operation) {
  const bool isSecondLarger =
      b.numElements() > a.numElements() || (b.numElements() == a.numElements() && b.rank() > a.rank());
  const Tensor &larger = isSecondLarger ? b : a, &smaller = isSecondLarger ? a : b;
  if (b.elementType() != ElementType::Float)
    return {};
  if (a.dims() != b.dims() && (smaller.numElements() != 1 || smaller.rank() > larger.rank())) {
    const SmallVector<Tensor> both = direct::broadcastTogether({a, b});
    return both.empty() ? Tensor() : arithmetic(both[0], both[1], operation);
  }
  return stored(ElementType::Float, larger.dims(), [&](int64_t first, llvm::MutableArrayRef<double> values) {
    std::vector<double> others(smaller.numElements() == 1 ? 1 : values.size());
    larger.readReals(first, values);
    smaller.readReals(smaller.numElements() == 1 ? 0 : first, others);
    for (auto [index, value] : llvm::enumerate(values)) {
      const double other = others[others.size() == 1 ? 0 : index];
      value = isSecondLarger ? operation(other, value) : operation(value, other);
    }
  });
}

Tensor cast(const Tensor &tensor, ElementType to) {
  constexpr int64_t maxCheckedIntegers = 1024, firstInexact = int64_t(1) << 53;
  auto isExact = [](int64_t number) { return number > -firstInexact && number < firstInexact; };
  const bool isSmallInteger = isSignedInteger(tensor.elementType()) && tensor.numElements() <= maxCheckedIntegers &&
                              llvm::all_of(tensor.integers(), isExact);
  if (!isReal(to) || (!isReal(tensor.elementType()) && !(isSmallInteger && bitWidth(to) >= 32)))
    return {};
  return stored(to, tensor.dims(),
                [&](int64_t first, llvm::MutableArrayRef<double> values) { tensor.readReals(first, values); });
}

Tensor filled(const Node &node, const Tensor &shape) {
  const Attribute *value = node.attribute("value");
  const Tensor fill = value ? value->tensors()[0] : Tensor::ofReals(ElementType::Float, {}, 0.0);
  const auto number = fill.splat();
  if (!number || fill.numElements() != 1 || shape.elementType() != ElementType::Int64 || shape.rank() != 1 ||
      !detail::elementCount(shape.integers()))
    return {};
  return stored(fill.elementType(), shape.integers(),
                [&](int64_t, llvm::MutableArrayRef<double> values) { std::ranges::fill(values, *number); });
}

bool isValidOn(const Node &node, ArrayRef<Tensor> operands) {
  llvm::SmallDenseMap<const Value *, Type> types;
  for (auto [value, tensor] : llvm::zip(node.operands(), operands))
    types[value] = tensor.type();
  auto typeOf = [&, unknown = Type()](const Value *value) -> const Type & {
    const auto found = types.find(value);
    return found == types.end() ? unknown : found->second;
  };
  return !ops::checkSchema(node, typeOf);
}

bool runtimeHasKernel(const Node &node, ArrayRef<Tensor> operands) {
  return targets::onnxRuntimeHasKernel({"", node.opType(), node.graph().opset(),
                                        llvm::map_to_vector<4>(operands, std::mem_fn(&Tensor::elementType))});
}

Tensor inFloats(StringRef op, ArrayRef<Tensor> operands) {
  const Tensor &first = operands[0];
  if (op == "Sqrt")
    return arithmetic(first, first, [](double number, double) { return std::sqrt(number); });
  if (op == "Neg")
    return arithmetic(first, first, [](double number, double) { return -number; });
  if (op == "Abs")
    return arithmetic(first, first, [](double number, double) { return std::abs(number); });
  if (op == "Add")
    return arithmetic(first, operands[1], std::plus());
  if (op == "Sub")
    return arithmetic(first, operands[1], std::minus());
  if (op == "Mul")
    return arithmetic(first, operands[1], std::multiplies());
  if (op == "Div")
    return arithmetic(first, operands[1], std::divides());
  return {};
}

} // namespace

Tensor evaluateDirectly(Node &node, ArrayRef<Tensor> operands) {
  const StringRef op = standardOp(node);
  if (operands.empty() ||
      !llvm::all_of(operands, [](const Tensor &operand) { return operand && operand.isNumeric(); }))
    return {};
  const Tensor &first = operands[0];
  if (const auto transpose = ops::Transpose::match(node)) {
    const auto perm = transpose->perm(first.rank());
    return perm ? first.transposed(*perm) : Tensor();
  }
  if (op == "ConstantOfShape")
    return filled(node, first);
  Tensor result;
  if (const auto view = ops::Cast::match(node))
    result = cast(first, view->to);
  else if (op == "CastLike")
    result = cast(first, operands[1].elementType());
  else if (first.elementType() == ElementType::Float)
    result = inFloats(op, operands);
  if (result || op.empty() || !isValidOn(node, operands))
    return result;
  result = direct::moved(node, operands);
  if (!result && runtimeHasKernel(node, operands))
    result = direct::computedExactly(node, operands);
  return result;
}

} // namespace onnxopt
