// Elementwise operators and reductions, with their arithmetic on contents.
#include "Analysis/Rules.h"

namespace onnxopt {
namespace {

/// 1 if `yes`, 0 if `no`, else unknown.
Dim truth(bool yes, bool no) {
  if (yes)
    return 1;
  return no ? Dim(0) : Dim();
}
Dim atMost(const Dim &a, const Dim &b) { return truth(provablyAtMost(a, b), provablyAtMost(b + 1, a)); }

/// Integer Div rounds toward zero.
Dim divide(const Dim &a, const Dim &b) {
  if (b.upperBound() < 0)
    return 0 - divide(a, 0 - b);
  if (a.upperBound() <= 0)
    return 0 - floorDiv(0 - a, b);
  if (provablyAtMost(0, a))
    return floorDiv(a, b);
  return b.lowerBound() >= 0 ? exactDiv(a, b) : Dim();
}

Dim modulo(const Dim &a, const Dim &b, bool signOfDividend) {
  if (signOfDividend)
    return a - b * divide(a, b);
  return a - b * (b.upperBound() < 0 ? floorDiv(0 - a, 0 - b) : floorDiv(a, b));
}

Dim applyBinary(const Node &node, const Dim &a, const Dim &b) {
  using Apply = Dim (*)(const Dim &, const Dim &);
  static const llvm::StringMap<Apply> table = {
      {"Add", [](const Dim &x, const Dim &y) { return x + y; }},
      {"Sub", [](const Dim &x, const Dim &y) { return x - y; }},
      {"Mul", [](const Dim &x, const Dim &y) { return x * y; }},
      {"Div", divide},
      {"Min", minOf},
      {"Max", maxOf},
      {"Equal", [](const Dim &x, const Dim &y) { return truth(provablyEqual(x, y), provablyDifferent(x, y)); }},
      {"LessOrEqual", atMost},
      {"GreaterOrEqual", [](const Dim &x, const Dim &y) { return atMost(y, x); }},
      {"Less", [](const Dim &x, const Dim &y) { return 1 - atMost(y, x); }},
      {"Greater", [](const Dim &x, const Dim &y) { return 1 - atMost(x, y); }},
      {"And", [](const Dim &x, const Dim &y) { return truth(x.is(1) && y.is(1), x.is(0) || y.is(0)); }},
      {"Or", [](const Dim &x, const Dim &y) { return truth(x.is(1) || y.is(1), x.is(0) && y.is(0)); }},
  };
  if (node.opType() == "Mod")
    return modulo(a, b, node.intAttribute("fmod", 0) != 0);
  const Apply apply = table.lookup(node.opType());
  return apply ? apply(a, b) : Dim();
}

Dim applyUnary(StringRef op, ElementType to, const Dim &a) {
  if (op == "Cast")
    return to == ElementType::Bool ? truth(provablyDifferent(a, 0), a.is(0)) : a;
  if (op == "Neg")
    return 0 - a;
  if (op == "Not")
    return truth(a.is(0), a.is(1));
  if (op == "Abs")
    return maxOf(a, 0 - a);
  return op == "Relu" ? maxOf(a, 0) : Dim();
}

Dim applyAt(const Inference &in, ArrayRef<int64_t> index) {
  Dim result = elementAt(in, 0, index);
  if (in.node().opType() == "Where") {
    Dim yes = elementAt(in, 1, index), no = elementAt(in, 2, index);
    if (result.is(0))
      return no;
    return result.isConstant() || provablyEqual(yes, no) ? yes : Dim();
  }
  for (size_t i = 1; i < in.node().operands().size(); ++i)
    result = applyBinary(in.node(), result, elementAt(in, i, index));
  return result;
}

} // namespace

void inferUnary(Inference &in) {
  const Node &node = in.node();
  ElementType element = ops::has(node, ops::Property::Predicate) ? ElementType::Bool : in.type(0).elementType();
  if (const auto cast = ops::Cast::match(const_cast<Node &>(node)))
    element = cast->to;
  in.setType(0, in.type(0).withElementType(element));
  if (const Shape *contents = in.contents(0))
    in.setContents(0, llvm::map_to_vector(
                          *contents, [&](const Dim &dim) { return applyUnary(standardOp(node), element, dim); }));
}

void inferBroadcasting(Inference &in) {
  const Node &node = in.node();
  ElementType element = ops::has(node, ops::Property::Predicate) ? ElementType::Bool : ElementType::Unknown;
  Shape shape;
  bool ranked = true, anyContents = false;
  for (size_t i = 0; i < node.operands().size(); ++i) {
    // An exponent may have a type of its own.
    const bool givesType = !ops::hasRole(node, i, ops::Role::Condition) && (i == 0 || node.opType() != "Pow");
    if (element == ElementType::Unknown && givesType)
      element = in.type(i).elementType();
    ranked &= in.type(i).hasRank();
    anyContents |= in.contents(i) != nullptr;
    shape = broadcastShapes(in, shape, in.type(i).shape());
  }
  in.setType(0, ranked ? Type::tensor(element, shape) : Type::tensor(element));
  if (ranked && anyContents && !standardOp(node).empty())
    if (auto contents = tabulate(shape, [&](ArrayRef<int64_t> index) { return applyAt(in, index); }))
      in.setContents(0, *contents);
}

void inferReduction(Inference &in) {
  const Node &node = in.node();
  const Type &data = in.type(0);
  const bool keepDims = node.intAttribute("keepdims", 1) != 0;
  const auto written = constantListOf(in, "axes", 1);
  if (written && written->empty() && node.intAttribute("noop_with_empty_axes", 0) != 0)
    return in.setType(0, data);
  if (written && written->empty() && !keepDims)
    in.setType(0, Type::tensor(data.elementType(), {}));
  else
    setShape(in, keepDims && data.hasRank() ? std::optional(Shape(data.rank())) : std::nullopt);
  const auto axes = written && data.hasRank() ? normalizeAxes(*written, data.rank()) : std::nullopt;
  if (!axes)
    return;
  Shape shape;
  for (auto [axis, dim] : llvm::enumerate(data.shape()))
    if (!axes->empty() && !llvm::is_contained(*axes, static_cast<int64_t>(axis)))
      shape.push_back(dim);
    else if (keepDims)
      shape.push_back(1);
  setShape(in, shape);

  static const llvm::StringMap<Dim (*)(const Dim &, const Dim &)> combiners = {
      {"ReduceProd", operator* }, {"ReduceSum", operator+ }, {"ReduceMin", minOf}, {"ReduceMax", maxOf}};
  const auto combine = combiners.lookup(node.opType());
  const Shape *contents = in.contents(0);
  if (!combine || !contents || contents->empty() || !product(shape).is(1))
    return;
  Dim total = contents->front();
  for (const Dim &dim : llvm::drop_begin(*contents))
    total = combine(total, dim);
  in.setContents(0, total);
}

} // namespace onnxopt
