#include "Compression/Round/Calibration.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/EquivalenceClasses.h>
#include <llvm/ADT/StringExtras.h>

#include <cmath>
#include <deque>

namespace onnxopt::compression {
namespace {

using enum Reader::Kind;

/// A matrix product whose results would have more noise than this, as a share of their power, keeps its input in
/// floats. That is 20 dB.
constexpr double maxStaticNoise = 0.01;
/// A kernel may round its data in blocks, which is much faster, if that adds at most so many times the noise of the
/// weight. Equally wide codes add about as much.
constexpr double maxNoiseOfData = 3;
/// A bias stays within so many steps of int32, which leaves room for the products and for a narrower range. The
/// steps are those of an input of 8 bits, and one of 16 has 256 times as many.
constexpr double largestBias = 0x1p24, largestBiasFor16Bits = 0x1p22;

/// The weights that multiply the same data, as those of queries, keys and values do.
struct Group {
  std::vector<size_t> weights;
  std::vector<const Reader *> readers; ///< One for each value of the data.
  std::optional<InputObserver> observer;
  size_t numFinished = 0;
};

/// Readers of one value see the same rows of it only if they take it along its last axis.
const void *inputOf(const Reader &reader) {
  const bool takesRows = reader.kind != Convolution && reader.node->intAttribute("transA", 0) == 0;
  return takesRows ? static_cast<const void *>(reader.node->operand(0)) : &reader;
}

/// Whether all readers that multiply data see equally many columns of it.
bool hasOneView(const Weight &weight) {
  return llvm::all_equal(
      llvm::map_range(weight.readers, [](const Reader &reader) { return reader.node->intAttribute("group", 1); }));
}

bool canBeSmoothed(const Weight *weight) {
  return weight->isOnlyReadBy({Product, Lookup}) && llvm::none_of(weight->readers, [](const Reader &reader) {
           return reader.node->intAttribute("transA", 0) != 0;
         });
}

/// The rows that are looked up in a table pay for what its head gains: a column that is scaled up coarsens all
/// others in its block. So for a table, no factor lies far from the usual one.
Smoothing temperedFor(ArrayRef<const Weight *> weights, Smoothing smoothing) {
  constexpr float reach = 2;
  if (smoothing.empty() || llvm::none_of(weights, [](const Weight *weight) { return weight->isReadBy(Lookup); }))
    return smoothing;
  Smoothing sorted = smoothing;
  llvm::sort(sorted);
  const auto median = sorted[sorted.size() / 2];
  for (auto &factor : smoothing)
    factor = std::clamp(factor, median / reach, median * reach);
  return smoothing;
}

/// Where the weights are tiny beside the bias, a coarser scale keeps that within int32.
std::vector<float> scalesForBiases(const Weight &weight, double inputStep, const StaticSettings &statics) {
  const double limit = statics.coding.isWide() || statics.widensTo16Bits ? largestBiasFor16Bits : largestBias;
  std::vector<float> scales(weight.matrix.rows());
  for (const Reader &reader : weight.readers) {
    if (!statics.canBeStatic(reader))
      continue;
    const auto layer = ops::LinearLayer::match(*reader.node);
    const std::vector<double> bias = layer->bias() ? constantOf(layer->bias()).reals() : std::vector<double>(1);
    const double perUnit = std::abs(layer->biasFactor) / (layer->productFactor * reader.factor * inputStep * limit);
    for (auto [row, scale] : llvm::enumerate(scales))
      if (const auto least = static_cast<float>(std::abs(bias[row % bias.size()]) * perUnit); std::isfinite(least))
        scale = std::max(scale, least);
  }
  return scales;
}

/// What the samples have shown, by the first weight of each group. It lacks the correlations, which are large, and
/// which gain little in 8 bits.
using Memory = std::map<std::string, InputStatistics>;

class Calibrator final : public samples::Observer {
public:
  Calibrator(const CalibrationRequest &request, PassContext &context) : request(request), context(context) {
    calibration.results.resize(request.weights.size());
    if (std::any *shared = context.sharedCalibration())
      memory = shared->has_value() ? std::any_cast<Memory>(shared) : &shared->emplace<Memory>();
  }

  Expected<Calibration> run() {
    std::vector<size_t> unobserved = formGroups();
    if (isRemembered()) {
      for (const Group &group : groups)
        encodeGroup(group, memory->at(nameOf(group)));
      notRun.clear();
    } else if (!watches.empty()) {
      if (Error error = samples::watchInStages(context.model(), *request.samples, watches, *this))
        return error;
    }
    for (auto [done, index] : llvm::enumerate(unobserved)) {
      context.progress("rounding the weights", static_cast<double>(done) / static_cast<double>(unobserved.size()));
      for (const Format &format : request.formats[index])
        encode(index, {.isThorough = request.samples != nullptr}, {formatWithoutStatistics(index, format)});
    }
    for (auto [weight, result] : llvm::zip_equal(request.weights, calibration.results))
      result.isIdle |= llvm::all_of(weight.readers, [&](const Reader &reader) { return notRun.contains(&reader); });
    warnOfIdleLayers();
    return std::move(calibration);
  }

private:
  /// What one watch is for: the input of a group's reader, a reader that is only seen to run, or a range.
  struct Duty {
    Group *group;
    const Reader *reader;
    const CalibrationRequest::Ranged *ranged = nullptr;
    Histogram histogram = {};
  };

  const std::string &nameOf(const Group &group) const { return request.weights[group.weights.front()].name; }

  bool isRemembered() const {
    auto isWide = [](const Format &format) { return format.grid.bits() == 8; };
    return memory && request.ranged.empty() &&
           llvm::all_of(request.formats, [&](ArrayRef<Format> formats) { return llvm::all_of(formats, isWide); }) &&
           llvm::all_of(groups, [&](const Group &group) { return memory->contains(nameOf(group)); });
  }

  /// Nothing is learnt of the input of a transposed convolution, which can run on integers all the same.
  Format formatWithoutStatistics(size_t index, const Format &format) const {
    return request.weights[index].isOnlyReadBy(Other) ? format : withoutStaticScales(format);
  }

  void remember(const Group &group, InputStatistics inputs) {
    inputs.order = {};
    inputs.factor = inputs.deviations = std::vector<float>();
    inputs.ownPowers = inputs.powers;
    (*memory)[nameOf(group)] = std::move(inputs);
  }

  /// Returns the weights that belong to none.
  std::vector<size_t> formGroups() {
    llvm::EquivalenceClasses<const void *> classes;
    std::vector<size_t> unobserved;
    for (auto [index, weight] : llvm::enumerate(request.weights)) {
      for (const Reader &reader : weight.readers)
        if (request.samples && reader.multipliesData && hasOneView(weight) && !request.formats[index].empty())
          classes.unionSets(&weight, inputOf(reader));
      if (classes.findLeader(&weight) == classes.member_end())
        unobserved.push_back(index);
    }
    llvm::DenseMap<const void *, Group *> byLeader;
    llvm::DenseSet<const void *> inputs;
    for (auto [index, weight] : llvm::enumerate(request.weights)) {
      if (classes.findLeader(&weight) == classes.member_end())
        continue;
      Group *&group = byLeader[classes.getLeaderValue(&weight)];
      group = group ? group : &groups.emplace_back();
      group->weights.push_back(index);
      for (const Reader &reader : weight.readers)
        if (reader.multipliesData && inputs.insert(inputOf(reader)).second)
          group->readers.push_back(&reader);
    }
    // A decoder's logits are all that counts, and its head moves them the most.
    const Feedback feedbackOfTables =
        llvm::expectedToOptional(Decoder::of(context.model())) ? Feedback::Damped : Feedback::None;
    for (Group &group : groups) {
      const bool isForTable =
          llvm::any_of(group.weights, [&](size_t index) { return request.weights[index].isReadBy(Lookup); });
      group.observer.emplace(*group.readers.front(), *request.samples,
                             isForTable ? feedbackOfTables : Feedback::Whole);
      for (const Reader *reader : group.readers) {
        watches.push_back({reader->node->operand(0), group.observer->bytesHeld() / group.readers.size()});
        duties.push_back({&group, reader});
      }
    }
    // The data of a layer in a branch may be computed outside it, and so even if the layer does not run.
    for (const Group &group : groups)
      for (const size_t index : group.weights)
        for (const Reader &reader : request.weights[index].readers)
          if (Value *result = reader.node->result();
              result && &reader.node->operand(0)->graph() != &result->graph()) {
            watches.push_back({result, 0});
            duties.push_back({nullptr, &reader});
            notRun.insert(&reader);
          }
    for (const CalibrationRequest::Ranged &ranged : request.ranged) {
      watches.push_back({ranged.value, Histogram::bytesHeld});
      duties.push_back({nullptr, nullptr, &ranged});
    }
    return unobserved;
  }

  void see(size_t position, const Tensor &tensor) override {
    Duty &duty = duties[position];
    if (duty.group)
      duty.group->observer->add(*duty.reader, tensor);
    else if (duty.reader)
      notRun.erase(duty.reader);
    else
      duty.histogram.add(tensor);
  }

  void finish(size_t position) override {
    Duty &duty = duties[position];
    if (duty.ranged) {
      const Histogram histogram = std::exchange(duty.histogram, {});
      const Coding &coding = request.statics.coding;
      calibration.ranges[duty.ranged->value] = {
          histogram.rangeBy(request.rangeRule, coding, duty.ranged->narrowBounds),
          histogram.rangeBy(request.rangeRule, coding.widened(), duty.ranged->wideBounds), histogram.isWhole(),
          histogram.holdsMaskValue()};
    } else if (duty.group && ++duty.group->numFinished == duty.group->readers.size()) {
      InputStatistics inputs = duty.group->observer->finish();
      duty.group->observer.reset();
      encodeGroup(*duty.group, inputs);
      if (memory)
        remember(*duty.group, std::move(inputs));
    }
  }

  void progress(double share) override { context.progress("running the samples", share); }

  void encode(size_t index, RoundingSettings settings, Encoding encoding) {
    const Weight &weight = request.weights[index];
    if (Encoding trial = encoding;
        encoding.format.grid.hasOneScale && round(weight, {.leastScales = settings.leastScales}, trial)) {
      const std::vector<double> scales = trial.matrix.scales.reals();
      settings.leastScales.assign(scales.size(), static_cast<float>(*llvm::max_element(scales)));
    }
    if (!round(weight, settings, encoding)) {
      calibration.results[index].isUnsound = true;
      return;
    }
    if (encoding.format.activations == Activations::InBlocks) {
      encoding.matrix.mayRoundData =
          settings.inputs && encoding.activationNoise <= maxNoiseOfData * encoding.weightNoise;
      encoding.activationNoise = encoding.matrix.mayRoundData ? encoding.activationNoise : 0;
    }
    calibration.results[index].encodings.push_back(std::move(encoding));
  }

  void encodeGroup(const Group &group, const InputStatistics &inputs) {
    const auto weights = llvm::map_to_vector(group.weights, [&](size_t index) { return &request.weights[index]; });
    if (inputs.hadNonFinite && !std::exchange(hasToldOfNonFinite, true))
      context.note("the samples give " + group.readers.front()->node->describe() +
                   " numbers that are not finite; those are passed over");
    if (!inputs.isExercised()) {
      for (const size_t index : group.weights) {
        calibration.results[index].isIdle = true;
        for (const Format &format : request.formats[index])
          encode(index, {.isThorough = true}, {withoutStaticScales(format)});
      }
      return;
    }
    const NoiseModel noise(inputs, weights);
    std::map<std::string, std::shared_ptr<const Smoothing>> smoothings;
    for (auto [place, index] : llvm::enumerate(group.weights)) {
      calibration.results[index].multiplyAdds =
          static_cast<double>(inputs.numRows) * static_cast<double>(weights[place]->numElements());
      for (const Format &format : request.formats[index]) {
        std::shared_ptr<const Smoothing> &smoothing = smoothings[format.name];
        if (!smoothing) {
          // The factors take as much room as eight rows of 4 bits.
          constexpr int64_t leastRows = 32;
          const bool isWorthItsBytes = format.activations == Activations::ByRow ||
                                       format.activations == Activations::Static ||
                                       weights.front()->matrix.rows() >= leastRows;
          // An NPU would round the factors, and the input before it is divided.
          const bool staysExact =
              format.activations != Activations::Static || request.statics.placement != Placement::EveryNode;
          const bool isWanted = isWorthItsBytes && staysExact && format.grid.levels.empty() &&
                                !format.grid.hasOneScale && llvm::all_of(weights, canBeSmoothed);
          smoothing = std::make_shared<Smoothing>(isWanted ? temperedFor(weights, noise.bestSmoothing(format))
                                                           : Smoothing());
        }
        const Encoding encoding = {.format = format,
                                   .smoothing = smoothing->empty() ? nullptr : smoothing,
                                   .zeroPoint = noise.bestZeroPoint(*smoothing),
                                   .smoothedRange = noise.rangeAfter(*smoothing),
                                   .activationNoise = noise.activationNoise(place, format, *smoothing)};
        if (format.activations != Activations::Static)
          encode(index, {&inputs, true}, encoding);
        else
          encodeStatic(index, inputs, encoding, noise.activationNoiseShare(format, *smoothing));
      }
    }
  }

  void encodeStatic(size_t index, const InputStatistics &inputs, const Encoding &encoding, double noiseShare) {
    const Weight &weight = request.weights[index];
    // A percentile is the user's own way to deal with outliers.
    const StaticSettings &statics = request.statics;
    const bool mayStayFloat = statics.mixesPrecisions && statics.placement != Placement::EveryNode &&
                              !statics.coding.isWide() && !statics.coding.isFloat8() &&
                              request.rangeRule.method != RangeRule::Method::Percentile;
    if (weight.isReadBy(Product) && noiseShare > maxStaticNoise && mayStayFloat) {
      context.remark(*weight.readers.front().node,
                     "its input stays in floats, since no one scale fits all its rows");
      calibration.results[index].hasUnevenRows = true;
      return encode(index, {&inputs, true}, {withoutStaticScales(encoding.format)});
    }
    encode(index, {&inputs, true, scalesForBiases(weight, Coding().stepOf(encoding.smoothedRange), statics)},
           encoding);
  }

  void warnOfIdleLayers() const {
    constexpr size_t maxNamed = 3;
    SmallVector<std::string> names;
    for (auto [weight, result] : llvm::zip(request.weights, calibration.results))
      if (result.isIdle)
        names.push_back(llvm::find_if(weight.readers, std::mem_fn(&Reader::multipliesData))->node->describe());
    if (names.empty())
      return;
    const std::string more =
        names.size() > maxNamed ? " and " + std::to_string(names.size() - maxNamed) + " more layers" : "";
    context.warn("the samples never exercise " + llvm::join(ArrayRef(names).take_front(maxNamed), ", ") + more +
                 ": such a layer never runs, or gets only zeros, so nothing shows what its rounding loses");
  }

  const CalibrationRequest &request;
  PassContext &context;
  Memory *memory = nullptr;
  Calibration calibration;
  std::deque<Group> groups;
  std::vector<samples::Watch> watches;
  std::vector<Duty> duties;
  llvm::DenseSet<const Reader *> notRun;
  bool hasToldOfNonFinite = false;
};

} // namespace

Expected<Calibration> calibrate(const CalibrationRequest &request, PassContext &context) {
  return Calibrator(request, context).run();
}

} // namespace onnxopt::compression
