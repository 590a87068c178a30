// Stores the weights of a model in fewer bits: all in one format, or each in the one that a search has chosen for
// it within a budget of loss.
#include "Builtins.h"
#include "Compression/CompressingPass.h"
#include "Compression/Search.h"
#include "Compression/Subset.h"

#include <llvm/ADT/StringMap.h>

#include <cmath>

namespace onnxopt {

using namespace compression;

namespace {

/// Every so many samples are held out of a search's calibration, but no more than so many in all.
constexpr size_t heldOutEvery = 4, mostHeldOut = 256;

/// The smallest weights lose the most and save the least, so a format for all weights spares them.
enum class Size {
  Tiny,  ///< Stays in floats. These are the first convolutions of a large network.
  Small, ///< Keeps 8 bits.
  Large,
};

/// How much of all weights those may be together: the small matrix products, and as much again the small others.
constexpr double shareOfTiny = 0.01, shareOfSmall = 0.1;
constexpr int64_t largestTiny = 1 << 16;

/// Gives `size` to the smallest weights of one sort that have together at most `share` of all elements.
void markSmallest(Size size, double share, ArrayRef<Weight> weights, function_ref<bool(const Weight &)> isOfSort,
                  std::vector<Size> &sizes) {
  double room = 0;
  for (const Weight &weight : weights)
    room += share * static_cast<double>(weight.numElements());
  auto order =
      llvm::filter_to_vector(llvm::seq(weights.size()), [&](size_t index) { return isOfSort(weights[index]); });
  std::ranges::stable_sort(order, {}, [&](size_t index) { return weights[index].numElements(); });
  for (const size_t index : order)
    if ((room -= static_cast<double>(weights[index].numElements())) >= 0)
      sizes[index] = size;
}

std::vector<Size> sizesOf(ArrayRef<Weight> weights) {
  auto isProduct = [](const Weight &weight) { return weight.isReadBy(Reader::Kind::Product); };
  auto mayBeTiny = [](const Weight &weight) {
    return weight.isReadBy(Reader::Kind::Convolution) && weight.numElements() <= largestTiny;
  };
  std::vector<Size> sizes(weights.size(), Size::Large);
  markSmallest(Size::Small, shareOfSmall, weights, isProduct, sizes);
  markSmallest(Size::Small, shareOfSmall, weights, std::not_fn(isProduct), sizes);
  markSmallest(Size::Tiny, shareOfTiny, weights, mayBeTiny, sizes);
  return sizes;
}

/// The indices of those to calibrate on, and of the others.
std::pair<std::vector<size_t>, std::vector<size_t>> split(size_t numSamples) {
  const size_t every = std::min(std::max(heldOutEvery, numSamples / mostHeldOut), numSamples);
  std::pair<std::vector<size_t>, std::vector<size_t>> parts;
  for (size_t index = 0; index < numSamples; ++index)
    (index % every == every - 1 ? parts.second : parts.first).push_back(index);
  return parts;
}

/// The formats of the options, as the target has them.
struct Schemes {
  std::optional<Scheme> ofAll;
  llvm::StringMap<std::optional<Scheme>> chosen; ///< By layer; nothing for floats.
  std::vector<Scheme> searched;
  bool mayLeaveFloat = false, hasStatic = false;
  int64_t opset = 0;
};

struct Compress : CompressingPass {
  static constexpr PassInfo info{"compress",
                                 "Store weights in 8 or 4 bits: in one format, or as a budget of loss allows",
                                 Numerics::Lossy, false, "format"};
  Option<std::optional<Name>> format{
      *this,
      "format",
      {},
      "For all weights: w4, w8, dynamic-int8, int8 or a plugin's. Without it, the pass searches"};
  Option<std::optional<int64_t>> blockSize{
      *this, "block-size", {}, "How many weights share a scale in w4 and w8: 16 to 256, or 0 for a whole channel"};
  Option<std::optional<bool>> symmetric{
      *this, "symmetric", {}, "Leave out zero points; by default w8 does, and w4 if the target lacks them"};
  Option<std::optional<bool>> reduceRange{*this,
                                          "reduce-range",
                                          {},
                                          "In the int8 formats, keep the weights so small that x86 processors "
                                          "without VNNI do not saturate; by default unless the target lacks uint8"};
  Choice goal{*this, "goal", {"size", "speed"}, "What the search spends the budget on"};
  Option<std::optional<double>> maxKl{*this, "max-kl", {}, "A limit of the search; by default that of --max-kl"};
  Option<std::optional<double>> minCosine{*this, "min-cosine", {}, "The same for --min-cosine"};
  Option<std::optional<double>> minSnr{*this, "min-snr", {}, "The same for --min-snr"};
  Option<std::optional<double>> minTop1{*this, "min-top1", {}, "The same for --min-top1"};
  Option<std::vector<Name>> formats{
      *this,
      "formats",
      {},
      "What the search chooses from, such as [w4/128, w4, w8, float]; by default it follows the goal"};
  Option<NameMap<Name>> choices{
      *this, "choices", {}, "The formats of single layers, by their names in the report. There is then no search"};

  bool searches() const { return !*format && choices.location().empty(); }
  bool isStatic() const override { return *format ? (*format)->text == "int8" : *goal == "speed"; }

  Budget budget() const {
    auto complement = [](std::optional<double> number) {
      return number ? std::optional(1 - *number) : std::nullopt;
    };
    return {{*maxKl, complement(*minCosine), *minSnr ? std::optional(std::pow(10, -**minSnr / 10)) : std::nullopt,
             complement(*minTop1)}};
  }

  std::vector<Name> searchedFormats() const {
    if (*format || !formats->empty())
      return *format ? std::vector<Name>() : *formats;
    std::vector<Name> names = {{"float", ""}, {"w8", ""}, {"w4", ""}};
    if (*goal == "speed")
      names.insert(names.end(), {{"dynamic-int8", ""}, {"int8", ""}});
    else if (!*blockSize)
      names.push_back({"w4/128", ""});
    return names;
  }

  Error validateLimits() const {
    if (!(maxKl->value_or(0) >= 0))
      return failAt(maxKl.location(), "expected a number of at least 0");
    if (!(std::abs(minCosine->value_or(0)) <= 1))
      return failAt(minCosine.location(), "expected a number from -1 to 1");
    if (!(minTop1->value_or(0) >= 0 && minTop1->value_or(0) <= 1))
      return failAt(minTop1.location(), "expected a share from 0 to 1");
    if (searches() && budget().mainMeasure() == NumMeasures)
      return fail("the search needs a budget", "give --max-kl, --min-cosine, --min-snr or --min-top1; or one "
                                               "format for all weights, as the presets w8 and w4 do");
    return Error::success();
  }

  Error validate(const Registry &registry) override {
    std::vector<Name> names = searchedFormats();
    llvm::append_range(names, llvm::make_second_range(*choices));
    if (*format)
      names.push_back(**format);
    for (const Name &name : names)
      if (Error error = FormatName::parse(name, registry).takeError())
        return error;
    if (Error error =
            llvm::joinErrors(checkBlockSize(blockSize->value_or(0), blockSize.location()), validateLimits()))
      return error;
    const bool hasBlocks = llvm::any_of(names, [](const Name &name) {
      return StringRef(name.text).starts_with("w4") || StringRef(name.text).starts_with("w8");
    });
    if (!hasBlocks && (blockSize->value_or(0) != 0 || !symmetric->value_or(true)))
      return fail("block-size and symmetric are for the formats w4 and w8");
    const bool needsSamples = !*format || llvm::any_of(names, [](const Name &name) { return name.text == "int8"; });
    if (needsSamples && samples->text.empty())
      return fail(Twine(*format ? "the format int8" : "the search") + " needs samples",
                  "give them with --samples=DIR");
    return Error::success();
  }

  /// Nothing for floats.
  Expected<std::optional<Scheme>> schemeNamed(const Name &name, const Forms &forms, Schemes &all,
                                              const Registry &registry) const {
    FormatName parsed = llvm::cantFail(FormatName::parse(name, registry));
    if (parsed.family == floatFormat)
      return std::nullopt;
    // This is also what a weight falls back to that can have no blocks.
    if (name.text != Scheme::perChannel().name)
      parsed.isSymmetric = *symmetric;
    parsed.reducesRange = *reduceRange;
    parsed.blockSize = parsed.blockSize ? parsed.blockSize : *blockSize;
    auto scheme = schemeOf(parsed, forms);
    if (!scheme)
      return inContext(scheme.takeError(), StringRef(name.location).starts_with("<") ? "" : name.location);
    all.hasStatic |= scheme->activations == Scheme::Activations::Static;
    all.opset = std::max(all.opset, scheme->opset(forms));
    return std::move(*scheme);
  }

  Expected<Schemes> resolve(const Forms &forms, const Registry &registry) const {
    Schemes all;
    if (Error error = *format ? schemeNamed(**format, forms, all, registry).moveInto(all.ofAll) : Error::success())
      return error;
    for (const auto &[layer, name] : *choices)
      if (Error error = schemeNamed(name, forms, all, registry).moveInto(all.chosen[layer.text]))
        return error;
    for (const Name &name : searchedFormats()) {
      auto scheme = schemeNamed(name, forms, all, registry);
      if (!scheme && !formats->empty())
        return scheme.takeError();
      // Of the usual formats, those are left out that the target lacks.
      if (!scheme)
        llvm::consumeError(scheme.takeError());
      else if (*scheme)
        all.searched.push_back(std::move(**scheme));
      else
        all.mayLeaveFloat = true;
    }
    return all;
  }

  Expected<std::vector<std::vector<Scheme>>> schemesOf(ArrayRef<Weight> weights, const Schemes &all,
                                                       const Forms &forms) const {
    const auto names = llvm::map_to_vector(weights, [](const Weight &weight) { return weight.name; });
    for (const Name &layer : llvm::make_first_range(*choices))
      if (!llvm::is_contained(names, layer.text))
        return failAt(layer.location, "no layer with a weight to compress is named " + quote(layer.text) +
                                          didYouMean(layer.text, names));
    std::vector<std::vector<Scheme>> schemes;
    for (auto [weight, size] : llvm::zip_equal(weights, sizesOf(weights))) {
      std::vector<Scheme> &own = schemes.emplace_back();
      auto add = [&](const std::optional<Scheme> &scheme) {
        const auto fitted = scheme ? std::optional(fittedTo(weight, *scheme, forms)) : std::nullopt;
        // Rows of a few weights take more room with their scales.
        const bool grows = fitted && !all.hasStatic && fitted->bytesOf(weight) >= weight.matrix.tensor.byteSize();
        if (fitted && !grows && std::ranges::find(own, fitted->name, &Scheme::name) == own.end())
          own.push_back(*fitted);
      };
      if (searches())
        llvm::for_each(all.searched, add);
      else if (const auto chosen = all.chosen.find(weight.name); chosen != all.chosen.end())
        add(chosen->second);
      else if (!all.ofAll || all.ofAll->plugin || all.hasStatic || size == Size::Large)
        add(all.ofAll);
      else if (size == Size::Small)
        add(all.ofAll->bits() < 8 ? llvm::cantFail(schemeOf({"w8"}, forms)) : all.ofAll);
    }
    return schemes;
  }

  Error run(Model &, PassContext &context) override {
    auto source = openSamples(context);
    if (!source)
      return source.takeError();
    // Saved choices split the samples as their search did, and so give the same numbers.
    std::optional<Subset> seen, unseen;
    if (!*format) {
      if ((*source)->size() < 2)
        return failAt(samples->location,
                      "the search needs samples to calibrate on and others to verify on, but there is only one");
      auto [first, second] = split((*source)->size());
      seen.emplace(**source, std::move(first));
      unseen.emplace(**source, std::move(second));
    }
    const Forms forms(context);
    auto all = resolve(forms, context.registry());
    if (!all)
      return all.takeError();
    Summary summary;
    Plan plan = {{}, {}, Ranges(), StaticSettings::suitedTo(forms)};
    CalibrationRequest request = {.samples = seen ? &*seen : source->get()};
    const Preparation preparation = {all->opset, /*takesAllLayers=*/false,
                                     all->hasStatic ? request.samples : nullptr};
    if (Error error = prepare(preparation, summary, context).moveInto(plan.weights))
      return error;
    if (Error error = schemesOf(plan.weights, *all, forms).moveInto(request.schemes))
      return error;
    auto calibration = calibrateFor(plan, std::move(request), context);
    if (!calibration)
      return calibration.takeError();
    plan.ranges = calibration->ranges;
    for (const Calibration::Result &result : calibration->results)
      plan.encodings.push_back(result.encodings.empty() ? nullptr : &result.encodings.front());
    if (!searches() || llvm::all_of(plan.encodings, std::logical_not()))
      return finish(info.name, plan, *calibration, choices->empty() ? "too small to be worth the loss" : "chosen",
                    std::move(summary), context);

    auto found =
        search({plan, *calibration, *seen, *unseen, exclusions(), budget(), *goal == "speed", all->mayLeaveFloat},
               context);
    if (!found)
      return found.takeError();
    plan.encodings = std::move(found->encodings);
    summary.search = std::move(found->report);
    if (summary.search->keepsBudget)
      return finish(info.name, plan, *calibration,
                    *goal == "speed" ? "floats are faster, or the budget needs them" : "the budget needs floats",
                    std::move(summary), context);
    context.record(summary);
    return fail("no choice of formats keeps the budget", "the closest has " + summary.search->outcome);
  }
};

} // namespace

void registerCompress(Registry &registry) { registry.addPass<Compress>(); }

} // namespace onnxopt
