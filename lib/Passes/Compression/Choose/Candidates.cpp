#include "Compression/Choose/Candidates.h"

#include "Compression/Formats/Channels.h"
#include "Compression/Formats/FormatName.h"
#include "Compression/Formats/Packing.h"

namespace onnxopt::compression {
namespace {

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
  auto order = filterToVector(llvm::seq(weights.size()), [&](size_t index) { return isOfSort(weights[index]); });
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

/// A depthwise convolution has kernels of its own, but none on float8.
bool isLargeEnough(const Reader &reader, int64_t leastChannels, bool isFloat8) {
  const auto layer = ops::LinearLayer::match(*reader.node);
  const int64_t inputs = reader.dims[1 - layer->weightOutputAxis], outputs = reader.layout.rows();
  const bool isDepthwise = layer->groups > 1 && inputs == 1;
  return outputs >= leastChannels && (inputs >= leastChannels || (isDepthwise && !isFloat8));
}

} // namespace

Expected<std::optional<Format>> Candidates::configure(const Name &name, PassContext &context) {
  const FormatName parsed = llvm::cantFail(FormatName::parse(name, context.registry()));
  if (!parsed.registered)
    return std::nullopt;
  if (context.target().isSlowIn(name.text) && name.text != "w8") {
    if (!job->searches())
      context.warn(context.target().name() + " runs " + name.text +
                   " far more slowly than floats, so the weights become w8");
    return configure({"w8", name.location}, context);
  }
  FormatOptions options = job->formatOptions;
  // This is also what a weight falls back to that can have no blocks.
  if (name.text == perChannel().name)
    options.isSymmetric.reset();
  auto format = parsed.configure(options, context);
  if (!format)
    return inContext(format.takeError(), StringRef(name.location).starts_with("<") ? "" : name.location);
  hasStatic |= format->activations == Activations::Static;
  const bool isFloat8 = codeTypeOf(format->grid) == ElementType::Float8E4M3FN;
  hasStaticIntegers |= format->activations == Activations::Static && !isFloat8;
  hasFloat8 |= isFloat8;
  hasOnlyInt8Statics &= format->activations != Activations::Static || format->grid.isPerChannel();
  if (hasFloat8 && hasStaticIntegers)
    return failAt(name.location, "the activations of one model are either fp8 or integers");
  opset = std::max({opset, format->opset, opsetOfChannels});
  return std::move(*format);
}

Expected<Candidates> Candidates::create(const Job &job, PassContext &context) {
  Candidates all(job);
  all.leastChannels = context.target().quantization().leastChannels;
  if (Error error = job.format ? all.configure(*job.format, context).moveInto(all.ofAll) : Error::success())
    return error;
  all.takesAllLayers = job.takesAllLayers || (all.hasStatic && !job.choices);
  all.ofSmall = all.ofAll;
  if (all.ofAll && all.ofAll->grid.bits() < 8)
    all.ofSmall =
        llvm::cantFail(llvm::cantFail(FormatName::parse({all.hasStatic ? "int8" : "w8", ""}, context.registry()))
                           .configure({.reducesRange = job.formatOptions.reducesRange,
                                       .hasHalfScales = job.formatOptions.hasHalfScales},
                                      context));
  for (const auto &[layer, name] : job.choices.value_or(NameMap<Name>()))
    if (Error error = all.configure(name, context).moveInto(all.chosen.emplace_back()))
      return error;
  for (const Name &name : job.searched) {
    auto format = all.configure(name, context);
    if (!format && !job.mayDropSearched)
      return format.takeError();
    if (!format)
      llvm::consumeError(format.takeError());
    else if (*format)
      all.searched.push_back(std::move(**format));
    else
      all.mayLeaveFloat = true;
  }
  return all;
}

std::optional<Format> Candidates::fitted(const Format &format, const Weight &weight,
                                         const StaticSettings &statics) const {
  Format own = format.fitTo ? format.fitTo(format, weight.facts()) : format;
  if (own.activations == Activations::Static) {
    own.grid.hasHalfScales = statics.coding.hasHalfSteps;
    auto canBeStatic = [&](const Reader &reader) { return statics.canBeStatic(reader); };
    auto gains = [&](const Reader &reader) {
      return canBeStatic(reader) && !statics.staysInFloats(*reader.node) &&
             isLargeEnough(reader, leastChannels, hasFloat8);
    };
    if (llvm::none_of(weight.readers, gains)) {
      // An NPU takes it as any other constant. A runtime on float16 would decode a layer's weight in each run.
      const bool staysHalf =
          statics.coding.hasHalfSteps && (hasFloat8 || llvm::any_of(weight.readers, canBeStatic));
      if (statics.placement == Placement::EveryNode || staysHalf)
        return std::nullopt;
      own = withoutStaticScales(own);
    }
  }
  own.grid.hasOneScale |= job->hasOneScale && own.grid.isPerChannel();
  // Rows of a few weights take more room with their scales.
  const bool grows = !hasStatic && !takesAllLayers && weight.bytesIn(own.grid) >= weight.matrix.tensor.byteSize();
  // Beside a float weight that stays, a copy is of use only to a kernel on integers.
  if (grows || (weight.hasOtherReaders && !own.usesIntegerProducts()))
    return std::nullopt;
  return own;
}

Expected<std::vector<std::optional<size_t>>> Candidates::choicesOf(ArrayRef<Weight> weights) const {
  const auto names = llvm::map_to_vector(weights, [](const Weight &weight) { return weight.name; });
  llvm::StringMap<size_t> positions;
  for (auto [position, name] : llvm::enumerate(names))
    positions[name] = position;
  std::vector<std::optional<size_t>> byName(weights.size()), byGlob(weights.size());
  const NameMap<Name> choices = job->choices.value_or(NameMap<Name>());
  for (auto [entry, layer] : llvm::enumerate(llvm::make_first_range(choices))) {
    if (positions.contains(layer.text)) {
      byName[positions.at(layer.text)] = entry;
      continue;
    }
    const selectors::Selection glob(layer);
    if (llvm::none_of(names, [&](StringRef name) { return glob.contains(name); }))
      return failAt(layer.location, "no layer with a weight to compress is named " + quote(layer.text) +
                                        didYouMean(layer.text, names));
    for (auto [name, own] : llvm::zip_equal(names, byGlob))
      own = glob.contains(name) ? entry : own;
  }
  for (auto [own, other] : llvm::zip_equal(byName, byGlob))
    own = own ? own : other;
  return byName;
}

Expected<std::vector<std::vector<Format>>> Candidates::of(ArrayRef<Weight> weights,
                                                          const StaticSettings &statics) const {
  auto choices = choicesOf(weights);
  if (!choices)
    return choices.takeError();
  const bool spares =
      ofAll && ofAll->sparesSmallWeights && job->sparesSmallWeights && !hasStatic && !takesAllLayers;
  const bool sparesStatic =
      ofAll && ofAll->sparesSmallWeights && job->sparesSmallWeights && ofAll->activations == Activations::Static;
  std::vector<std::vector<Format>> formats;
  for (auto [weight, size, choice] : llvm::zip_equal(weights, sizesOf(weights), *choices)) {
    std::vector<Format> &own = formats.emplace_back();
    auto add = [&](const std::optional<Format> &wanted) {
      std::optional<Format> format = wanted ? fitted(*wanted, weight, statics) : std::nullopt;
      if (format && std::ranges::find(own, format->name, &Format::name) == own.end())
        own.push_back(std::move(*format));
    };
    if (job->searches())
      llvm::for_each(searched, add);
    else if (choice)
      add(chosen[*choice]);
    else if (weight.needsBits || (sparesStatic && size != Size::Large))
      add(ofSmall);
    else if (!spares || size == Size::Large)
      add(ofAll);
    else if (size == Size::Small)
      add(ofSmall);
  }
  return formats;
}

} // namespace onnxopt::compression
