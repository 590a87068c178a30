#include "Shapes/Batched.h"

namespace onnxopt {

Type Batched::typeOf(const Value *value) const {
  auto found = known.find(value);
  return found == known.end() ? rewriter.typeOf(value) : found->second.first;
}

std::optional<int64_t> Batched::axisOf(const Value *value) const { return known.lookup(value).second; }

Value *Batched::note(Value *value, const Type &oldType, std::optional<int64_t> axis) {
  known[value] = {oldType, axis};
  return value;
}

Batched::Length Batched::combined(StringRef op, Length a, Length b) {
  if (!a.computed && !b.computed)
    return {op == "Mul" ? a.number * b.number : a.number / std::max<int64_t>(b.number, 1)};
  if (b.number == 1)
    return a;
  if (op == "Mul" && a.number == 1)
    return b;
  return {0, rewriter.create(op, {vectorOf(a), vectorOf(b)})};
}

Batched::Length Batched::scaled(Length old) { return combined("Mul", combined("Div", old, {oldSize}), size); }

Batched::Lengths Batched::oldLengths(Value *value) {
  Lengths lengths;
  const Type type = typeOf(value);
  for (int64_t axis : allAxes(type.rank())) {
    Length &length = lengths.emplace_back(Length{type.dim(axis).constant().value_or(0)});
    if (type.dim(axis).isConstant())
      continue;
    length.computed = rewriter.create("Gather", {rewriter.create("Shape", value), rewriter.int64s(axis)});
    if (axisOf(value) == axis)
      length = combined("Mul", combined("Div", length, size), {oldSize});
  }
  return lengths;
}

Value *Batched::vectorOf(ArrayRef<Length> lengths) {
  SmallVector<Value *> pieces;
  while (!lengths.empty()) {
    const auto numbers = lengths.take_while([](Length length) { return !length.computed; });
    pieces.push_back(numbers.empty() ? lengths[0].computed
                                     : rewriter.int64s(llvm::map_to_vector(numbers, std::mem_fn(&Length::number))));
    lengths = lengths.drop_front(std::max<size_t>(numbers.size(), 1));
  }
  if (pieces.size() <= 1)
    return pieces.empty() ? rewriter.int64s({}) : pieces[0];
  return rewriter.create("Concat", pieces, Attribute::ofInt("axis", 0));
}

Value *Batched::onesWith(int64_t count, int64_t index, Length length) {
  Lengths lengths(count, {1});
  lengths[index] = length;
  return vectorOf(lengths);
}

Value *Batched::scaledAt(Value *vector, int64_t count, int64_t index) {
  if (const auto numbers = constantIntegers(vector)) {
    Lengths lengths = llvm::map_to_vector(*numbers, [](int64_t number) { return Length{number}; });
    lengths[index] = scaled(lengths[index]);
    return vectorOf(lengths);
  }
  if (oldSize != 1)
    vector = rewriter.create("Div", {vector, onesWith(count, index, {oldSize})});
  return rewriter.create("Mul", {vector, onesWith(count, index, size)});
}

Value *Batched::reshape(Value *value, Lengths lengths) {
  auto isOpen = [](Length length) { return length.number == 0; };
  if (llvm::count_if(lengths, isOpen) == 1)
    *llvm::find_if(lengths, isOpen) = {-1};
  return rewriter.create("Reshape", {value, vectorOf(lengths)});
}

Value *Batched::moved(Value *value, int64_t axis) {
  ONNXOPT_ASSERT(axis >= 0 && axis < typeOf(value).rank());
  const int64_t from = axisOf(value).value_or(axis);
  if (from == axis)
    return value;
  ONNXOPT_ASSERT(oldSize == 1);
  const Type type = typeOf(value);
  Lengths lengths = oldLengths(value);
  if (!product(type.shape().slice(std::min(from, axis), std::abs(from - axis))).is(1)) {
    Lengths apart = lengths;
    apart.insert(apart.begin() + from, size);
    Integers perm = allAxes(type.rank() + 1);
    perm.erase(perm.begin() + from);
    perm.insert(perm.begin() + axis, from);
    value = ops::Transpose::build(rewriter, reshape(value, apart), perm);
  }
  lengths[axis] = scaled(lengths[axis]);
  return note(reshape(value, lengths), type, axis);
}

bool Batched::hasAlikeSamples(const Value *value, int64_t axis) const {
  const Type type = typeOf(value);
  if (!exactDiv(type.dim(axis), oldSize).isConstant())
    return false;
  if (const Node *expand = producerOf(value, "Expand")) {
    const Type source = typeOf(expand->operand(0));
    return source.hasRank() && (type.rank() - axis > source.rank() || source.dim(axis - type.rank()).is(1));
  }
  const Tensor tensor = constantOf(value);
  if (!tensor || !tensor.isNumeric() || tensor.numElements() == 0)
    return producerOf(value, "ConstantOfShape") != nullptr;
  const Tensor::View view(tensor);
  const size_t whole = tensor.byteSize() / product(type.shape().take_front(axis)).lowerBound(),
               one = whole / oldSize;
  for (StringRef rest = view.bytes(); !rest.empty(); rest = rest.drop_front(whole))
    if (rest.slice(one, whole) != rest.take_front(whole - one))
      return false;
  return true;
}

Value *Batched::repeated(Value *value, int64_t axis) {
  const Type type = typeOf(value);
  const Dim length = exactDiv(type.dim(axis), oldSize);
  if (oldSize != 1 && !hasAlikeSamples(value, axis))
    return nullptr;
  if (oldSize != 1)
    value = ops::Slice::build(rewriter, value, {{axis, 0, length.lowerBound(), 1}});
  const StringRef op = length.is(1) && rewriter.opset() >= 8 ? "Expand" : "Tile";
  return note(rewriter.create(op, {value, onesWith(type.rank(), axis, size)}), type, axis);
}

} // namespace onnxopt
