#include "onnxopt/Toolkit/Build.h"

#include "onnxopt/Pass/Select.h"

#include <llvm/ADT/STLExtras.h>

#include <cmath>

namespace onnxopt::builders {
namespace {

/// The axes of `longer`, all of length 1, without which it is `shorter`.
std::optional<Integers> extraUnitAxes(ArrayRef<Dim> longer, ArrayRef<Dim> shorter) {
  Integers axes;
  for (auto [axis, dim] : llvm::enumerate(longer)) {
    if (!shorter.empty() && provablyEqual(dim, shorter.front()))
      shorter = shorter.drop_front();
    else if (dim.is(1))
      axes.push_back(static_cast<int64_t>(axis));
    else
      return std::nullopt;
  }
  return shorter.empty() ? std::optional(axes) : std::nullopt;
}

/// A 0 in a target copies a dim of the operand, so it means something else for another operand.
bool targetFits(const Node &reshape, const Type &data, Rewriter &rewriter) {
  const Shape *target = rewriter.shapes().contentsOf(reshape.operand(1));
  if (reshape.intAttribute("allowzero", 0) != 0)
    return true;
  const Type &old = rewriter.typeOf(reshape.operand(0));
  return target && llvm::all_of(llvm::enumerate(*target), [&](const auto &entry) {
           const auto axis = static_cast<int64_t>(entry.index());
           const Dim &length = entry.value();
           return provablyDifferent(length, 0) || provablyEqual(data.dim(axis), old.dim(axis)) ||
                  (zeroImplies(length, data.dim(axis)) && zeroImplies(length, old.dim(axis)));
         });
}

/// Whether the numbers that `compute` gives lose little, on average, when they are stored like `tensor`.
bool roundsWell(const Tensor &tensor, function_ref<void(int64_t, llvm::MutableArrayRef<double>)> compute) {
  constexpr int64_t elementsAtOnce = 1 << 16;
  const double allowedShare = tensor.elementType() == ElementType::BFloat16 ? 0x1p-7 : 0x1p-10;
  double error = 0, total = 0;
  std::vector<double> exact;
  for (int64_t first = 0; first < tensor.numElements(); first += std::ssize(exact)) {
    exact.resize(std::min(elementsAtOnce, tensor.numElements() - first));
    compute(first, exact);
    const std::vector<double> rounded = Tensor::ofReals(tensor.elementType(), std::ssize(exact), exact).reals();
    for (auto [ideal, actual] : llvm::zip(exact, rounded)) {
      error += std::abs(actual - ideal);
      total += std::abs(ideal);
    }
  }
  return error <= total * allowedShare;
}

} // namespace

Value *scalar(Editor &editor, ElementType type, double number) {
  return editor.constant(Tensor::ofReals(type, {}, number));
}

Node &customNode(Editor &editor, StringRef qualifiedOpType, ArrayRef<Value *> operands,
                 ArrayRef<Attribute> attributes, size_t numResults) {
  const auto [domain, opType] = selectors::splitOperator(qualifiedOpType);
  ONNXOPT_REQUIRE(!domain.empty(), quote(qualifiedOpType) + " has no domain, so it is no custom operator");
  editor.importOpset(domain, 1);
  return editor.createNode(domain, opType, operands, attributes, numResults);
}

std::optional<Integers> constantTarget(const Type &from, ArrayRef<Dim> to) {
  Integers target;
  for (auto [axis, dim] : llvm::enumerate(to)) {
    if (dim.isConstant() && !dim.is(0))
      target.push_back(dim.lowerBound());
    else
      target.push_back(provablyEqual(dim, from.dim(static_cast<int64_t>(axis))) ? 0 : -1);
  }
  if (!llvm::is_contained(target, -1))
    return target;
  // -1 cannot be worked out if another dim is 0.
  const bool determined = llvm::all_of(llvm::zip(target, to), [](const auto &entry) {
    return std::get<0>(entry) == -1 || std::get<1>(entry).lowerBound() > 0;
  });
  return determined && llvm::count(target, -1) == 1 ? std::optional(target) : std::nullopt;
}

Value *buildReshape(Rewriter &rewriter, Value *data, ArrayRef<Dim> wanted, const Node *like) {
  const Shape shape(wanted);
  const Type type = rewriter.typeOf(data);
  if (type.hasRank()) {
    if (provablyEqual(type.shape(), shape))
      return data;
    if (const auto axes = extraUnitAxes(shape, type.shape()))
      return ops::Unsqueeze::build(rewriter, data, *axes);
    if (const auto axes = extraUnitAxes(type.shape(), shape))
      return ops::Squeeze::build(rewriter, data, *axes);
  }
  if (const auto target = constantTarget(type, shape))
    return rewriter.create("Reshape", {data, rewriter.int64s(*target)});
  if (shape.size() == 2 && opsetHas(rewriter.graph(), "Flatten", type.elementType()))
    for (int64_t axis = 1; axis < type.rank(); ++axis)
      if (provablyEqual(product(type.shape().take_front(axis)), shape[0]) &&
          provablyEqual(product(type.shape().drop_front(axis)), shape[1]))
        return rewriter.create("Flatten", data, Attribute::ofInt("axis", axis));
  if (like && isOp(*like, "Reshape") && targetFits(*like, type, rewriter))
    return withFirstOperand(*like, data, rewriter).result();
  return nullptr;
}

Value *buildGather(Rewriter &rewriter, Value *data, int64_t axis, ArrayRef<int64_t> indices) {
  constexpr int64_t minBlockElements = 8;
  const bool isNarrow = product(rewriter.typeOf(data).shape().drop_front(axis + 1)).upperBound() < minBlockElements;
  if (std::ssize(indices) > maxGatherIndices ||
      (isNarrow && rewriter.target().has(targets::Quirk::SlowNarrowGather)))
    return nullptr;
  return rewriter.create("Gather", {data, rewriter.int64s(indices)}, Attribute::ofInt("axis", axis));
}

Node &withFirstOperand(const Node &node, Value *operand, Rewriter &rewriter) {
  SmallVector<Value *> operands(node.operands());
  operands[0] = operand;
  return rewriter.recreate(node, operands);
}

bool targetRuns(StringRef opType, ElementType type, Rewriter &rewriter) {
  return rewriter.target().runs(rewriter.graph(), opType, type);
}

Tensor finiteTensor(ElementType type, ArrayRef<int64_t> dims, ArrayRef<double> values) {
  const Tensor tensor = Tensor::ofReals(type, dims, values);
  return llvm::all_of(tensor.reals(), [](double value) { return std::isfinite(value); }) ? tensor : Tensor();
}

Tensor scaledTensor(const Tensor &tensor, std::vector<double> factors, std::function<size_t(int64_t)> factorAt) {
  if (!isReal(tensor.elementType()) || !llvm::all_of(factors, [](double factor) { return std::isfinite(factor); }))
    return {};
  // All of a weight could underflow. Single channels with such a factor are common, and are dead anyway.
  constexpr double leastFactor = 0x1p-40;
  if (llvm::all_of(factors, [](double factor) { return factor != 0 && std::abs(factor) < leastFactor; }))
    return {};
  // A weight of 32 bits or more that does not grow cannot overflow, and need not be read.
  const bool isNarrow = bitWidth(tensor.elementType()) < 32;
  const bool isSafe = !isNarrow && llvm::all_of(factors, [](double factor) { return std::abs(factor) <= 1; });
  auto compute = [tensor, factors = std::move(factors),
                  factorAt = std::move(factorAt)](int64_t first, llvm::MutableArrayRef<double> values) {
    tensor.readReals(first, values);
    for (auto [offset, value] : llvm::enumerate(values))
      value *= factors[factors.size() == 1 ? 0 : factorAt(first + static_cast<int64_t>(offset))];
  };
  const Tensor scaled = Tensor::computed(tensor.elementType(), tensor.dims(), compute);
  return isSafe || roundsWell(tensor, compute) ? scaled : Tensor();
}

Tensor scaledTensor(const Tensor &tensor, double factor) { return scaledTensor(tensor, {factor}, nullptr); }

} // namespace onnxopt::builders
