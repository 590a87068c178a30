#include "Precision/Calibration.h"

#include <onnxopt/Toolkit/Samples.h>

#include <numeric>

namespace onnxopt {
namespace {

constexpr size_t numBins = 4096;

/// One such number would make every range after it useless.
Error checkFinite(const Feed &feed) {
  for (const auto &[name, tensor] : feed)
    if (isReal(tensor.elementType()) &&
        !llvm::all_of(tensor.reals(), [](double number) { return std::isfinite(number); }))
      return fail(quote(name) + " holds a number that is not finite");
  return Error::success();
}

/// Calls `visit` with the elements of a float tensor, in runs that lie in one channel.
void forEachRun(const Tensor &tensor, function_ref<void(int64_t channel, ArrayRef<float>)> visit) {
  if (tensor.numElements() == 0)
    return;
  const Tensor::View view(tensor);
  const int64_t channels = tensor.rank() > 1 ? tensor.dims()[1] : 1;
  const int64_t length = tensor.numElements() / (tensor.rank() > 1 ? tensor.dims()[0] * channels : 1);
  std::vector<float> run(length);
  for (int64_t index = 0; index * length < tensor.numElements(); ++index) {
    std::memcpy(run.data(), view.bytes().data() + index * length * sizeof(float), length * sizeof(float));
    visit(index % channels, run);
  }
}

struct Observer {
  void addRange(const Tensor &tensor) {
    const size_t channels = tensor.rank() > 1 ? tensor.dims()[1] : 1;
    hasChannels &= sums.empty() || sums.size() == channels;
    sums.resize(channels);
    count += tensor.numElements();
    forEachRun(tensor, [&](int64_t channel, ArrayRef<float> run) {
      const auto [low, high] = std::ranges::minmax(run);
      statistics.low = std::min<double>(statistics.low, low);
      statistics.high = std::max<double>(statistics.high, high);
      sums[channel] += std::reduce(run.begin(), run.end(), 0.0);
      statistics.isFinite &= std::isfinite(sums[channel]);
    });
  }

  double binWidth() const { return (statistics.high - statistics.low) / numBins; }

  void addToBins(const Tensor &tensor) {
    if (!statistics.isUsable() || binWidth() == 0)
      return;
    bins.resize(numBins);
    forEachRun(tensor, [&, perUnit = 1 / binWidth()](int64_t, ArrayRef<float> run) {
      for (float number : run)
        ++bins[static_cast<size_t>(std::fmin(std::fmax((number - statistics.low) * perUnit, 0), numBins - 1))];
    });
  }

  Statistics finish(double percentile) {
    auto binsToDrop = [&](auto first) {
      const double spare = static_cast<double>(count) * (100 - percentile) / 200;
      size_t number = 0;
      for (int64_t dropped = *first; number + 1 < bins.size() && static_cast<double>(dropped) <= spare; ++number)
        dropped += *++first;
      return static_cast<double>(number);
    };
    if (const double width = binWidth(); !bins.empty()) {
      statistics.low += width * binsToDrop(bins.begin());
      statistics.high -= width * binsToDrop(bins.rbegin());
    }
    if (hasChannels && count != 0)
      for (double sum : sums)
        statistics.channelMeans.push_back(sum * static_cast<double>(sums.size()) / static_cast<double>(count));
    return statistics;
  }

  Statistics statistics;
  std::vector<double> sums;
  std::vector<int64_t> bins;
  int64_t count = 0;
  bool hasChannels = true;
};

} // namespace

Expected<llvm::DenseMap<const Value *, Statistics>> calibrate(const Model &model, ArrayRef<Value *> values,
                                                              const Path &folder, double percentile) {
  auto source = samples::openFolder(folder.text, model);
  if (!source)
    return inContext(source.takeError(), folder.location);
  auto watcher = runtime::Watcher::create(model, values);
  if (!watcher)
    return watcher.takeError();
  std::vector<Observer> observers(values.size());
  auto observeSamples = [&](void (Observer::*add)(const Tensor &)) -> Error {
    auto observe = [&](size_t position, const Tensor &tensor) { (observers[position].*add)(tensor); };
    for (size_t index = 0; index < (*source)->size(); ++index) {
      auto feed = (*source)->read(index);
      if (Error error = feed ? checkFinite(*feed) : feed.takeError())
        return inContext(std::move(error), (*source)->nameOf(index));
      if (Error error = (*watcher)->run(*feed, observe))
        return inContext(std::move(error), (*source)->nameOf(index));
    }
    return Error::success();
  };
  if (Error error = observeSamples(&Observer::addRange))
    return error;
  if (percentile < 100)
    if (Error error = observeSamples(&Observer::addToBins))
      return error;
  llvm::DenseMap<const Value *, Statistics> statistics;
  for (auto [value, observer] : llvm::zip(values, observers))
    statistics[value] = observer.finish(percentile);
  return statistics;
}

} // namespace onnxopt
