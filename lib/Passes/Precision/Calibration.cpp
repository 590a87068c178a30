#include "Precision/Calibration.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/Support/FileSystem.h>

#include <numeric>

namespace onnxopt {
namespace {

constexpr size_t numBins = 4096;

Expected<std::vector<std::string>> samplesIn(const Path &folder) {
  std::vector<std::string> paths;
  std::error_code cause;
  for (llvm::sys::fs::directory_iterator entry(folder.text, cause), end; !cause && entry != end;
       entry.increment(cause))
    if (StringRef(entry->path()).ends_with_insensitive(".npz") &&
        !StringRef(entry->path()).rsplit('/').second.starts_with("."))
      paths.push_back(entry->path());
  if (cause || paths.empty())
    return failAt(folder.location, "no samples in " + quote(folder.text) + (cause ? ": " + cause.message() : ""),
                  "save each with numpy.savez, keyed by input name");
  llvm::sort(paths);
  return paths;
}

/// NumPy's default types are wider than most models', so the width may differ.
Error adapt(Tensor &tensor, const Value &input) {
  const Type type = input.statedType();
  const ElementType element = type.elementType();
  const bool fitsShape =
      !type.hasRank() ||
      (type.rank() == tensor.rank() && llvm::all_of(llvm::zip(type.shape(), tensor.dims()), [](const auto &dims) {
         return !std::get<0>(dims).isConstant() || std::get<0>(dims).is(std::get<1>(dims));
       }));
  if (!fitsShape || isReal(element) != isReal(tensor.elementType()) ||
      !(isReal(element) || isInteger(element) || element == ElementType::Bool))
    return fail(quote(input.name()) + " is " + tensor.type().str() + ", but the model takes " + type.str());
  if (element != tensor.elementType())
    tensor = Tensor::ofReals(element, tensor.dims(), tensor.reals());
  if (isReal(element) && !llvm::all_of(tensor.reals(), [](double number) { return std::isfinite(number); }))
    return fail(quote(input.name()) + " holds a number that is not finite");
  return Error::success();
}

Expected<Feed> loadSample(const std::string &path, const Graph &graph) {
  auto arrays = loadTensors(path);
  if (!arrays)
    return arrays;
  const auto keys = llvm::to_vector(llvm::make_first_range(*arrays));
  Feed feed;
  for (const Value *input : graph.inputs()) {
    auto array = arrays->extract(input->name().str());
    if (!array && !input->isInitializer())
      return failAt(path, "there is no array for the input " + quote(input->name()) +
                              didYouMean(input->name(), SmallVector<std::string>(keys.begin(), keys.end())));
    if (Error error = array ? adapt(array.mapped(), *input) : Error::success())
      return inContext(std::move(error), path);
    feed.insert(std::move(array));
  }
  return feed;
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
  auto paths = samplesIn(folder);
  auto probe = paths ? Probe::create(model, values) : paths.takeError();
  if (!probe)
    return probe.takeError();
  std::vector<Observer> observers(values.size());
  auto observeSamples = [&](void (Observer::*add)(const Tensor &)) -> Error {
    for (const std::string &path : *paths) {
      auto feed = loadSample(path, model.graph());
      auto tensors = feed ? (*probe)->run(*feed) : feed.takeError();
      if (!tensors)
        return inContext(tensors.takeError(), path);
      for (auto [observer, tensor] : llvm::zip(observers, *tensors))
        (observer.*add)(tensor);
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
