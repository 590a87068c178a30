#include "Compression/Transform/Inputs.h"

#include "onnxopt/Numerics/Kernels.h"
#include "onnxopt/Support/Parallel.h"

#include <cfloat>
#include <cmath>
#include <numeric>

namespace onnxopt::compression {
namespace {

/// The correlations of so many columns take 1 GiB. A wider layer is rounded without them.
constexpr int64_t maxCorrelatedColumns = 16384;
/// More rows than these, in all and for each column, tell nothing new.
constexpr int64_t enoughRows = 8192, enoughRowsPerColumn = 8;
constexpr int64_t numTypicalRows = 128, rowsPerUpdate = 512, columnsPerTask = 192;
/// The squares of larger numbers could not be summed in float32.
constexpr float largestInput = 1e15F;
/// A language model gives its first token activations thousands of times the others'. No row counts for more than
/// this multiple of the median one.
constexpr float largestRowShare = 3;

int64_t groupsOf(const Reader &reader) {
  return reader.kind == Reader::Kind::Convolution ? reader.node->intAttribute("group", 1) : 1;
}

float quantileOf(std::vector<float> numbers, double share) {
  const auto place = numbers.begin() + static_cast<ptrdiff_t>(share * static_cast<double>(numbers.size() - 1));
  std::ranges::nth_element(numbers, place);
  return *place;
}

/// The places of a convolution's filter on its data.
class Patches {
public:
  Patches(const Reader &reader, const ops::Window &window, ArrayRef<int64_t> dataDims)
      : window(window), lengths(dataDims.drop_front(2)), kernel(ArrayRef(reader.dims).drop_front(2)),
        channels(dataDims[1]), count(dataDims[0]) {
    for (auto [axis, length] : llvm::enumerate(lengths)) {
      const int64_t reach = (kernel[axis] - 1) * window.dilations[axis] + 1, stride = window.strides[axis];
      const int64_t padded = length + window.pads[axis] + window.pads[axis + lengths.size()];
      steps.push_back(window.same ? llvm::divideCeilSigned(length, stride)
                                  : std::max<int64_t>((padded - reach) / stride + 1, 0));
      pads.push_back(window.same ? std::max<int64_t>((steps.back() - 1) * stride + reach - length, 0) / 2
                                 : window.pads[axis]);
      count *= steps.back();
    }
  }

  int64_t size() const { return count; }

  void read(int64_t index, ArrayRef<float> data, float *patch) const {
    const int64_t area = productOf(lengths), taps = productOf(kernel), places = productOf(steps);
    const float *image = &data[index / places * channels * area];
    for (int64_t tap = 0; tap < taps; ++tap) {
      const std::optional<int64_t> offset = offsetOf(index % places, tap);
      for (int64_t channel = 0; channel < channels; ++channel)
        patch[channel * taps + tap] = offset ? image[channel * area + *offset] : 0;
    }
  }

private:
  /// Nothing in the padding.
  std::optional<int64_t> offsetOf(int64_t place, int64_t tap) const {
    int64_t offset = 0, stride = 1;
    for (size_t axis = lengths.size(); axis-- > 0;) {
      const int64_t at =
          place % steps[axis] * window.strides[axis] - pads[axis] + tap % kernel[axis] * window.dilations[axis];
      if (at < 0 || at >= lengths[axis])
        return std::nullopt;
      offset += at * stride;
      stride *= lengths[axis];
      place /= steps[axis];
      tap /= kernel[axis];
    }
    return offset;
  }

  const ops::Window &window;
  ArrayRef<int64_t> lengths, kernel;
  Integers steps, pads;
  int64_t channels, count;
};

/// The same numbers in every run.
uint64_t nextRandom(uint64_t &state) {
  state = state * 6364136223846793005U + 1442695040888963407U;
  return state >> 24;
}

} // namespace

InputObserver::InputObserver(const Reader &reader, const samples::Source &samples, Feedback feedback)
    : groups(groupsOf(reader)), columns(reader.layout.columns() * groups),
      rowsPerSample(
          llvm::divideCeil(std::max(enoughRows, enoughRowsPerColumn * reader.layout.columns()), samples.size())),
      wantsCorrelations(feedback != Feedback::None &&
                        columns / groups * columns <= maxCorrelatedColumns * maxCorrelatedColumns),
      isDamped(feedback == Feedback::Damped), areSelfWritten(samples.areSelfWritten()) {}

uint64_t InputObserver::bytesHeld() const {
  return sizeof(float) * columns * (numTypicalRows + (wantsCorrelations ? columns / groups + rowsPerUpdate : 0));
}

void InputObserver::add(const Reader &reader, const Tensor &data) {
  if (data.numElements() == 0 || data.rank() == 0 || !isReal(data.elementType()))
    return;
  if (sums.empty()) {
    sums = squares = std::vector<double>(columns);
    statistics.lows = statistics.highs = std::vector<float>(columns);
  }
  if (reader.kind == Reader::Kind::Convolution)
    addPatches(reader, data);
  else
    addRows(reader.node->intAttribute("transA", 0) != 0 && data.rank() == 2 ? data.transposed({1, 0}) : data);
}

/// One from each of some equal stretches.
std::vector<int64_t> InputObserver::chooseAmong(int64_t count) {
  statistics.numRows += count;
  const int64_t wanted = std::min(count, rowsPerSample);
  std::vector<int64_t> chosen;
  for (int64_t stretch = 0; stretch < wanted; ++stretch) {
    const int64_t begin = stretch * count / wanted, end = (stretch + 1) * count / wanted;
    chosen.push_back(begin + static_cast<int64_t>(nextRandom(randomState) % (end - begin)));
  }
  return chosen;
}

void InputObserver::widenRanges(ArrayRef<float> row) {
  if (!areWithin(row, largestInput)) {
    statistics.hadNonFinite = true;
    return;
  }
  float *lows = statistics.lows.data(), *highs = statistics.highs.data();
  for (size_t column = 0; column < row.size(); ++column) {
    lows[column] = std::min(lows[column], row[column]);
    highs[column] = std::max(highs[column], row[column]);
  }
}

void InputObserver::addPatches(const Reader &reader, const Tensor &data) {
  const auto window = ops::Window::of(*reader.node, data.rank() - 2);
  if (!window || data.rank() != std::ssize(reader.dims) || data.dims()[1] != reader.dims[1] * groupsOf(reader))
    return;
  std::vector<float> numbers(data.numElements());
  readFloats(data, 0, numbers);
  const Patches patches(reader, *window, data.dims());
  const std::vector<int64_t> chosen = chooseAmong(patches.size());
  for (int64_t first = 0; first < std::ssize(chosen); first += rowsPerUpdate) {
    std::vector<float> rows(std::min(rowsPerUpdate, std::ssize(chosen) - first) * columns);
    for (int64_t row = 0; row * columns < std::ssize(rows); ++row) {
      patches.read(chosen[first + row], numbers, &rows[row * columns]);
      widenRanges(ArrayRef(rows).slice(row * columns, columns));
    }
    addChosen(rows);
  }
}

void InputObserver::addRows(const Tensor &data) {
  if (data.dims().back() != columns)
    return;
  std::vector<float> numbers(data.numElements()), rows;
  readFloats(data, 0, numbers);
  auto rowAt = [&](int64_t index) { return ArrayRef(numbers).slice(index * columns, columns); };
  const int64_t count = data.numElements() / columns;
  for (int64_t index = 0; index < count; ++index)
    widenRanges(rowAt(index));
  for (const int64_t index : chooseAmong(count))
    llvm::append_range(rows, rowAt(index));
  addChosen(rows);
}

void InputObserver::addChosen(llvm::MutableArrayRef<float> rows) {
  SmallVector<llvm::MutableArrayRef<float>> finite;
  std::vector<float> norms;
  for (size_t first = 0; first < rows.size(); first += columns)
    if (const auto row = rows.slice(first, columns); areWithin(row, largestInput)) {
      finite.push_back(row);
      norms.push_back(std::sqrt(std::transform_reduce(row.begin(), row.end(), row.begin(), 0.F)));
    }
  const float limit = norms.empty() ? 0 : largestRowShare * quantileOf(norms, 0.5);
  for (auto [row, norm] : llvm::zip(finite, norms)) {
    const float share = norm > limit && limit > 0 ? limit / norm : 1;
    for (int64_t column = 0; column < columns; ++column) {
      sums[column] += row.data()[column];
      const double capped = row.data()[column] *= share;
      squares[column] += capped * capped;
    }
    // Each row so far is as likely as any other to be among the typical ones.
    if (++numChosen <= numTypicalRows)
      llvm::append_range(statistics.typicalRows, row);
    else if (const auto slot = static_cast<int64_t>(nextRandom(randomState) % numChosen); slot < numTypicalRows)
      std::ranges::copy(row, statistics.typicalRows.begin() + slot * columns);
    if (wantsCorrelations)
      llvm::append_range(pending, row);
    if (std::ssize(pending) == rowsPerUpdate * columns)
      addPending();
  }
}

void InputObserver::addPending() {
  const int64_t size = columns / groups, rows = std::ssize(pending) / columns;
  products.resize(columns * size);
  const int64_t tasks = llvm::divideCeilSigned(size, columnsPerTask);
  parallel::forEachIndex(groups * tasks, [&](size_t task) {
    // The longest first.
    const int64_t group = static_cast<int64_t>(task) / tasks,
                  first = (tasks - 1 - static_cast<int64_t>(task) % tasks) * columnsPerTask;
    numerics::kernels().addOuterProducts({pending.data() + group * size, rows, size, columns}, first,
                                         std::min(first + columnsPerTask, size), &products[group * size * size]);
  });
  pending.clear();
}

/// Damping keeps the rounding from relying on correlations that only these samples have. It is the stronger the
/// fewer rows there are for each column, and for texts that a decoder has written, which are tamer than real ones.
bool InputObserver::factorize(int64_t group) {
  const int64_t size = columns / groups;
  const std::vector<float> powers = ArrayRef(statistics.powers).slice(group * size, size);
  constexpr float dampingOfOneRowPerColumn = 0.1F;
  const float leastDamping = areSelfWritten ? 0.2F : 0.01F;
  const float damping =
      leastDamping + dampingOfOneRowPerColumn * static_cast<float>(size) / static_cast<float>(numChosen);
  // A mean that a few huge columns cannot raise.
  const float ceiling = std::max(quantileOf(powers, 0.9), *llvm::max_element(powers) * FLT_EPSILON);
  double typical = 0;
  for (const float power : powers)
    typical += std::min(power, ceiling) / static_cast<double>(size);
  // A group that the samples leave silent is rounded to the nearest.
  typical = typical > FLT_MIN ? typical : 1;
  std::vector<float> deviations;
  deviations.reserve(powers.size());
  // For a table, each error counts by itself too, as much as that of a typical column.
  const float ofLookups = isDamped ? 1 : 0;
  for (const float power : powers)
    deviations.push_back(std::sqrt(power + damping * power + (damping + ofLookups) * static_cast<float>(typical)));
  std::vector<int32_t> order(size);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int32_t column) { return powers[column]; });
  std::vector<float> factor(size * size);
  parallel::forEachIndex(size, [&](size_t row) {
    for (size_t column = 0; column < row; ++column) {
      const auto [low, high] = std::minmax(order[row], order[column]);
      factor[row * size + column] = products[(group * size + high) * size + low] / static_cast<float>(numChosen) /
                                    deviations[low] / deviations[high];
    }
    factor[row * size + row] = 1;
  });
  if (group == groups - 1)
    products = {};
  if (!numerics::kernels().factorize(factor.data(), size) || !areWithin(factor, 2))
    return false;
  for (auto [place, column] : llvm::enumerate(order))
    statistics.ownPowers[group * size + column] = std::pow(deviations[column] * factor[place * size + place], 2.F);
  llvm::append_range(statistics.order, order);
  llvm::append_range(statistics.deviations, deviations);
  if (group == 0)
    statistics.factor = std::move(factor);
  else
    llvm::append_range(statistics.factor, factor);
  return true;
}

InputStatistics InputObserver::finish() {
  if (numChosen == 0)
    return std::move(statistics);
  for (auto [sum, square] : llvm::zip(sums, squares)) {
    statistics.means.push_back(static_cast<float>(sum / static_cast<double>(numChosen)));
    statistics.powers.push_back(static_cast<float>(square / static_cast<double>(numChosen)));
  }
  statistics.ownPowers = statistics.powers;
  if (wantsCorrelations && statistics.isExercised()) {
    addPending();
    if (!llvm::all_of(llvm::seq(groups), [&](int64_t group) { return factorize(group); })) {
      statistics.order.clear();
      statistics.ownPowers = statistics.powers;
    }
  }
  return std::move(statistics);
}

} // namespace onnxopt::compression
