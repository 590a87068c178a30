#include "onnxopt/Ops/Specification.h"
#include "onnxopt/Toolkit/Build.h"

namespace onnxopt::builders {

void require(bool holds, const Twine &reason, Refusal::Cause cause) {
  if (!holds)
    throw Declined{reason.str().empty() ? Refusal() : Refusal(cause, reason)};
}

void decline(const Twine &reason) { throw Declined{reason.str().empty() ? Refusal() : Refusal(reason)}; }

void requireStatic(bool holds, const Twine &reason) { require(holds, reason, Refusal::Cause::Dynamic); }

Term Length::asVector(Rewriter &rewriter) const {
  return dim.isConstant() ? Term(rewriter, rewriter.int64s(dim.lowerBound())) : compute();
}

Term Length::asScalar(Rewriter &rewriter) const {
  if (!dim.isConstant())
    return compute().squeeze(0);
  return {rewriter, rewriter.constant(Tensor::ofIntegers(ElementType::Int64, {}, dim.lowerBound()))};
}

Length combine(StringRef opType, const Length &a, const Length &b, const Dim &result) {
  if (a.dim.isConstant() && b.dim.isConstant())
    return required(result.constant(), "a length is out of range");
  for (const Length *same : {&a, &b})
    if (provablyEqual(result, same->dim))
      return *same;
  return {result, [opType, a, b] {
            if (a.dim.isConstant()) {
              const Term right = b.compute();
              return op(opType, {a.asVector(right.rewriter()), right});
            }
            const Term left = a.compute();
            return op(opType, {left, b.asVector(left.rewriter())});
          }};
}

Length operator+(const Length &a, const Length &b) { return combine("Add", a, b, a.dim + b.dim); }
Length operator-(const Length &a, const Length &b) { return combine("Sub", a, b, a.dim - b.dim); }
Length operator*(const Length &a, const Length &b) { return combine("Mul", a, b, a.dim * b.dim); }

Length productOf(ArrayRef<Length> lengths) {
  Length total = 1;
  for (const Length &length : lengths)
    total = total * length;
  return total;
}

Rewriter &Term::rewriter() const {
  require(held, "an operand is missing");
  return *editor;
}

ElementType Term::element() const {
  const Type known = type();
  require(known.isTensor() && known.elementType() != ElementType::Unknown, "an element type is unknown");
  return known.elementType();
}

int64_t Term::rank() const {
  requireStatic(type().hasRank(), "a rank is unknown");
  return type().rank();
}

int64_t Term::axis(int64_t written) const {
  return required(normalizeAxis(written, rank()), "an axis is out of range");
}

Length Term::length(int64_t written) const {
  const int64_t index = axis(written);
  return {type().dim(index), [*this, index] { return op("Shape", *this).gather(0, index); }};
}

Lengths Term::lengths() const {
  return llvm::map_to_vector<4>(allAxes(rank()), [&](int64_t each) { return length(each); });
}

int64_t Term::staticLength(int64_t written) const { return requiredStatic(length(written).dim.constant()); }

Integers Term::staticShape() const { return requiredStatic(type().staticShape()); }

Integers Term::integers(const Twine &what) const {
  if (const Tensor constant = tensor(); constant && constant.isNumeric() && !isReal(constant.elementType()))
    return llvm::to_vector(constant.integers());
  const Shape *contents = rewriter().shapes().contentsOf(held);
  return requiredStatic(contents ? constants(*contents) : std::nullopt, what + " must be constant");
}

Term Term::number(double value) const { return numbers({}, value); }

Term Term::numbers(ArrayRef<int64_t> dims, ArrayRef<double> values) const {
  const ElementType kind = element();
  require(isReal(kind) || isInteger(kind) || kind == ElementType::Bool, "it works on " + nameOf(kind));
  require(product(llvm::to_vector_of<Dim>(dims)).is(std::ssize(values)), "an attribute has the wrong length");
  return {*editor, editor->constant(Tensor::ofReals(kind, dims, values))};
}

Term Term::cast(ElementType to) const {
  return type().elementType() == to ? *this : Term(*editor, ops::Cast::build(*editor, held, to));
}

Term Term::widened() const {
  return isReal(element()) && element() != ElementType::Double ? cast(ElementType::Float) : *this;
}

Term Term::transpose(ArrayRef<int64_t> perm) const {
  require(rank() == std::ssize(perm), "an operand has the wrong rank");
  return matchers::isIdentity(perm) ? *this : Term(*editor, ops::Transpose::build(*editor, held, perm));
}

Term Term::moveAxis(int64_t from, int64_t to) const {
  Integers perm = allAxes(rank());
  perm.erase(perm.begin() + axis(from));
  perm.insert(perm.begin() + axis(to), axis(from));
  return transpose(perm);
}

Term Term::unsqueeze(ArrayRef<int64_t> axes) const {
  if (axes.empty())
    return *this;
  const Integers normal = required(normalizeAxes(axes, rank() + std::ssize(axes)), "an axis is out of range");
  return {*editor, ops::Unsqueeze::build(*editor, held, normal)};
}

Term Term::squeeze(ArrayRef<int64_t> axes) const {
  if (axes.empty())
    return *this;
  const Integers normal = required(normalizeAxes(axes, rank()), "an axis is out of range");
  return {*editor, ops::Squeeze::build(*editor, held, normal)};
}

Term Term::withTrailingAxes(int64_t wanted) const {
  return wanted <= rank() ? *this : unsqueeze(llvm::to_vector(llvm::seq(rank(), wanted)));
}

Term Term::reshape(ArrayRef<Length> lengths) const {
  const Shape dims = llvm::map_to_vector<4>(lengths, [](const Length &length) { return length.dim; });
  const Type from = type();
  if (from.hasRank() && provablyEqual(from.shape(), dims))
    return *this;
  if (const auto target = builders::constantTarget(from, dims))
    return op("Reshape", {*this, {*editor, editor->int64s(*target)}});
  constexpr int64_t opsetOfAllowZero = 14;
  SmallVector<Attribute> attributes;
  if (editor->opset() >= opsetOfAllowZero)
    attributes.push_back(Attribute::ofInt("allowzero", 1));
  return op("Reshape", {*this, vectorOf(*editor, lengths)}, attributes);
}

Term Term::flat() const { return reshape(productOf(lengths())); }

Term Term::flattenedAt(int64_t axis) const {
  if (!type().hasRank()) {
    auto lengthOf = [shape = op("Shape", *this)](int64_t start, int64_t end) {
      return Length(Dim(), [=] { return op("ReduceProd", shape.slice(0, start, end)); });
    };
    return reshape({axis == 0 ? Length(1) : lengthOf(0, axis), lengthOf(axis, INT32_MAX)});
  }
  axis += axis < 0 ? rank() : 0;
  require(axis >= 0 && axis <= rank(), "an axis is out of range");
  const Lengths all = lengths();
  return reshape({productOf(ArrayRef(all).take_front(axis)), productOf(ArrayRef(all).drop_front(axis))});
}

Term Term::expand(ArrayRef<Length> lengths) const {
  const Shape dims = llvm::map_to_vector<4>(lengths, [](const Length &length) { return length.dim; });
  if (type().hasRank() && provablyEqual(type().shape(), dims))
    return *this;
  return op("Expand", {*this, vectorOf(*editor, lengths)});
}

Term Term::slice(int64_t written, int64_t start, int64_t end, int64_t step) const {
  const int64_t index = axis(written);
  if (start == 0 && step == 1 && (end == INT32_MAX || type().dim(index).is(end)))
    return *this;
  constexpr int64_t opsetOfSteps = 10;
  require(step == 1 || editor->opset() >= opsetOfSteps, "a Slice with steps needs opset 10");
  return {*editor, ops::Slice::build(*editor, held, {{index, start, end, step}})};
}

Term Term::part(int64_t written, int64_t index, int64_t count) const {
  const int64_t total = staticLength(written);
  require(count > 0 && total % count == 0, "an axis cannot be cut into equal parts");
  return slice(written, index * total / count, (index + 1) * total / count);
}

Term Term::reversed(int64_t written) const {
  constexpr int64_t maxListed = 4096;
  if (const Dim count = length(written).dim; count.isConstant() && count.lowerBound() <= maxListed)
    return gather(written, llvm::to_vector(llvm::reverse(allAxes(count.lowerBound()))));
  return slice(written, -1, -INT32_MAX, -1);
}

Term Term::gather(int64_t written, const Term &indices) const {
  return op("Gather", {*this, indices}, Attribute::ofInt("axis", written == 0 ? 0 : axis(written)));
}

Term Term::gather(int64_t written, ArrayRef<int64_t> indices) const {
  return gather(written, Term(rewriter(), rewriter().int64s(indices)));
}

Term Term::pick(int64_t written, int64_t index) const {
  return gather(written, Length(index).asScalar(rewriter()));
}

Term Term::pad(ArrayRef<int64_t> amounts, double fill) const {
  if (llvm::all_of(amounts, [](int64_t amount) { return amount == 0; }))
    return *this;
  constexpr int64_t opsetOfOperands = 11;
  if (rewriter().opset() < opsetOfOperands)
    return op("Pad", *this,
              {Attribute::ofInts("pads", amounts), Attribute::ofFloat("value", static_cast<float>(fill))});
  return op("Pad", {*this, {*editor, editor->int64s(amounts)}, fill == 0 ? Term() : number(fill)});
}

Term Term::reduce(StringRef opType, ArrayRef<int64_t> axes, bool keepDims) const {
  if (axes.empty())
    return *this;
  const Integers normal =
      type().hasRank() ? required(normalizeAxes(axes, rank()), "an axis is out of range") : Integers(axes);
  return {*editor, ops::Reduce::build(*editor, opType, held, normal, keepDims)};
}

Term Term::clip(std::optional<double> low, std::optional<double> high) const {
  return {rewriter(), ops::Clip::build(rewriter(), held, element(), low, high)};
}

SmallVector<Value *> valuesOf(ArrayRef<Term> terms) {
  return llvm::map_to_vector(terms, [](const Term &term) { return term.value(); });
}

Term op(StringRef opType, ArrayRef<Term> operands, ArrayRef<Attribute> attributes) {
  require(!operands.empty(), "an operand is missing");
  Rewriter &rewriter = operands[0].rewriter();
  if (opType.contains('.'))
    return {rewriter, customNode(rewriter, opType, valuesOf(operands), attributes).result()};
  require(opsetDefines(rewriter.opset(), opType), "opset " + Twine(rewriter.opset()) + " lacks " + opType);
  return {rewriter, rewriter.create(opType, valuesOf(operands), attributes)};
}

Term concat(ArrayRef<Term> parts, int64_t axis) {
  require(!parts.empty(), "there is nothing to join");
  return parts.size() == 1 ? parts[0]
                           : op("Concat", parts, Attribute::ofInt("axis", axis < 0 ? parts[0].axis(axis) : axis));
}

Term stack(ArrayRef<Term> parts, int64_t axis) {
  return concat(llvm::map_to_vector(parts, [&](const Term &part) { return part.unsqueeze(axis); }), axis);
}

Term where(const Term &condition, const Term &yes, const Term &no) { return op("Where", {condition, yes, no}); }

Lengths gatheredLengths(const Term &data, int64_t axis, const Term &indices) {
  const Lengths picked = indices.lengths();
  Lengths lengths = data.lengths();
  lengths.insert(lengths.erase(lengths.begin() + axis), picked.begin(), picked.end());
  return lengths;
}

Term vectorOf(Rewriter &rewriter, ArrayRef<Length> lengths) {
  const Shape dims = llvm::map_to_vector<4>(lengths, [](const Length &length) { return length.dim; });
  if (const auto numbers = constants(dims))
    return {rewriter, rewriter.int64s(*numbers)};
  return concat(llvm::map_to_vector(lengths, [&](const Length &length) { return length.asVector(rewriter); }), 0);
}

Term positions(Rewriter &rewriter, const Length &count) {
  constexpr int64_t maxListed = 1 << 20;
  if (count.dim.isConstant() && count.dim.lowerBound() <= maxListed)
    return {rewriter, rewriter.int64s(allAxes(count.dim.lowerBound()))};
  return op("Range", {Length(0).asScalar(rewriter), count.asScalar(rewriter), Length(1).asScalar(rewriter)});
}

} // namespace onnxopt::builders
