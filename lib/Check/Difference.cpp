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

void compare(const Tensor &wanted, const Tensor &got, const Tolerance &tolerance, Difference &difference) {
  auto mismatch = [&](const std::string &text) {
    difference.mismatch = difference.mismatch.empty() ? text : difference.mismatch;
  };
  if (!wanted.type().saysSameAs(got.type()))
    return mismatch(wanted.type().str() + " became " + got.type().str());
  if (wanted.equals(got))
    return;
  const ElementType type = wanted.elementType();
  if (wanted.isNumeric()) {
    const std::vector<double> a = wanted.reals(), b = got.reals();
    const double scale = medianMagnitude(a);
    const double relative = std::max(tolerance.relative, type == ElementType::Float16    ? 1e-2
                                                         : type == ElementType::BFloat16 ? 5e-2
                                                                                         : 0);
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
  if (!isReal(type))
    mismatch("the values differ");
}

} // namespace

Difference differenceOf(ArrayRef<Tensor> wanted, ArrayRef<Tensor> got, const Tolerance &tolerance) {
  Difference difference;
  if (wanted.size() != got.size())
    difference.mismatch = std::to_string(wanted.size()) + " tensors became " + std::to_string(got.size());
  for (auto [a, b] : llvm::zip(wanted, got))
    compare(a, b, tolerance, difference);
  return difference;
}

} // namespace onnxopt
