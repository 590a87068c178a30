#include "Analysis/Rules.h"

#include "Ops/Schema.h"

namespace onnxopt {
namespace {

RuleTable tableOf(std::initializer_list<void (*)(RuleTable &)> parts) {
  RuleTable table;
  for (auto add : parts)
    add(table);
  return table;
}

void inferCrop(Inference &in) { setShape(in, Shape{in.type(0).dim(0), in.type(0).dim(1), Dim(), Dim()}); }

Rule ruleByName(const Node &node) {
  if (node.domain().empty()) {
    static const RuleTable table =
        tableOf({addLayoutRules, addIndexingRules, addNetworkRules, addResamplingRules, addGeneratorRules});
    if (node.opType() == "Crop")
      return inferCrop;
    return table.lookup(standardOp(node));
  }
  static const RuleTable classical = tableOf({addClassicalRules}), contrib = tableOf({addContribRules});
  if (node.domain() == "ai.onnx.ml")
    return classical.lookup(node.opType());
  return node.domain() == "com.microsoft" ? contrib.lookup(node.opType()) : nullptr;
}

void inferRanking(Inference &in, const ops::Row &row) {
  const auto axis = axisOf(in, row.defaultAxis);
  if (!axis)
    return in.setType(0, Type::tensor(ElementType::Int64));
  Shape shape(in.type(0).shape());
  if (in.node().intAttribute("keepdims", 1) != 0)
    shape[*axis] = 1;
  else
    shape.erase(shape.begin() + *axis);
  in.setType(0, Type::tensor(ElementType::Int64, shape));
}

/// The second operand is meant to fit into the first, but runtimes also let it stretch an axis of length 1.
void inferGating(Inference &in) {
  const Type &data = in.type(0), &gate = in.type(1);
  bool stretches = data.hasRank() && gate.rank() > data.rank();
  for (int64_t axis = -1; axis >= -std::min(data.rank(), gate.rank()); --axis)
    stretches |= data.dim(axis).is(1) && gate.dim(axis).lowerBound() > 1;
  in.setType(0, stretches && !standardOp(in.node()).empty() ? data.withoutShape() : data);
}

void inferByRow(Inference &in, const ops::Row &row) {
  using ops::Kind;
  const bool isStandard = !standardOp(in.node()).empty();
  if (row.kind == Kind::Unary)
    inferUnary(in);
  else if (row.kind == Kind::Broadcasting)
    inferBroadcasting(in);
  else if (row.kind == Kind::Gating)
    inferGating(in);
  else if (row.has(ops::Property::KeepsType))
    in.setType(0, in.type(0));
  else if (isStandard && row.kind == Kind::Reduction)
    inferReduction(in);
  else if (isStandard && row.kind == Kind::Ranking)
    inferRanking(in, row);
  else if (row.axes == ops::AxisRule::MatMul && !isStandard && &row != ops::findVendorRow(row.domain, row.opType))
    inferMatMul(in, 0, row.operandWith(ops::Role::Weight).value_or(1), in.type(0).elementType());
  else if (row.kind == Kind::Normalization)
    inferSameShape(in);
}

} // namespace

void applyRule(Inference &in) {
  const Node &node = in.node();
  // A rule that comes with a row checks the node by itself.
  if (const ops::Row *custom = customRowOf(node); custom && custom->inferShapes)
    return custom->inferShapes(in);
  const ops::Row *row = ops::rowOf(node);
  if (!row)
    return;
  const bool isBuiltIn = fitsSchema(node) || row == ops::findVendorRow(node.domain(), node.opType());
  if (const Rule rule = isBuiltIn ? ruleByName(node) : nullptr)
    rule(in);
  else
    inferByRow(in, *row);
}

bool readsConstants(const Node &node) { return node.opType() == "Resize" || node.opType() == "Upsample"; }

void inferSameShape(Inference &in) { in.setType(0, in.type(0).withElementType(ElementType::Unknown)); }

Dim scalarOf(const Inference &in, size_t operand) {
  const Shape *contents = in.contents(operand);
  return contents && contents->size() == 1 ? contents->front() : Dim();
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
