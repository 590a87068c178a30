#include "onnxopt/Metrics/Difference.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/FormatVariadic.h>

#include <algorithm>
#include <cmath>

namespace onnxopt {
namespace {

constexpr int64_t elementsPerPiece = 1 << 14;
/// An integer that differs is at least this far off, however large it is.
constexpr double leastIntegerDistance = 2;

struct Magnitudes {
  double median = 0, largest = 0;
  /// The median, unless many elements are far smaller, as a detector's scores are beside its boxes.
  double typical = 0;
  /// From the lowest element to the highest; infinite if they are too few, or all equal, to show an offset.
  double spread = INFINITY;
};

/// Of the finite elements; in a large tensor, of some that are spread over it.
Magnitudes magnitudesOf(const Tensor &tensor) {
  constexpr int64_t numStretches = 509, stretchLength = 127;
  const int64_t count = tensor.numElements();
  std::vector<double> values(std::min(count, numStretches * stretchLength));
  if (std::ssize(values) == count)
    tensor.readReals(0, values);
  else
    for (int64_t stretch = 0; stretch < numStretches; ++stretch)
      tensor.readReals(count / numStretches * stretch,
                       llvm::MutableArrayRef(values).slice(stretch * stretchLength, stretchLength));
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  if (values.empty())
    return {};
  constexpr size_t leastForSpread = 8;
  const auto [lowest, highest] = std::ranges::minmax(values);
  for (double &value : values)
    value = std::abs(value);
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  Magnitudes magnitudes = {*middle, *std::max_element(middle, values.end()), *middle};
  if (values.size() >= leastForSpread && highest > lowest)
    magnitudes.spread = highest - lowest;
  // Where numbers are spread evenly around 0, the smallest fiftieth ends at a fiftieth of twice the median.
  constexpr int64_t shares = 50;
  std::erase_if(values, [&](double value) { return value == 0 || value == magnitudes.largest; });
  if (!values.empty()) {
    const auto low = values.begin() + std::ssize(values) / shares;
    std::ranges::nth_element(values, low);
    magnitudes.typical = std::min(magnitudes.median, *low * shares);
  }
  return magnitudes;
}

/// A 16-bit type cannot be expected to agree more closely.
double leastToleranceOf(ElementType type) {
  if (type == ElementType::Float16)
    return 1e-2;
  return type == ElementType::BFloat16 ? 5e-2 : 0;
}

/// Compares the numbers of one pair of tensors.
class Comparison {
public:
  Comparison(const Tensor &wanted, const Tolerance &tolerance, Difference &difference)
      : isExact(!isReal(wanted.elementType())), isAmount(isSignal(wanted.elementType())),
        rowLength(wanted.rank() == 0 ? 1 : wanted.dims().back()), magnitudes(magnitudesOf(wanted)),
        relative(std::max(tolerance.relative, leastToleranceOf(wanted.elementType()))),
        absolute(tolerance.absolute), difference(difference) {
    if (tolerance.isFixed)
      magnitudes.typical = magnitudes.median;
    if (tolerance.isFixed || leastToleranceOf(wanted.elementType()) != 0)
      magnitudes.spread = INFINITY;
    if (!tolerance.isFixed && magnitudes.largest > 0)
      absolute = std::min(absolute, relative * magnitudes.largest);
    difference.distance.relativeTolerance = std::max(difference.distance.relativeTolerance, relative);
  }

  void add(int64_t start, ArrayRef<double> wanted, ArrayRef<double> got) {
    for (size_t index = 0; index < wanted.size(); ++index) {
      const double x = wanted[index], y = got[index];
      difference.signal += isAmount && std::isfinite(x) && !isMaskedInBoth(x, y) ? x * x : 0;
      if (x != y && !(std::isnan(x) && std::isnan(y)))
        addError(start + static_cast<int64_t>(index), x, y);
    }
    difference.distance.count += std::ssize(wanted);
    addRows(wanted, got);
  }

private:
  double distanceOf(double wanted, double error) const {
    if (!std::isfinite(error))
      return INFINITY;
    const double scale = std::max(std::abs(wanted), magnitudes.typical);
    if (isExact)
      return std::max(leastIntegerDistance, error / (Tolerance().relative * std::max(scale, 1.0)));
    // However small the spread is, the last five bits of a float32 may differ.
    constexpr double timesSpread = 4, leastShareOfScale = 0x1p-8;
    return error /
           (absolute + relative * std::clamp(timesSpread * magnitudes.spread, leastShareOfScale * scale, scale));
  }

  void addError(int64_t index, double wanted, double got) {
    const double error = std::isfinite(wanted - got) ? std::abs(wanted - got) : INFINITY;
    const double distance = distanceOf(wanted, error);
    difference.noise += isAmount ? error * error : 0;
    difference.largestError = std::max(difference.largestError, error);
    difference.distance.peak = std::max(difference.distance.peak, distance);
    difference.distance.squares += distance * distance;
    if (distance > 1 && difference.mismatch.empty())
      difference.mismatch = llvm::formatv("element {0} was {1}, and became {2}", index,
                                          llvm::format("%.9g", wanted), llvm::format("%.9g", got));
  }

  void addRows(ArrayRef<double> wanted, ArrayRef<double> got) {
    const size_t length = isExact ? 1 : rowLength;
    for (size_t at = 0; (isExact || length > 1) && at < wanted.size(); at += length, ++difference.rows) {
      const ArrayRef<double> a = wanted.slice(at, length), b = got.slice(at, length);
      const bool agrees =
          isExact ? a[0] == b[0] : llvm::max_element(a) - a.begin() == llvm::max_element(b) - b.begin();
      difference.agreeingRows += agrees ? 1 : 0;
    }
  }

  bool isExact, isAmount;
  int64_t rowLength;
  Magnitudes magnitudes;
  double relative, absolute;
  Difference &difference;
};

/// Notes a difference that no margin allows.
void addMismatch(const std::string &text, Difference &difference) {
  if (difference.mismatch.empty())
    difference.mismatch = text;
  difference.distance += {INFINITY, INFINITY, 1};
}

void compare(const Tensor &wanted, const Tensor &got, const Tolerance &tolerance, Difference &difference) {
  const ElementType type = wanted.elementType();
  if (!wanted.type().saysSameAs(got.type()))
    addMismatch(wanted.type().str() + " became " + got.type().str(), difference);
  if (wanted.dims() != got.dims() || (type != got.elementType() && !(isReal(type) && isReal(got.elementType())))) {
    difference.isComparable = false;
    return;
  }
  if (wanted.holdsNumbers()) {
    Comparison comparison(wanted, tolerance, difference);
    forEachPieceOfBoth(wanted, got,
                       [&](int64_t start, ArrayRef<double> a, ArrayRef<double> b) { comparison.add(start, a, b); });
  }
  // Strings, and integers that are too large for a double to tell apart.
  if (!isReal(type) && !types::isSmallFloat(type) && !types::isSmallInteger(type) && !wanted.equals(got)) {
    if (difference.mismatch.empty())
      addMismatch("the values differ", difference);
    difference.isComparable &= wanted.holdsNumbers() || type == ElementType::String;
  }
  for (auto [a, b] : llvm::zip(wanted.strings(), got.strings())) {
    ++difference.rows;
    difference.agreeingRows += a == b ? 1 : 0;
  }
}

} // namespace

bool isSignal(ElementType type) {
  return isReal(type) || types::isSmallFloat(type) || (isInteger(type) && bitWidth(type) <= 16);
}

void forEachPieceOfBoth(const Tensor &first, const Tensor &second,
                        function_ref<void(int64_t, ArrayRef<double>, ArrayRef<double>)> visit) {
  const int64_t row = std::max<int64_t>(first.rank() == 0 ? 1 : first.dims().back(), 1);
  const int64_t length = std::max<int64_t>(elementsPerPiece / row, 1) * row;
  std::vector<double> a, b;
  for (int64_t start = 0; start < first.numElements(); start += length) {
    a.resize(std::min(length, first.numElements() - start));
    b.resize(a.size());
    first.readReals(start, a);
    second.readReals(start, b);
    visit(start, a, b);
  }
}

Difference differenceOf(ArrayRef<Tensor> wanted, ArrayRef<Tensor> got, const Tolerance &tolerance) {
  Difference difference;
  difference.isComparable = wanted.size() == got.size();
  if (!difference.isComparable)
    addMismatch(std::to_string(wanted.size()) + " tensors became " + std::to_string(got.size()), difference);
  for (auto [a, b] : llvm::zip(wanted, got))
    compare(a, b, tolerance, difference);
  return difference;
}

Distance &Distance::operator+=(const Distance &other) {
  peak = std::max(peak, other.peak);
  squares += other.squares;
  count += other.count;
  relativeTolerance = std::max(relativeTolerance, other.relativeTolerance);
  return *this;
}

double Distance::rootMeanSquare() const { return count == 0 ? 0 : std::sqrt(squares / static_cast<double>(count)); }

Difference &Difference::operator+=(const Difference &other) {
  largestError = std::max(largestError, other.largestError);
  distance += other.distance;
  mismatch = mismatch.empty() ? other.mismatch : mismatch;
  isComparable &= other.isComparable;
  signal += other.signal;
  noise += other.noise;
  rows += other.rows;
  agreeingRows += other.agreeingRows;
  return *this;
}

double Difference::snr() const { return noise == 0 ? INFINITY : 10 * std::log10(signal / noise); }

std::optional<double> Difference::top1() const {
  return rows == 0 ? std::nullopt : std::optional(static_cast<double>(agreeingRows) / static_cast<double>(rows));
}

} // namespace onnxopt
