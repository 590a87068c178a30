#include "Check/Difference.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/FormatVariadic.h>

#include <algorithm>
#include <cmath>

namespace onnxopt {
namespace {

double medianMagnitude(std::vector<double> values) {
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  if (values.empty())
    return 0;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle, {}, [](double value) { return std::abs(value); });
  return std::abs(*middle);
}

/// A 16-bit type cannot be expected to agree more closely.
double leastToleranceOf(ElementType type) {
  if (type == ElementType::Float16)
    return 1e-2;
  return type == ElementType::BFloat16 ? 5e-2 : 0;
}

void measure(ArrayRef<double> wanted, ArrayRef<double> got, const Tensor &shape, Difference &difference) {
  const bool isExact = !isReal(shape.elementType());
  for (auto [x, y] : llvm::zip(wanted, isExact ? ArrayRef<double>() : got)) {
    difference.signal += std::isfinite(x) ? x * x : 0;
    if (x != y && !(std::isnan(x) && std::isnan(y)))
      difference.noise += std::isfinite(x - y) ? (x - y) * (x - y) : INFINITY;
  }
  const size_t rowLength = shape.rank() == 0 ? 0 : shape.dims().back();
  const size_t length = isExact ? 1 : rowLength;
  for (size_t at = 0; (isExact || length > 1) && at < wanted.size(); at += length, ++difference.rows) {
    const ArrayRef<double> a = wanted.slice(at, length), b = got.slice(at, length);
    const bool agrees =
        isExact ? a[0] == b[0] : llvm::max_element(a) - a.begin() == llvm::max_element(b) - b.begin();
    difference.agreeingRows += agrees ? 1 : 0;
  }
}

void compare(const Tensor &wanted, const Tensor &got, const Tolerance &tolerance, Difference &difference) {
  auto mismatch = [&](const std::string &text) {
    difference.mismatch = difference.mismatch.empty() ? text : difference.mismatch;
  };
  const ElementType type = wanted.elementType();
  if (!wanted.type().saysSameAs(got.type()))
    mismatch(wanted.type().str() + " became " + got.type().str());
  if (wanted.dims() != got.dims() || (type != got.elementType() && !(isReal(type) && isReal(got.elementType())))) {
    difference.isComparable = false;
    return;
  }
  if (wanted.isNumeric()) {
    const std::vector<double> a = wanted.reals(), b = got.reals();
    measure(a, b, wanted, difference);
    const double scale = medianMagnitude(a);
    const double relative = std::max(tolerance.relative, leastToleranceOf(type));
    for (auto [index, x, y] : llvm::enumerate(a, b)) {
      if (x == y || (std::isnan(x) && std::isnan(y)))
        continue;
      const double error = std::isfinite(x) && std::isfinite(y) ? std::abs(x - y) : INFINITY;
      difference.largestError = std::max(difference.largestError, error);
      const bool isClose = isReal(type) && std::isfinite(error) &&
                           error <= tolerance.absolute + relative * std::max(std::abs(x), scale);
      if (!isClose && difference.mismatch.empty())
        mismatch(llvm::formatv("element {0} was {1}, and became {2}", index, llvm::format("%.9g", x),
                               llvm::format("%.9g", y)));
    }
  }
  if (!isReal(type) && !wanted.equals(got)) {
    mismatch("the values differ");
    difference.isComparable &= wanted.isNumeric();
  }
}

} // namespace

Difference differenceOf(ArrayRef<Tensor> wanted, ArrayRef<Tensor> got, const Tolerance &tolerance) {
  Difference difference;
  difference.isComparable = wanted.size() == got.size();
  if (!difference.isComparable)
    difference.mismatch = std::to_string(wanted.size()) + " tensors became " + std::to_string(got.size());
  for (auto [a, b] : llvm::zip(wanted, got))
    compare(a, b, tolerance, difference);
  return difference;
}

Difference &Difference::operator+=(const Difference &other) {
  largestError = std::max(largestError, other.largestError);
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
