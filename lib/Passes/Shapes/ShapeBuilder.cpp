#include "Shapes/ShapeBuilder.h"

#include <llvm/ADT/Hashing.h>

namespace onnxopt {
namespace {

constexpr size_t maxTerms = 24;

/// DenseMap reserves the highest keys.
uint64_t keyOf(ArrayRef<Dim> elements) {
  const auto hashes = llvm::map_range(elements, [](const Dim &dim) { return dim.hash(); });
  return llvm::hash_combine_range(hashes.begin(), hashes.end()) >> 1;
}

bool isGone(const Value &value) { return value.producer() && value.producer()->isErased(); }

} // namespace

void ShapeBuilder::offerDims(Value &value) {
  if (!shapes.typeOf(&value).isTensor())
    return;
  for (const Dim &dim : shapes.typeOf(&value).shape()) {
    if (dim.isConstant() || sourceOf(dim))
      continue;
    sources[keyOf(dim)] = {dim, &value};
    if (terms.size() < maxTerms)
      terms.push_back(dim);
  }
}

void ShapeBuilder::offerContents(Value &value) {
  const Shape *contents = shapes.contentsOf(&value);
  if (!contents || findEqual(value))
    return;
  auto &known = holders[keyOf(*contents)];
  llvm::erase_if(known, [](Value *holder) { return isGone(*holder); });
  known.push_back(&value);
}

Value *ShapeBuilder::find(const Type &type, ArrayRef<Dim> elements) const {
  for (Value *holder : holders.lookup(keyOf(elements))) {
    const Shape *contents = isGone(*holder) ? nullptr : shapes.contentsOf(holder);
    if (contents && shapes.typeOf(holder).saysSameAs(type) && provablyEqual(*contents, elements))
      return holder;
  }
  return nullptr;
}

Value *ShapeBuilder::findEqual(const Value &value) const {
  const Shape *contents = shapes.contentsOf(&value);
  return contents ? find(shapes.typeOf(&value), *contents) : nullptr;
}

const ShapeBuilder::Source *ShapeBuilder::sourceOf(const Dim &dim) const {
  auto found = sources.find(keyOf(dim));
  return found != sources.end() && provablyEqual(found->second.dim, dim) && !isGone(*found->second.value)
             ? &found->second
             : nullptr;
}

/// The axes of `source` that hold the longest run from the start of `elements`.
Integers ShapeBuilder::axesIn(const Value &source, ArrayRef<Dim> elements) const {
  const Type &type = shapes.typeOf(&source);
  Integers axes;
  for (const Dim &dim : elements) {
    int64_t axis = axes.empty() ? 0 : axes.back() + 1;
    if (!provablyEqual(type.dim(axis), dim))
      axis = llvm::find_if(type.shape(), [&](const Dim &own) { return provablyEqual(own, dim); }) -
             type.shape().begin();
    if (axis >= type.rank())
      break;
    axes.push_back(axis);
  }
  return axes;
}

Value *ShapeBuilder::readOff(Value &source, ArrayRef<int64_t> axes, bool isScalar, Rewriter &rewriter) {
  const Type type = shapes.typeOf(&source);
  const bool isRun = !isScalar && llvm::equal(axes, llvm::seq(axes.front(), axes.front() + std::ssize(axes)));
  if (isRun && std::ssize(axes) < type.rank() && rewriter.opset() >= 15)
    return rewriter.create("Shape", &source,
                           {Attribute::ofInt("start", axes.front()), Attribute::ofInt("end", axes.back() + 1)});
  Value *whole = find(Type::tensor(ElementType::Int64, Dim(type.rank())), type.shape());
  if (!whole) {
    whole = rewriter.create("Shape", &source);
    offerContents(*whole);
  }
  if (isRun && std::ssize(axes) == type.rank())
    return whole;
  const Tensor indices = Tensor::int64s(axes);
  return rewriter.create("Gather", {whole, rewriter.constant(isScalar ? indices.reshaped({}) : indices)});
}

/// Finds `dim` as a product, sum, difference or quotient of a known dim and a number or another known dim.
Value *ShapeBuilder::compute(const Dim &dim, bool isScalar, Rewriter &rewriter) {
  auto isAtHand = [&](const Dim &operand) {
    return operand.isConstant() || (operand.isKnown() && sourceOf(operand));
  };
  for (const Dim &term : terms) {
    const Dim divisor = dim.upperBound() > 0 && term.upperBound() < INT64_MAX
                            ? Dim((term.upperBound() + 1) / dim.upperBound())
                            : Dim();
    const std::pair<const char *, Dim> ways[] = {
        {"Mul", exactDiv(dim, term)},
        {"Add", dim - term},
        {"Sub", term - dim},
        {"Div", divisor.lowerBound() > 1 && provablyEqual(floorDiv(term, divisor), dim) ? divisor : Dim()}};
    for (const auto &[op, operand] : ways)
      if (isAtHand(operand) && sourceOf(term)) {
        Value *left = build(term, isScalar, rewriter), *right = build(operand, isScalar, rewriter);
        return left && right ? rewriter.create(op, {left, right}) : nullptr;
      }
  }
  return nullptr;
}

Value *ShapeBuilder::make(ArrayRef<Dim> elements, bool isScalar, Rewriter &rewriter) {
  if (const auto numbers = constants(elements))
    return rewriter.constant(isScalar ? Tensor::int64s(*numbers).reshaped({}) : Tensor::int64s(*numbers));
  for (const Dim &dim : elements)
    if (const Source *source = dim.isConstant() ? nullptr : sourceOf(dim)) {
      const Integers axes = axesIn(*source->value, elements);
      if (axes.size() == elements.size())
        return readOff(*source->value, axes, isScalar, rewriter);
    }
  if (elements.size() == 1) {
    if (Value *other = find(
            isScalar ? Type::tensor(ElementType::Int64, Dim(1)) : Type::tensor(ElementType::Int64, {}), elements))
      return isScalar ? ops::Squeeze::build(rewriter, other, 0) : ops::Unsqueeze::build(rewriter, other, 0);
    return compute(elements[0], isScalar, rewriter);
  }
  SmallVector<Value *> pieces;
  while (!elements.empty()) {
    // Single dims are shared more widely than runs, unless a run is there already.
    size_t length = elements.take_while([](const Dim &dim) { return dim.isConstant(); }).size();
    for (size_t run = elements.size(); length == 0; --run)
      if (run == 1 ||
          find(Type::tensor(ElementType::Int64, Dim(static_cast<int64_t>(run))), elements.take_front(run)))
        length = run;
    pieces.push_back(build(elements.take_front(length), false, rewriter));
    elements = elements.drop_front(length);
  }
  return llvm::is_contained(pieces, nullptr) ? nullptr
                                             : rewriter.create("Concat", pieces, Attribute::ofInt("axis", 0));
}

Value *ShapeBuilder::build(ArrayRef<Dim> elements, bool isScalar, Rewriter &rewriter) {
  if (!llvm::all_of(elements, [](const Dim &dim) { return dim.isKnown(); }))
    return nullptr;
  if (Value *known =
          find(Type::tensor(ElementType::Int64, Shape(isScalar ? 0 : 1, std::ssize(elements))), elements))
    return known;
  Value *value = make(elements, isScalar, rewriter);
  if (value && !constants(elements))
    offerContents(*value);
  return value;
}

} // namespace onnxopt
