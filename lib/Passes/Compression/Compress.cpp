// Stores the weights of a model in fewer bits: all in one format, or each in the one that a search has chosen for
// it within a budget of loss.
#include "Compression/CompressingPass.h"
#include "Compression/Formats/FormatName.h"

namespace onnxopt {

using namespace compression;

namespace {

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
  Option<bool> allLayers{*this, "all-layers", false,
                         "With w4: leave none of the smallest layers in 8 bits or in floats"};
  Option<int64_t> commonTokens{
      *this, "common-tokens", 0,
      "With w4: so many of a decoder's first tokens, but at most an eighth, keep 8 bits in its head"};
  Option<bool> wideValues{*this, "wide-values", false,
                          "With w4: keep 8 bits in the layers that make the values of fused attention"};
  Option<bool> halfScales{*this, "half-scales", false, "Store the scales of ONNX Runtime's blocks as float16"};
  Choice form{*this,
              "form",
              {"qdq", "qoperator"},
              "For int8: QuantizeLinear and DequantizeLinear around float nodes, or QLinearConv and the like"};
  Option<std::optional<bool>> symmetricActivations{
      *this,
      "symmetric-activations",
      {},
      "For int8: centre the ranges of activations on 0; by default if the target needs that"};
  Choice goal{*this, "goal", {"size", "speed"}, "What the search spends the budget on"};
  Option<std::optional<double>> maxKl{*this, "max-kl", {}, "A limit of the search; by default that of --max-kl"};
  Option<std::optional<double>> minCosine{*this, "min-cosine", {}, "The same for --min-cosine"};
  Option<std::optional<double>> minSnr{*this, "min-snr", {}, "The same for --min-snr"};
  Option<std::optional<double>> minTop1{*this, "min-top1", {}, "The same for --min-top1"};
  Option<std::vector<Name>> formats{*this,
                                    "formats",
                                    {},
                                    "What the search chooses from, such as [w4/128, w4, w8, float]; by default it "
                                    "follows the goal. With a budget, "
                                    "these overrule format"};
  Option<NameMap<Name>> choices{
      *this,
      "choices",
      {},
      "The formats of single layers, by their names in the report or by glob. There is then no search"};

  std::vector<Name> usualFormats() const {
    std::vector<Name> names = {{"float", ""}, {"w8", ""}, {"w4", ""}};
    if (*goal == "speed")
      names.insert(names.end(), {{"dynamic-int8", ""}, {"int8", ""}});
    else if (!*blockSize)
      names.push_back({"w4/128", ""});
    return names;
  }

  Job job() const override {
    Job own = commonJob(info.name);
    own.budget = {{*maxKl, *minCosine, *minSnr, *minTop1}};
    if (formats->empty() || !own.budget.any())
      own.format = *format;
    own.commonTokens = *commonTokens;
    own.hasWideValues = *wideValues;
    own.sparesSmallWeights = !*allLayers;
    own.formatOptions.hasHalfScales = *halfScales;
    if (!choices.location().empty())
      own.choices = *choices;
    own.formatOptions.blockSize = *blockSize;
    own.formatOptions.isSymmetric = *symmetric;
    own.mayDropSearched = formats->empty();
    if (!own.format)
      own.searched = formats->empty() ? usualFormats() : *formats;
    own.wantsSpeed = *goal == "speed";
    if (*symmetricActivations)
      own.symmetricActivations = {**symmetricActivations, symmetricActivations.location().str()};
    own.usesOperators = *form == "qoperator";
    return own;
  }

  Error validate(const Registry &registry) override {
    const Job own = job();
    bool hasBlocks = false;
    for (const Name &name : own.formatNames()) {
      auto parsed = FormatName::parse(name, registry);
      if (!parsed)
        return parsed.takeError();
      hasBlocks |= parsed->registered && parsed->registered->takesBlockSize;
    }
    const std::array limits = {&maxKl, &minCosine, &minSnr, &minTop1};
    auto placeOf = [&](metrics::Measure measure) { return limits[measure]->location().str(); };
    if (Error error = llvm::joinErrors(checkBlockSize(blockSize->value_or(0), blockSize.location()),
                                       own.budget.validate(placeOf)))
      return error;
    if (own.searches() && !own.budget.any())
      return fail("the search needs a budget", "give --max-kl, --min-cosine, --min-snr or --min-top1; or one "
                                               "format for all weights, as the presets w8 and w4 do");
    if (!hasBlocks && (blockSize->value_or(0) != 0 || !symmetric->value_or(true)))
      return fail("block-size and symmetric are for the formats w4 and w8");
    return CompressingPass::validate(registry);
  }

  Error checkWithoutSamples(const Registry &registry) const override {
    constexpr StringRef remedy = "give them with --samples=DIR";
    if (!job().format)
      return fail("the search needs samples", remedy);
    for (const Name &name : job().formatNames())
      if (const auto *named = llvm::cantFail(FormatName::parse(name, registry)).registered;
          named && named->activations == Activations::Static)
        return fail("the format " + named->name + " needs samples", remedy);
    return Error::success();
  }
};

} // namespace

void registerCompress(Registry &registry) { registry.addPass<Compress>(); }

} // namespace onnxopt
