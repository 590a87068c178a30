#include "Analysis/Rules.h"

namespace onnxopt {

Rule findRule(const Node &node) {
  static const RuleTable table = [] {
    RuleTable rules;
    addLayoutRules(rules);
    addIndexingRules(rules);
    addNetworkRules(rules);
    return rules;
  }();
  if (const Rule rule = table.lookup(standardOp(node)))
    return rule;
  if (hasTrait(node, Trait::Unary))
    return inferUnary;
  if (hasTrait(node, Trait::Broadcasting))
    return inferBroadcasting;
  return hasTrait(node, Trait::Reduction) ? inferReduction : nullptr;
}

void setShape(Inference &in, std::optional<ArrayRef<Dim>> shape) {
  const Type type = Type::tensor(in.type(0).elementType());
  in.setType(0, shape ? type.withShape(*shape) : type);
}

std::optional<Shape> listOf(const Inference &in, StringRef attribute, size_t operand) {
  if (!in.node().operand(operand))
    return llvm::to_vector_of<Dim, 4>(in.node().intsAttribute(attribute));
  if (const Shape *contents = in.contents(operand))
    return *contents;
  if (auto numbers = constantIntegers(in.node().operand(operand)))
    return llvm::to_vector_of<Dim, 4>(*numbers);
  const auto length = in.type(operand).numElements().constant();
  return length && *length <= Shapes::maxContents ? std::optional(Shape(*length)) : std::nullopt;
}

std::optional<Integers> constantListOf(const Inference &in, StringRef attribute, size_t operand) {
  const auto list = listOf(in, attribute, operand);
  return list ? constants(*list) : std::nullopt;
}

std::optional<int64_t> axisOf(Inference &in, int64_t fallback, StringRef attribute) {
  const int64_t written = in.node().intAttribute(attribute, fallback);
  auto axis = normalizeAxis(written, in.type(0).rank());
  if (!axis && in.type(0).hasRank())
    in.contradict(in.type(0).str() + " has no axis " + Twine(written));
  return axis;
}

Shape broadcastShapes(Inference &in, ArrayRef<Dim> a, ArrayRef<Dim> b) {
  if (a.size() < b.size())
    std::swap(a, b);
  Shape shape(a);
  for (auto [dim, other] : llvm::zip(llvm::reverse(shape), llvm::reverse(b))) {
    const bool neitherIsOne = (dim.lowerBound() > 1 || dim.is(0)) && (other.lowerBound() > 1 || other.is(0));
    dim = neitherIsOne ? in.requireEqual(dim, other) : broadcast(dim, other);
  }
  return shape;
}

std::optional<Shape> tabulate(ArrayRef<Dim> shape, function_ref<Dim(ArrayRef<int64_t>)> element) {
  const auto lengths = constants(shape);
  const auto count = lengths ? product(shape).constant() : std::nullopt;
  if (!lengths || !count || *count < 0 || *count > Shapes::maxContents)
    return std::nullopt;
  Shape contents;
  Integers index(shape.size(), 0);
  for (int64_t i = 0; i < *count; ++i) {
    contents.push_back(element(index));
    for (auto [position, length] : llvm::zip(llvm::reverse(index), llvm::reverse(*lengths))) {
      position = (position + 1) % length;
      if (position != 0)
        break;
    }
  }
  return contents;
}

Dim elementAt(const Inference &in, size_t operand, ArrayRef<int64_t> index) {
  const Shape *contents = in.contents(operand);
  const ArrayRef<Dim> shape = in.type(operand).shape();
  if (!contents || index.size() < shape.size())
    return {};
  int64_t offset = 0;
  for (auto [dim, position] : llvm::zip(shape, index.take_back(shape.size()))) {
    const int64_t length = dim.lowerBound();
    if (length != 1 && (position < 0 || position >= length))
      return {};
    offset = length == 1 ? offset : offset * length + position;
  }
  return (*contents)[offset];
}

void setShapeAndContents(Inference &in, ArrayRef<Dim> shape, function_ref<Dim(ArrayRef<int64_t>)> element) {
  setShape(in, shape);
  if (auto contents = in.contents(0) ? tabulate(shape, element) : std::nullopt)
    in.setContents(0, *contents);
}

Dim ceilDiv(const Dim &a, const Dim &b) { return floorDiv(a + b - 1, b); }

} // namespace onnxopt
