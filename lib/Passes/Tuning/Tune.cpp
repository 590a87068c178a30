// Gives each site the form that is the fastest in the deployment backend, or the one that was saved for it.
#include "Tuning/Tuner.h"

namespace onnxopt {

namespace {

/// The one of the median size, among a few.
Expected<Feed> typicalSampleOf(samples::Source &source) {
  constexpr size_t mostRead = 9;
  std::vector<Feed> feeds;
  for (const size_t index : samples::spreadOver(source.size(), mostRead))
    if (Error error = source.read(index).moveInto(feeds.emplace_back()))
      return error;
  if (feeds.empty())
    return fail("there are no samples");
  std::ranges::stable_sort(feeds, {}, [](const Feed &feed) {
    return sumOf(llvm::map_range(llvm::make_second_range(feed), std::mem_fn(&Tensor::numElements)));
  });
  return std::move(feeds[feeds.size() / 2]);
}

struct Tune : ModelPass {
  static constexpr PassInfo info{.name = "tune",
                                 .summary =
                                     "Time other forms of the layers in the target's runtime, and keep the faster",
                                 .numerics = Numerics::Rounding,
                                 .takesTimes = true};
  Option<std::vector<Name>> names{
      *this, "alternatives", {{"alternatives", ""}}, "Sets of patterns, or single ones"};
  Option<bool> keepTies{*this, "keep-ties", false,
                        "Take an alternative unless it is slower, as befits one that saves work"};
  Option<double> seconds{*this, "seconds", 60, "How long it may go on starting races"};
  Option<Path> samples{*this, "samples", {}, "Inputs of the sizes to time at; by default those of --samples"};
  Option<NameMap<Name>> choices{
      *this, "choices", {}, "The alternative for each site, as --save-pipeline writes them. Nothing is then timed"};

  Error validate(const Registry &registry) override {
    if (!(*seconds > 0))
      return failAt(seconds.location(), "seconds must be above 0");
    if (Error error = registry.patternsNamed(*names).moveInto(alternatives))
      return error;
    const auto known = llvm::map_to_vector(alternatives, [](const Pattern &each) { return each.name().str(); });
    for (const auto &[site, name] : *choices) {
      const auto found = std::ranges::find(alternatives, name.text, &Pattern::name);
      if (found == alternatives.end())
        return failAt(name.location, "unknown alternative " + quote(name.text) + didYouMean(name.text, known));
      saved.push_back({site.text, &*found});
    }
    return Error::success();
  }

  Error run(Model &, PassContext &context) override {
    // The runtime must be able to run the forms that the alternatives are to beat.
    if (Error error = context.target().isAssumed() || context.skips("legalize") ? Error::success()
                                                                                : context.runPass("legalize"))
      return error;
    if (!choices.location().empty())
      return take(saved, context);
    const std::vector<tuning::Site> sites = tuning::findSites(alternatives, context);
    tuning::Summary summary;
    tuning::Tuned tuned;
    if (Error error = sites.empty() ? Error::success() : measure(sites, summary.inputs, context).moveInto(tuned))
      return error;
    summary.numSites = std::ssize(sites);
    summary.gains = std::move(tuned.gains);
    for (const tuning::Choice &choice : tuned.choices)
      summary.choices.emplace_back(choice.site, choice.alternative->name());
    context.record(summary);
    return take(tuned.choices, context);
  }

  Expected<tuning::Tuned> measure(ArrayRef<tuning::Site> sites, Feed &feed, PassContext &context) const {
    if (Error error = context.tuningSetup().missingRuntime.toError("it needs the target's runtime: "))
      return error;
    if (Error error = inputsToTime(context).moveInto(feed))
      return error;
    return tuning::tune({alternatives, feed, *seconds, *keepTies}, sites, context);
  }

  Expected<Feed> inputsToTime(PassContext &context) const {
    const Model &model = context.model();
    if (!samples->text.empty()) {
      auto source = samples::openFolder(samples->text, model);
      return source ? typicalSampleOf(**source) : source.takeError();
    }
    if (context.samples())
      return typicalSampleOf(*samples::fitToModel(context.samples(), model));
    const auto &makeUp = context.tuningSetup().makeUpInputs;
    return makeUp ? makeUp(model) : fail("it needs samples");
  }

  static Error take(ArrayRef<tuning::Choice> chosen, PassContext &context) {
    for (const tuning::Choice &left : tuning::applyChoices(chosen, context))
      if (!context.hasStopped() && !context.skips(left.alternative->name()))
        return fail(quote(left.alternative->name()) + " does not apply at " + quote(left.site),
                    "saved choices hold for the model and the target that they were made for");
    return chosen.empty() ? Error::success() : tuning::tidy(context);
  }

  std::vector<Pattern> alternatives;
  std::vector<tuning::Choice> saved;
};

} // namespace

void registerTune(Registry &registry) { registry.addPass<Tune>(); }

} // namespace onnxopt
