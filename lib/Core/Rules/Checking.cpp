// Whether the conditions of a rule hold of a match. What the analyses cannot prove does not hold.
#include "Rules/Matcher.h"
#include "onnxopt/Analysis/Intervals.h"

#include <llvm/ADT/StringMap.h>

namespace onnxopt {
namespace {

/// Whether the node certainly does not repeat that operand, or certainly does.
std::optional<bool> broadcasts(const Node &node, const Value *operand, Shapes &shapes) {
  const ops::Row *row = ops::rowOf(node);
  if (!row)
    return std::nullopt;
  const Type own = shapes.typeOf(operand), result = shapes.typeOf(node.result());
  if (row->axes == ops::AxisRule::MatMul && own.rank() >= 2 && own.rank() == result.rank())
    return provablyEqual(own.shape().drop_back(2), result.shape().drop_back(2)) ? std::optional(false)
                                                                                : std::nullopt;
  const bool isBiasOfGemm = row->axes == ops::AxisRule::Gemm && operand == node.operand(2);
  if (!row->isElementwise() && row->axes != ops::AxisRule::MatMul && !isBiasOfGemm)
    return false;
  auto addsNothing = [&](const Value *other) { return !other || other == operand || shapes.rankOf(other) == 0; };
  if (sameShape(own, result) || (row->isElementwise() && llvm::all_of(node.operands(), addsNothing)))
    return false;
  const bool differs = own.hasRank() && result.hasRank() &&
                       (own.rank() != result.rank() || provablyDifferent(own.numElements(), result.numElements()));
  return differs ? std::optional(true) : std::nullopt;
}

class Checker {
public:
  Checker(const Match &match, Shapes &shapes) : match(match), shapes(shapes) {}

  /// The key of the part that fails; empty if none does.
  StringRef failedPart(const Condition &condition) {
    if (condition.value)
      return failedPartOfValue(condition, match.values.lookup(condition.value));
    if (condition.attribute.empty())
      return failedPartOfElements(condition, Tensor::int64s(match.nodes.front()->graph().opset()));
    const std::optional<Attribute> &attribute = match.attributes.at(condition.attribute);
    if (!attribute)
      return failedPartOfElements(condition, Tensor());
    if (!attribute->strings().empty())
      return failedPartOfWords(condition, attribute->strings());
    if (!attribute->tensors().empty())
      return failedPartOfElements(condition, attribute->tensors().front());
    if (attribute->floats().empty())
      return failedPartOfElements(condition, Tensor::int64s(attribute->ints()));
    const SmallVector<double> numbers(attribute->floats());
    return failedPartOfElements(condition, Tensor::ofReals(ElementType::Float, std::ssize(numbers), numbers));
  }

private:
  const Type &typeOf(const Value *written) const { return shapes.typeOf(match.values.lookup(written)); }

  bool hasShape(const Type &type, ArrayRef<Name> shape) {
    auto fits = [&](const auto &pair) {
      const auto &[name, dim] = pair;
      int64_t size = -1;
      if (name.text == "?" || !StringRef(name.text).getAsInteger(10, size))
        return size == -1 || dim.is(size);
      return provablyEqual(lengths.try_emplace(name.text, dim).first->second, dim);
    };
    return type.rank() == std::ssize(shape) && llvm::all_of(llvm::zip(shape, type.shape()), fits);
  }

  /// By any of the matched nodes.
  std::optional<bool> isBroadcast(const Value *value) const {
    std::optional<bool> byAny = false;
    for (const Node *node : match.nodes) {
      const auto byThis = llvm::is_contained(node->operands(), value) ? broadcasts(*node, value, shapes) : false;
      if (byThis.value_or(false))
        return true;
      if (!byThis)
        byAny.reset();
    }
    return byAny;
  }

  StringRef failedPartOfValue(const Condition &condition, const Value *value) {
    const Type type = shapes.typeOf(value);
    const bool hasType = type.isTensor() && type.elementType() != ElementType::Unknown;
    const auto listed = std::ranges::find(condition.types, nameOf(type.elementType()), &Name::text);
    if (!condition.types.empty() && (!hasType || listed == condition.types.end()))
      return "type";
    if (condition.sameTypeAs && (!hasType || type.elementType() != typeOf(condition.sameTypeAs).elementType()))
      return "same-type-as";
    if (condition.rank && type.rank() != *condition.rank)
      return "rank";
    if (condition.shape && !hasShape(type, *condition.shape))
      return "shape";
    if (condition.sameShapeAs && !sameShape(type, typeOf(condition.sameShapeAs)))
      return "same-shape-as";
    if (condition.isBroadcast && isBroadcast(value) != condition.isBroadcast)
      return "broadcast";
    if (condition.hasOneUse && *condition.hasOneUse != value->hasOneUse())
      return "one-use";
    const Tensor constant = constantOf(value);
    if (condition.isConstant && *condition.isConstant != static_cast<bool>(constant))
      return "constant";
    if (constant || !condition.ofEachElement || condition.elements || condition.lastAxisOf)
      return failedPartOfElements(condition, constant);
    const Interval interval = Intervals(shapes).of(value);
    return condition.ofEachElement->holdsBetween(interval.low, interval.high) ? ""
                                                                              : keyOf(*condition.ofEachElement);
  }

  static StringRef keyOf(const ElementTest &test) {
    const std::pair<bool, StringRef> parts[] = {
        {test.oneOf.has_value(), "one-of"},     {test.noneOf.has_value(), "not"},
        {test.above.has_value(), "above"},      {test.below.has_value(), "below"},
        {test.atLeast.has_value(), "at-least"}, {test.atMost.has_value(), "at-most"}};
    auto isSet = [](const auto &part) { return part.first; };
    return llvm::count_if(parts, isSet) == 1 ? llvm::find_if(parts, isSet)->second : "on its elements";
  }

  static StringRef failedPartOfWords(const Condition &condition, ArrayRef<std::string> words) {
    if (condition.elements && !std::ranges::equal(*condition.elements, words, {}, &Name::text))
      return "value";
    if (const auto &test = condition.ofEachElement)
      if (!llvm::all_of(words, [&](StringRef word) { return test->holdsOf(word); }))
        return keyOf(*test);
    return condition.lastAxisOf ? "last-axis-of" : "";
  }

  static bool holdsOfEach(const ElementTest &test, const Tensor &tensor) {
    constexpr int64_t elementsAtOnce = 1 << 14;
    std::vector<double> numbers;
    for (int64_t first = 0; first < tensor.numElements(); first += std::ssize(numbers)) {
      numbers.resize(std::min(elementsAtOnce, tensor.numElements() - first));
      tensor.readReals(first, numbers);
      if (!llvm::all_of(numbers, [&](double number) { return test.holdsOf(number); }))
        return false;
    }
    return true;
  }

  /// `tensor` is null where the elements are not known.
  StringRef failedPartOfElements(const Condition &condition, const Tensor &tensor) const {
    const bool hasNumbers = tensor && tensor.holdsNumbers();
    auto numberOf = [](const Name &name) { return numberIn(name).value_or(NAN); };
    if (condition.elements && !holdsNumbers(tensor, llvm::map_to_vector(*condition.elements, numberOf)))
      return "value";
    if (const auto &test = condition.ofEachElement; test && !(hasNumbers && holdsOfEach(*test, tensor)))
      return keyOf(*test);
    if (!condition.lastAxisOf)
      return "";
    const std::optional<double> axis = hasNumbers && tensor.numElements() == 1 ? tensor.splat() : std::nullopt;
    const int64_t rank = typeOf(condition.lastAxisOf).rank();
    return axis == -1 || (rank > 0 && axis == rank - 1) ? "" : "last-axis-of";
  }

  const Match &match;
  Shapes &shapes;
  llvm::StringMap<Dim> lengths;
};

} // namespace

Refusal checkConditions(ArrayRef<Condition> conditions, const Match &match, Shapes &shapes) {
  Checker checker(match, shapes);
  for (const Condition &condition : conditions)
    if (const StringRef part = checker.failedPart(condition); !part.empty())
      return Refusal(quote(condition.subject) + " does not meet the condition " +
                     (part.contains(' ') ? part.str() : quote(part)));
  return {};
}

} // namespace onnxopt
