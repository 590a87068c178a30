#include "Compression/Find/Matrix.h"

#include "onnxopt/Support/Parallel.h"

#include <cmath>

namespace onnxopt::compression {
namespace {

constexpr int64_t elementsPerStrip = 2 << 20;
/// So many places before the channels are transposed together, which fills a cache line of each row.
constexpr int64_t placesAtOnce = 16;

/// Reads the channels from `first` on of one group.
void readTransposed(const Matrix &matrix, int64_t group, int64_t first, int64_t count, float *rows) {
  const Layout layout = matrix.layout;
  const int64_t run = count * layout.after, columns = layout.columns();
  parallel::forEachIndex(llvm::divideCeil(layout.before, placesAtOnce), [&](size_t piece) {
    const int64_t start = static_cast<int64_t>(piece) * placesAtOnce,
                  places = std::min(placesAtOnce, layout.before - start);
    SmallVector<float, 0> runs;
    runs.resize_for_overwrite(places * run);
    for (int64_t place = 0; place < places; ++place)
      readFloats(matrix.tensor, ((group * layout.before + start + place) * layout.channels + first) * layout.after,
                 llvm::MutableArrayRef(runs).slice(place * run, run));
    const float *from = runs.data();
    for (int64_t row = 0; row < count; ++row)
      for (int64_t after = 0; after < layout.after; ++after, ++from)
        for (int64_t place = 0; place < places; ++place)
          rows[row * columns + (start + place) * layout.after + after] = from[place * run];
  });
}

} // namespace

int64_t Matrix::rowsPerStrip() const { return std::max<int64_t>(elementsPerStrip / columns(), 1); }

void Matrix::read(int64_t firstRow, int64_t count, std::vector<float> &numbers) const {
  numbers.resize(count * columns());
  if (layout.isInRows())
    return readFloats(tensor, firstRow * columns(), numbers);
  for (int64_t done = 0; done < count;) {
    const int64_t row = firstRow + done, channel = row % layout.channels;
    const int64_t inGroup = std::min(count - done, layout.channels - channel);
    readTransposed(*this, row / layout.channels, channel, inGroup, &numbers[done * columns()]);
    done += inGroup;
  }
}

void Matrix::forEachStrip(std::vector<float> &numbers, function_ref<void(int64_t, int64_t)> visit) const {
  for (int64_t top = 0; top < rows(); top += rowsPerStrip()) {
    const int64_t count = std::min(rowsPerStrip(), rows() - top);
    read(top, count, numbers);
    visit(top, count);
  }
}

uint64_t hashOfSigns(const Matrix &matrix) {
  constexpr int64_t numPlaces = 32;
  const Layout layout = matrix.layout;
  uint64_t hash = matrix.rows() * matrix.columns();
  for (int64_t place = 0; place < numPlaces; ++place) {
    const int64_t row = place * matrix.rows() / numPlaces, column = place % matrix.columns();
    const int64_t before = row / layout.channels * layout.before + column / layout.after;
    double number = 0;
    matrix.tensor.readReals(
        (before * layout.channels + row % layout.channels) * layout.after + column % layout.after, number);
    hash = 2 * hash + (std::signbit(number) ? 1 : 0);
  }
  return hash;
}

std::optional<double> factorBetween(const Matrix &a, const Matrix &b) {
  if (a.rows() != b.rows() || a.columns() != b.columns())
    return std::nullopt;
  const bool isNarrow = std::min(bitWidth(a.tensor.elementType()), bitWidth(b.tensor.elementType())) == 16;
  const float tolerance = isNarrow ? 0x1p-9F : 0x1p-21F;
  constexpr float negligible = 1e-7F;
  // Most pairs differ at once.
  constexpr int64_t rowsAtFirst = 8;
  std::optional<float> factor;
  std::vector<float> ofA, ofB;
  for (int64_t first = 0, count = rowsAtFirst; first < a.rows(); first += count, count = a.rowsPerStrip()) {
    count = std::min(count, a.rows() - first);
    a.read(first, count, ofA);
    b.read(first, count, ofB);
    if (!factor) {
      const auto largest = std::ranges::max_element(ofA, {}, [](float number) { return std::abs(number); });
      if (*largest != 0)
        factor = ofB[largest - ofA.begin()] / *largest;
    }
    int differing = 0;
    for (size_t index = 0; index < ofA.size(); ++index)
      differing += !(std::abs(ofA[index] * factor.value_or(1) - ofB[index]) <=
                     tolerance * std::abs(ofB[index]) + negligible);
    if (differing != 0 || !(factor.value_or(1) > 0))
      return std::nullopt;
  }
  return factor;
}

void readFloats(const Tensor &tensor, int64_t first, llvm::MutableArrayRef<float> numbers) {
  if (tensor.elementType() == ElementType::Float) {
    const Tensor::View view(tensor, first * sizeof(float), numbers.size() * sizeof(float));
    std::ranges::copy(view.bytes(), reinterpret_cast<char *>(numbers.data()));
    return;
  }
  constexpr size_t elementsAtOnce = 1 << 16;
  std::vector<double> wide;
  for (size_t done = 0; done < numbers.size(); done += wide.size()) {
    wide.resize(std::min(elementsAtOnce, numbers.size() - done));
    tensor.readReals(first + static_cast<int64_t>(done), wide);
    std::ranges::copy(wide, numbers.begin() + done);
  }
}

bool areWithin(ArrayRef<float> numbers, float limit) {
  int outside = 0;
  for (const float number : numbers)
    outside |= !(std::abs(number) <= limit);
  return outside == 0;
}

} // namespace onnxopt::compression
