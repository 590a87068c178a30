#include "Check/Inputs/RandomValues.h"

#include "IR/TensorData.h"

#include <cmath>
#include <numbers>

namespace onnxopt {
namespace {

/// Bytes stay below this, so that they fit a signed type.
constexpr int64_t byteLimit = 128;
constexpr int64_t smallCount = 4;

} // namespace

/// The standard distributions differ between libraries, and a seed must mean the same everywhere.
double RandomValues::normal() {
  auto uniform = [&] { return (static_cast<double>(random()) + 1) / 4294967296.0; };
  const double radius = std::sqrt(-2 * std::log(uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

double RandomValues::real() {
  const Probe *probe = situation.probe;
  if (!probe)
    return normal();
  constexpr unsigned rarely = 8;
  if (probe->sign == 0 && !probe->bounds.empty() && random() % rarely == 0)
    return probe->bounds[random() % probe->bounds.size()];
  return probe->scale * (probe->sign == 0 ? normal() : probe->sign * (1 + std::abs(normal())));
}

/// The first flags count in binary from run to run, so that they take all their combinations.
int64_t RandomValues::flag() {
  const unsigned position = numFlags++;
  if (position >= Probe::maxCountedFlags)
    return static_cast<int64_t>(situation.trial == 0 || random() % 2 == 0);
  return ((situation.trial >> position) + situation.guess + 1) % 2;
}

Tensor RandomValues::near(const Tensor &usual) {
  std::vector<double> numbers = usual.reals();
  for (double &number : numbers)
    if (usual.elementType() == ElementType::Bool)
      number = 1 - number;
    else if (isInteger(usual.elementType()))
      number += number > 1 ? -1 : 1;
    else
      number = number == 0 ? std::abs(normal()) / 4 : number * std::exp(normal() / 4);
  return Tensor::ofReals(usual.elementType(), usual.dims(), numbers);
}

int64_t RandomValues::integer(ElementType type, int64_t count, const Usage &usage) {
  const unsigned trial = situation.trial;
  if (count == 1 && !usage.comparedWith.empty())
    return usage.comparedWith[(trial + situation.guess) % usage.comparedWith.size()];
  const Probe *probe = situation.probe;
  const bool goesBelowZero = probe && probe->hasNegativeIntegers && isSignedInteger(type);
  if (usage.limit != INT64_MAX) {
    const int64_t rows =
        std::clamp<int64_t>(usage.limit, 1, int64_t(1) << std::min<int64_t>(bitWidth(type) - 1, 31));
    // The ends of a table are where its faults are.
    constexpr unsigned rarely = 8;
    const auto row =
        static_cast<int64_t>(probe && random() % rarely == 0 ? random() % 2 * (rows - 1) : random() % rows);
    return goesBelowZero && random() % 2 == 0 ? row - usage.limit : row;
  }
  if (types::isSmallInteger(type))
    return static_cast<int64_t>(random() % (1U << (bitWidth(type) - 1)));
  const bool isBold = situation.isBold();
  if (type == ElementType::Bool)
    return count == 1 ? flag() : static_cast<int64_t>(trial == 0 || random() % 4 != 0);
  if (probe && !probe->integers.empty() && bitWidth(type) > 8) {
    const int64_t number =
        probe->integers[random() % probe->integers.size()] + static_cast<int64_t>(random() % 3) - 1;
    if (!goesBelowZero)
      return std::abs(number);
    return random() % 2 == 0 ? number : -number;
  }
  if (bitWidth(type) == 8 || (bitWidth(type) == 16 && count > 1 && isBold))
    return static_cast<int64_t>(random() % (isBold ? 2 * byteLimit : byteLimit)) -
           (isBold && isSignedInteger(type) ? byteLimit : 0);
  if (isBold)
    return count == 1 ? smallCount : static_cast<int64_t>(random() % (2 * smallCount));
  // A flag, a length or a count: 1 suits them all, and 0 is worth trying.
  return trial != 0 && trial % 2 == 0 && random() % 4 == 0 ? 0 : 1;
}

/// A third of each row is padding, except in the first sample of a batch. A batch of one is padded in some trials.
bool RandomValues::isPadding(int64_t index, ArrayRef<int64_t> shape, int64_t count) const {
  const int64_t length = shape.back(), position = index % length;
  const bool isWhole = shape[0] > 1 ? index < count / shape[0] : situation.trial < 2;
  return !isWhole && (situation.padsAtStart ? position : length - 1 - position) < length / 3;
}

Tensor RandomValues::draw(InputKind kind, ElementType type, ArrayRef<int64_t> shape, const Usage &usage) {
  const int64_t count = detail::elementCount(shape).value_or(0);
  if (type == ElementType::String) {
    std::vector<std::string> words(count);
    for (std::string &word : words)
      word = std::string(1, static_cast<char>('a' + random() % 4));
    return Tensor::ofStrings(shape, std::move(words));
  }
  const int64_t firstPosition = situation.pastLength == 0 && situation.isBold() ? 1 : situation.pastLength;
  auto valueAt = [&](int64_t index) -> double {
    switch (kind) {
    case InputKind::Mask:
      return shape.empty() || !isPadding(index, shape, count) ? 1 : 0;
    case InputKind::CacheSwitch:
      return situation.pastLength > 0 ? 1 : 0;
    case InputKind::Positions:
      return static_cast<double>((firstPosition + (shape.empty() ? 0 : index % shape.back())) %
                                 std::max<int64_t>(usage.limit, 1));
    case InputKind::Lengths:
      return static_cast<double>(
          std::min(situation.length - (index != 0 ? situation.length / 3 : 0), usage.limit - 1));
    default:
      return isReal(type) || types::isSmallFloat(type) ? real() : static_cast<double>(integer(type, count, usage));
    }
  };
  std::vector<double> values(count);
  for (int64_t index = 0; index < count; ++index)
    values[index] = valueAt(index);
  return Tensor::ofReals(type, shape, values);
}

} // namespace onnxopt
