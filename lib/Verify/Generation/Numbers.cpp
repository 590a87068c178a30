#include "Verify/Generation/Numbers.h"

#include "onnxopt/Analysis/Intervals.h"

namespace onnxopt::verify {
namespace {

using enum ElementType;

double hugeIn(ElementType type) {
  // ONNX Runtime compares int64 wrongly past this, and sums it as doubles.
  constexpr double largestInteger = INT32_MAX;
  if (!isReal(type))
    return std::min(Interval::of(type).high, largestInteger);
  if (type == Double)
    return 1e200;
  return type == Float16 ? 3e4 : 1e30;
}

double special(ElementType type, ArrayRef<double> named, Random &random) {
  if (named.empty() || random.oneIn(3))
    return random.sign() * random.among({0.0, 0.0, 1.0, 1.0, 2.0, 3.0, 0.5, 1.5, 2.5, 7.0});
  const double number = random.among(named) * (random.oneIn(4) ? -1 : 1);
  if (random.oneIn(2))
    return number;
  if (random.oneIn(3))
    return number * random.among({0.5, 2.0, 3.0});
  return number + random.sign() * (isReal(type) ? random.among({1.0, 0.5, 0.01 * std::abs(number)}) : 1);
}

double drawNumber(ElementType type, Numbers kind, ArrayRef<double> named, Random &random) {
  const double reach = isReal(type) ? 4 : 9;
  const double sign = Interval::of(type).low < 0 ? random.sign() : 1;
  const double ordinary = sign * random.real(0, reach);
  switch (kind) {
  case Numbers::Ordinary:
    return ordinary;
  case Numbers::Positive:
    return random.real(isReal(type) ? 0.01 : 1, random.oneIn(2) ? 1 : reach);
  case Numbers::Special:
    return special(type, named, random);
  case Numbers::Neighbours:
  case Numbers::Ties:
    return random.among({0.0, 1.0, 2.0}) * (random.oneIn(3) ? sign : 1);
  case Numbers::Wide:
    return sign * std::pow(10, random.real(-2, type == Float16 ? 1.3 : 2.4));
  case Numbers::Offset:
    return (type == Float16 ? 30 : 1000) + ordinary;
  case Numbers::Huge:
    if (random.oneIn(4))
      return ordinary;
    return sign * (random.oneIn(2) ? hugeIn(type) : std::pow(hugeIn(type), random.real(0.1, 1)));
  case Numbers::Tiny:
    return sign * std::pow(type == Float16 ? 1e4 : hugeIn(type), -random.real(0.1, 1));
  case Numbers::NotFinite:
    return isReal(type) && random.oneIn(2) ? random.among({INFINITY, -INFINITY, NAN}) : ordinary;
  }
  return ordinary;
}

bool hasExtremeConstant(const Instance &instance) {
  return llvm::any_of(instance.leaves, [](const Leaf &leaf) {
    return leaf.isConstant && llvm::any_of(numbersOf(leaf.tensor), [&](double number) {
             return isExtreme(number, leaf.tensor.elementType());
           });
  });
}

/// Adds 2 to the power `bits` to most elements.
Tensor pastPowerOfTwo(const Tensor &tensor, int bits, Random &random) {
  std::vector<int64_t> integers = tensor.integers();
  for (int64_t &integer : integers)
    integer += random.oneIn(4) ? 0 : int64_t{1} << bits;
  return Tensor::ofIntegers(tensor.elementType(), tensor.dims(), integers);
}

} // namespace

std::vector<double> numbersNamedBy(const Instance &instance) {
  constexpr int64_t maxElements = 4;
  std::set<double> named;
  auto add = [&](ArrayRef<double> numbers, ElementType type) {
    for (const double number : numbers.take_front(maxElements))
      if (std::isfinite(number) && !isExtreme(number, type) && std::abs(number) <= INT32_MAX)
        named.insert(number);
  };
  const std::set<std::string> structural = instance.structuralValues();
  for (const Leaf &leaf : instance.leaves)
    if (leaf.isConstant && leaf.tensor.numElements() <= maxElements && !structural.contains(leaf.name))
      add(numbersOf(leaf.tensor), leaf.tensor.elementType());
  for (const Operation &operation : instance.operations)
    for (const Attribute &attribute : operation.attributes)
      add(SmallVector<double>(attribute.floats()), Float);
  return {named.begin(), named.end()};
}

Tensor drawTensor(ElementType type, ArrayRef<int64_t> dims, Numbers kind, ArrayRef<double> named, Random &random) {
  auto draw = [&] { return type == Bool ? random.real(0, 1) : drawNumber(type, kind, named, random); };
  return tensorOf(type, dims, random.several(productOf(dims), draw));
}

bool isExtreme(double number, ElementType type) {
  const double limit = type == Float16 ? 250 : 1e15, magnitude = std::abs(number);
  return isReal(type) && std::isfinite(number) && (magnitude > limit || (magnitude != 0 && magnitude < 1 / limit));
}

Instance withOtherInputs(const Instance &instance, const InputChange &change, Random &random) {
  const auto [kind, named, changesLengths, mayNarrow] = change;
  Instance other = instance;
  const std::set<std::string> structural = instance.structuralValues();
  SmallVector<const Leaf *> data;
  for (const Leaf &leaf : other.leaves)
    if (!leaf.isConstant && !structural.contains(leaf.name) && leaf.tensor.elementType() != Bool)
      data.push_back(&leaf);
  const bool isForOne = kind >= Numbers::Offset;
  const Leaf *chosen = data.empty() || hasExtremeConstant(instance) ? nullptr : random.among(data);
  const int bits = random.among({7, 8, 11, 15, 16, 24, 24, 32, 32});

  std::map<std::string, int64_t> lengths;
  for (Leaf &leaf : llvm::make_filter_range(other.leaves, [](const Leaf &each) { return !each.isConstant; })) {
    Integers dims(leaf.tensor.dims());
    for (auto [length, name] : llvm::zip_equal(dims, leaf.dimNames))
      if (changesLengths && !name.empty())
        length = lengths.try_emplace(name, random.among<int64_t>({0, 1, 1, 2, 3, 5, length, length, 2 * length}))
                     .first->second;
    const ElementType type = leaf.tensor.elementType();
    if (structural.contains(leaf.name)) {
      std::vector<double> numbers = numbersOf(resized(leaf.tensor, dims));
      if (kind == Numbers::Special || kind == Numbers::Ties)
        for (double &number : numbers)
          number = static_cast<double>(kind == Numbers::Ties ? random.between(0, 1) : random.between(-2, 3));
      leaf.tensor = tensorOf(type, dims, numbers);
    } else if (kind == Numbers::Neighbours && mayNarrow && isInteger(type) &&
               std::ldexp(2, bits) <= Interval::of(type).high) {
      leaf.tensor = pastPowerOfTwo(drawTensor(type, dims, kind, named, random), bits, random);
    } else {
      leaf.tensor = drawTensor(type, dims, isForOne && &leaf != chosen ? Numbers::Ordinary : kind, named, random);
    }
  }
  return other;
}

} // namespace onnxopt::verify
