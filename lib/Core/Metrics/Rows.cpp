#include "Metrics/Rows.h"

#include "onnxopt/Metrics/Difference.h"
#include "onnxopt/Support/Parallel.h"

#include <cmath>
#include <numeric>

namespace onnxopt::metrics {
namespace {

bool isDistribution(ArrayRef<double> row) {
  constexpr double slack = 1e-2;
  return llvm::all_of(row, [](double each) { return each >= 0; }) &&
         std::abs(std::reduce(row.begin(), row.end()) - 1) < slack;
}

std::vector<double> logarithmsOf(ArrayRef<double> probabilities) {
  // A probability that was rounded to 0 would make the divergence infinite.
  constexpr double leastProbability = 1e-12;
  std::vector<double> logs;
  for (const double each : probabilities)
    logs.push_back(std::log(std::max(each, leastProbability)));
  return logs;
}

double divergenceOfLogits(ArrayRef<double> wanted, ArrayRef<double> got) {
  const double largestWanted = *llvm::max_element(wanted), largestGot = *llvm::max_element(got);
  double sumWanted = 0, sumGot = 0, weightedGaps = 0;
  for (auto [p, q] : llvm::zip(wanted, got)) {
    sumGot += std::exp(q - largestGot);
    if (p == -INFINITY)
      continue;
    const double weight = std::exp(p - largestWanted);
    sumWanted += weight;
    weightedGaps += weight * ((p - largestWanted) - (q - largestGot));
  }
  const double divergence = weightedGaps / sumWanted + std::log(sumGot / sumWanted);
  return std::isnan(divergence) ? INFINITY : std::max(divergence, 0.0);
}

double klDivergence(ArrayRef<double> wanted, ArrayRef<double> got) {
  return isDistribution(wanted) ? divergenceOfLogits(logarithmsOf(wanted), logarithmsOf(got))
                                : divergenceOfLogits(wanted, got);
}

/// Masked logits do not count.
double cosineSimilarity(ArrayRef<double> wanted, ArrayRef<double> got) {
  double product = 0, wantedSquares = 0, gotSquares = 0;
  for (auto [x, y] : llvm::zip(wanted, got)) {
    if (isMaskedInBoth(x, y) || (std::isinf(x) && x == y))
      continue;
    product += x * y;
    wantedSquares += x * x;
    gotSquares += y * y;
  }
  if (wantedSquares == 0 && gotSquares == 0)
    return 1;
  const double cosine = product / (std::sqrt(wantedSquares) * std::sqrt(gotSquares));
  return std::isnan(cosine) ? 0 : std::min(cosine, 1.0);
}

struct RowSums {
  void addRow(ArrayRef<double> wanted, ArrayRef<double> got) {
    if (llvm::any_of(wanted, [](double each) { return std::isnan(each); }))
      return;
    ++rows;
    const bool isSame = wanted == got;
    kl += isSame ? 0 : klDivergence(wanted, got);
    cosine += isSame ? 1 : cosineSimilarity(wanted, got);
  }

  double kl = 0, cosine = 0, rows = 0;
};

/// One for each piece of the tensors, so that their total does not depend on the threads.
std::vector<RowSums> sumsByPiece(const Tensor &wanted, const Tensor &got) {
  constexpr int64_t elementsPerPiece = 1 << 16;
  const int64_t length = wanted.dims().back(), step = std::max<int64_t>(elementsPerPiece / length, 1) * length;
  std::vector<RowSums> pieces(llvm::divideCeil(wanted.numElements(), step));
  parallel::forEachIndex(pieces.size(), [&](size_t piece) {
    const int64_t first = static_cast<int64_t>(piece) * step;
    std::vector<double> a(std::min(step, wanted.numElements() - first)), b(a.size());
    wanted.readReals(first, a);
    got.readReals(first, b);
    for (size_t at = 0; at < a.size(); at += length)
      pieces[piece].addRow(ArrayRef(a).slice(at, length), ArrayRef(b).slice(at, length));
  });
  return pieces;
}

} // namespace

std::optional<RowMeans> rowMeansOf(ArrayRef<Tensor> wanted, ArrayRef<Tensor> got) {
  RowSums total;
  for (auto [a, b] : llvm::zip(wanted, got))
    if (isReal(a.elementType()) && a.rank() > 0 && a.dims().back() > 1)
      for (const RowSums &piece : sumsByPiece(a, b))
        total = {total.kl + piece.kl, total.cosine + piece.cosine, total.rows + piece.rows};
  if (total.rows == 0)
    return std::nullopt;
  return RowMeans{total.kl / total.rows, total.cosine / total.rows};
}

} // namespace onnxopt::metrics
