#include "onnxopt/Analysis/Intervals.h"

#include <llvm/Support/Format.h>

#include <cfloat>

namespace onnxopt {
namespace {

using enum ElementType;

/// Of the values that one question may lead to.
constexpr int maxDepth = 128;
constexpr size_t maxValues = 4096;

Interval hull(const Interval &a, const Interval &b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high), a.isWhole && b.isWhole};
}

Interval spanning(ArrayRef<double> numbers, bool isWhole) {
  if (llvm::any_of(numbers, [](double number) { return std::isnan(number); }))
    return {};
  return {std::ranges::min(numbers), std::ranges::max(numbers), isWhole};
}

Interval productOf(const Interval &a, const Interval &b) {
  return spanning({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high}, a.isWhole && b.isWhole);
}

Interval sumOfUpTo(const Dim &count, const Interval &term) {
  return productOf({0, static_cast<double>(count.upperBound()), true}, term);
}

bool givesPositions(const Node &node, const Value *result) {
  const bool isFirst = result == node.result();
  return llvm::is_contained({"ArgMax", "ArgMin", "NonZero"}, node.opType()) ||
         (!isFirst && llvm::is_contained({"MaxPool", "TopK", "Unique"}, node.opType()));
}

/// Infinities and NaNs are left out, since every float type holds them.
Interval ofTensor(const Tensor &tensor) {
  constexpr int64_t elementsAtOnce = 1 << 16;
  Interval interval{INFINITY, -INFINITY, true};
  std::vector<double> numbers;
  for (int64_t first = 0; first < tensor.numElements(); first += std::ssize(numbers)) {
    numbers.resize(std::min(elementsAtOnce, tensor.numElements() - first));
    tensor.readReals(first, numbers);
    for (const double number : numbers) {
      interval.isWhole &= std::isfinite(number) && number == std::floor(number);
      if (std::isfinite(number))
        interval = hull(interval, {number, number, true});
    }
  }
  return interval.low <= interval.high ? interval : Interval{0, 0, interval.isWhole};
}

/// What holds whatever the operands are.
std::optional<Interval> boundsOfOperator(const ops::Row &row, ElementType type) {
  constexpr double fewUnits = 4;
  if (llvm::is_contained({"HardSigmoid", "Sigmoid", "Softmax"}, row.opType))
    return Interval{0, 1};
  if (llvm::is_contained({"Cos", "Erf", "Sin", "Softsign", "Tanh"}, row.opType))
    return Interval{-1, 1};
  if (row.range == ops::Range::Bounded)
    return Interval{-fewUnits, fewUnits};
  if (isReal(type) && (row.has(ops::Property::NonNegative) || row.opType == "Exp" || row.opType == "Softplus"))
    return Interval{0, Interval::of(type).high};
  return std::nullopt;
}

} // namespace

Interval Interval::of(ElementType type) {
  if (type == Bool)
    return {0, 1, true};
  if (type == Float16)
    return {-65504, 65504};
  if (type == Float || type == BFloat16)
    return {-FLT_MAX, FLT_MAX};
  if (!isInteger(type))
    return {};
  const double count = std::ldexp(1, static_cast<int>(bitWidth(type)));
  return isSignedInteger(type) ? Interval{-count / 2, count / 2 - 1, true} : Interval{0, count - 1, true};
}

bool Interval::fitsIn(ElementType type) const {
  const Interval all = of(type);
  return low >= all.low && high <= all.high && (isWhole || !all.isWhole);
}

Interval Intervals::of(const Value *value, int depth) {
  if (const auto found = known.find(value); found != known.end())
    return found->second;
  if (depth == 0)
    numKnownBefore = known.size();
  const ElementType type = shapes.elementTypeOf(value);
  Interval interval = Interval::of(type);
  const Shape *contents = shapes.contentsOf(value);
  const Node *node = depth < maxDepth && known.size() - numKnownBefore < maxValues ? producerOf(value) : nullptr;
  if (const Tensor tensor = constantOf(value); tensor && tensor.holdsNumbers()) {
    interval = ofTensor(tensor);
  } else if (contents && !contents->empty() &&
             llvm::all_of(*contents, [](const Dim &dim) { return dim.isKnown(); })) {
    interval = {INFINITY, -INFINITY, true};
    for (const Dim &dim : *contents)
      interval =
          hull(interval, {static_cast<double>(dim.lowerBound()), static_cast<double>(dim.upperBound()), true});
  } else if (node && type == Int64 && givesPositions(*node, value)) {
    const Type data = shapes.typeOf(node->operand(0));
    const ops::Row &row = *ops::rowOf(*node);
    const Dim count =
        row.kind == ops::Kind::Ranking ? data.dim(node->intAttribute("axis", row.defaultAxis)) : data.numElements();
    const bool spansAxes = isOp(*node, "MaxPool") || isOp(*node, "Unique");
    interval = {0, static_cast<double>(std::min(count.upperBound(), spansAxes ? INT64_MAX : Dim::maxLength)), true};
  } else if (const auto computed = node ? ofResult(*node, depth + 1) : std::nullopt) {
    Interval rounded = *computed;
    if (interval.isWhole)
      rounded = {std::trunc(rounded.low), std::trunc(rounded.high), true};
    // Past its type, a number wraps.
    if (rounded.fitsIn(type))
      interval = rounded;
    else if (isReal(type))
      interval.isWhole = rounded.isWhole;
  }
  return known[value] = interval;
}

/// The hull of the operands that are of the result's type and may end up in it.
Interval Intervals::ofData(const Node &node, int depth) {
  std::optional<Interval> all;
  for (auto [index, operand] : llvm::enumerate(node.operands()))
    if (operand && llvm::is_contained({ops::Role::Data, ops::Role::Parameter, ops::Role::State},
                                      ops::rowOf(node)->roleOf(index)))
      all = all ? hull(*all, of(operand, depth)) : of(operand, depth);
  return all.value_or(Interval());
}

std::optional<Interval> Intervals::ofArithmetic(const Node &node, int depth) {
  const StringRef op = node.opType();
  const Interval a = of(node.operand(0), depth), b = node.operand(1) ? of(node.operand(1), depth) : Interval();
  const bool areWhole = a.isWhole && b.isWhole;
  if (op == "Add")
    return spanning({a.low + b.low, a.high + b.high}, areWhole);
  if (op == "Sub")
    return spanning({a.low - b.high, a.high - b.low}, areWhole);
  if (op == "Mul")
    return productOf(a, b);
  if (op == "Div" && isInteger(shapes.elementTypeOf(node.result())))
    return Interval{-a.magnitude(), a.magnitude()};
  if (op == "Div" && (b.low > 0 || b.high < 0))
    return productOf(a, {1 / b.high, 1 / b.low});
  if (op == "Mod")
    return Interval{-b.magnitude(), b.magnitude()};
  if (op == "Neg")
    return Interval{-a.high, -a.low, a.isWhole};
  if (op == "Abs" || op == "Relu")
    return Interval{0, a.magnitude(), a.isWhole};
  if (op == "Sign")
    return Interval{-1, 1, true};
  if (op == "Floor" || op == "Ceil" || op == "Round")
    return Interval{std::floor(a.low), std::ceil(a.high), true};
  if (op == "Sqrt")
    return Interval{0, std::sqrt(a.magnitude())};
  if (op == "Range")
    return Interval{std::min(a.low, b.low), std::max(a.high, b.high),
                    a.isWhole && of(node.operand(2), depth).isWhole};
  if (op == "MatMul")
    return sumOfUpTo(shapes.typeOf(node.operand(0)).dim(-1), productOf(a, b));
  if (op == "ReduceSum" || op == "CumSum" ||
      (op == "ReduceMean" && isInteger(shapes.elementTypeOf(node.result())))) {
    const Type type = shapes.typeOf(node.operand(0));
    const auto view = ops::AlongAxes::match(const_cast<Node &>(node), type.rank());
    return sumOfUpTo(
        view ? product(llvm::map_to_vector(view->axes, [&](int64_t axis) { return type.dim(axis); })) : Dim(), a);
  }
  return std::nullopt;
}

std::optional<Interval> Intervals::ofResult(const Node &node, int depth) {
  const ops::Row &row = *ops::rowOf(node);
  const StringRef op = node.opType();
  if (op == "ConstantOfShape")
    return node.attribute("value") ? ofTensor(node.attribute("value")->tensors()[0]) : Interval{0, 0, true};
  if (!node.operand(0))
    return std::nullopt;
  if (op == "Shape")
    return Interval{0, Dim::maxLength, true};
  if (op == "Cast")
    return shapes.elementTypeOf(node.result()) == Bool ? Interval::of(Bool) : of(node.operand(0), depth);
  if (const auto clip = op == "Clip" ? ops::Clip::match(const_cast<Node &>(node)) : std::nullopt) {
    const Interval x = of(node.operand(0), depth);
    auto clipped = [&](double number) {
      return std::min(std::max(number, clip->low.value_or(number)), clip->high.value_or(INFINITY));
    };
    const double low = clipped(x.low), high = clipped(x.high);
    return Interval{low, high, x.isWhole && low == std::floor(low) && high == std::floor(high)};
  }
  if (op == "Min" || op == "Max") {
    Interval all = ofData(node, depth);
    for (const Value *operand : node.operands()) {
      const Interval each = of(operand, depth);
      all = op == "Min" ? Interval{all.low, std::min(all.high, each.high), all.isWhole}
                        : Interval{std::max(all.low, each.low), all.high, all.isWhole};
    }
    return all;
  }
  const bool scatters = op.starts_with("Scatter") && node.stringAttribute("reduction", "none") == "none";
  const bool picks = llvm::is_contained(
      {"Where", "Clip", "ReduceMax", "ReduceMin", "MaxPool", "GlobalMaxPool", "TopK", "OneHot"}, op);
  if (row.rearranges() || op == "Concat" || scatters || picks)
    return ofData(node, depth);
  if (row.kind == ops::Kind::Joining && !node.attribute("value"))
    return hull(ofData(node, depth), {0, 0, true});
  if (const auto computed = ofArithmetic(node, depth))
    return computed;
  if (op == "ReduceMean") {
    const Interval terms = of(node.operand(0), depth);
    return Interval{terms.low, terms.high};
  }
  return boundsOfOperator(row, shapes.elementTypeOf(node.result()));
}

void Intervals::print(const Model &model, llvm::raw_ostream &out) {
  model.walk([&](Graph &graph) {
    forEachValue(graph, [&](const Value &value) {
      const Interval interval = of(&value);
      out << value.name() << llvm::format(": %g to %g\n", interval.low, interval.high);
    });
  });
}

} // namespace onnxopt
