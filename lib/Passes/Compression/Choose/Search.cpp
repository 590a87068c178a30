// The loss of a choice is about the sum of what each weight's noise does alone. So all steps from one encoding to a
// cheaper one can be put in one order, by the loss that they add for what they save. That estimate only ranks them:
// how many of the steps can be taken is found by running the compressed model, and halving the range.
#include "Compression/Choose/Search.h"

#include "Compression/Choose/Sensitivity.h"
#include "Compression/Choose/Timing.h"
#include "Compression/Formats/FormatName.h"
#include "onnxopt/Support/Parallel.h"

#include <llvm/Support/FormatVariadic.h>

#include <cmath>
#include <deque>
#include <set>

namespace onnxopt::compression {
namespace {

/// It loses to any that was measured.
constexpr double unknownTimeShare = 100;

/// For each weight; null for floats.
using Choices = std::vector<const Encoding *>;

/// The halving ends when the two choices around the budget differ by this share of their cost.
constexpr double closeEnough = 0.005;
/// With the goal of speed, all bytes of the model count as much as this share of its time.
constexpr double worthOfBytes = 0.05;
/// A format's measured loss corrects its estimates by at most this factor, either way.
constexpr double largestCorrection = 8;

constexpr runtime::Effort roughTiming = {.warmUps = 1, .leastPairs = 3, .seconds = 1},
                          thoroughTiming = {.warmUps = 2, .leastPairs = 7, .seconds = 2};

struct Step {
  size_t weight;
  const Encoding *encoding;
  double lossPerSaving;
};

struct Attempt {
  Choices choices;
  metrics::Scores scores = {};
  uint64_t bytes = 0;
  double timeShare = 0; ///< Of the float model's time, if it was timed.
  bool keepsBudget = false, isTimedWell = false;
};

class Search {
public:
  Search(const SearchRequest &request, PassContext &context)
      : request(request), context(context), weights(request.plan.weights), results(request.calibration.results),
        budget(request.budget), floatBytes(static_cast<double>(encodedSize(context.model()))) {}

  Expected<SearchResult> run() {
    if (Error error = runOriginal())
      return error;
    if (Error error = measureSensitivities(request.plan, request.calibration, request.seen, budget, context)
                          .moveInto(sensitivities))
      return error;
    if (Error error = tryEachFormat())
      return error;
    orderSteps();
    if (Error error = halve())
      return error;
    if (Error error = request.wantsSpeed ? timeFavourites() : Error::success())
      return error;
    return conclude();
  }

private:
  Error runOriginal() {
    context.progress("running the original", 0);
    auto original = context.backends().reference->load(context.model(), {.threads = parallel::threadCount()});
    if (!original)
      return original.takeError();
    if (Error error = Judge::create(**original, context.model(), request.unseen, budget).moveInto(judge))
      return error;
    if (const auto limit = budget.figures[metrics::Top1];
        limit && (1 - *limit) * static_cast<double>(judge->numRows()) < 1)
      context.warn("the samples that are held out have only " + Twine(judge->numRows()) +
                   " rows, too few to show that top-1 agreement; give more");
    if (!request.wantsSpeed)
      return Error::success();
    auto sample = request.unseen.read(0);
    if (!sample)
      return sample.takeError();
    timedFeed = feedForTiming(context.model(), std::move(*sample), **original);
    original->reset();
    return context.tryOnCopy([&](PassContext &copy) {
      legalize(copy);
      return context.backends()
          .deployment->clone()
          ->load(copy.model(), {runtime::Mode::Timed})
          .moveInto(timedOriginal);
    });
  }

  /// As the pipeline will at its end. What is left may still run.
  static void legalize(PassContext &copy) {
    if (!copy.target().isAssumed() && copy.backends().deployment != copy.backends().reference)
      llvm::consumeError(copy.runPass("legalize"));
  }

  Expected<const Attempt *> attempt(const Choices &choices, bool isTimed = false) {
    if (const auto known = std::ranges::find(attempts, choices, &Attempt::choices); known != attempts.end())
      return &*known;
    // The halving takes about so many.
    constexpr double usualAttempts = 12;
    context.progress("measuring choices of formats", static_cast<double>(attempts.size()) / usualAttempts);
    Attempt made = {choices};
    if (Error error = context.tryOnCopy([&](PassContext &copy) { return measureIn(copy, isTimed, made); }))
      return error;
    return &attempts.emplace_back(std::move(made));
  }

  /// Returns the bytes.
  Expected<uint64_t> build(const Choices &choices, PassContext &copy) const {
    Plan plan = request.plan.forCopy(context.model(), copy.model());
    plan.encodings = choices;
    if (Error error = applyPlan(plan, "compress", request.excluded, copy))
      return error;
    const uint64_t bytes = encodedSize(copy.model());
    legalize(copy);
    return bytes;
  }

  Error measureIn(PassContext &copy, bool isTimed, Attempt &attempt) const {
    if (Error error = build(attempt.choices, copy).moveInto(attempt.bytes))
      return error;
    auto findingIn = [&](runtime::Backend &backend) -> Expected<Judge::Finding> {
      auto runner = backend.load(copy.model(), {runtime::Mode::Optimized, parallel::threadCount()});
      return runner ? judge->verify(**runner) : runner.takeError();
    };
    // A model that the target's runtime refuses may yet be mended, but nothing shows that it will be fast.
    const runtime::Backends &backends = context.backends();
    auto finding = findingIn(*backends.deployment);
    if (!finding && backends.deployment != backends.reference) {
      llvm::consumeError(finding.takeError());
      finding = findingIn(*backends.reference);
      attempt.timeShare = unknownTimeShare;
    } else if (finding && isTimed) {
      if (Error error = timeShareOf(copy.model(), roughTiming).moveInto(attempt.timeShare))
        return error;
    }
    if (!finding)
      return finding.takeError();
    attempt.scores = finding->scores;
    attempt.keepsBudget = finding->keepsLimits;
    return Error::success();
  }

  Expected<double> timeShareOf(const Model &model, runtime::Effort effort) const {
    auto runner = context.backends().deployment->load(model, {runtime::Mode::Timed});
    if (!runner)
      return runner.takeError();
    auto timings = runtime::timeSideBySide({timedOriginal.get(), runner->get()}, {timedFeed, timedFeed}, effort);
    if (!timings)
      return timings.takeError();
    return timings->ratio;
  }

  /// Gives each format to all weights that can have it, to learn what it really loses and how fast it is.
  Error tryEachFormat() {
    std::set<std::string> formats;
    for (const Calibration::Result &result : results)
      for (const Encoding &encoding : result.encodings)
        formats.insert(encoding.format.name);
    for (const std::string &format : formats) {
      Choices choices;
      double estimate = 0, work = 0;
      for (auto [index, result] : llvm::enumerate(results)) {
        const auto found =
            llvm::find_if(result.encodings, [&](const Encoding &each) { return each.format.name == format; });
        choices.push_back(found == result.encodings.end() ? nullptr : &*found);
        estimate += lossOf(index, choices.back());
        work += choices.back() ? result.multiplyAdds : 0;
      }
      auto uniform = attempt(choices, request.wantsSpeed && work > 0);
      if (!uniform)
        return uniform.takeError();
      if (const double ratio = smoothLossOf((*uniform)->scores, budget) / estimate; std::isfinite(ratio))
        corrections[format] = std::clamp(ratio, 1 / largestCorrection, largestCorrection);
      if ((*uniform)->timeShare > 0)
        timePerWork[format] = ((*uniform)->timeShare - 1) / work;
    }
    return Error::success();
  }

  double lossOf(size_t weight, const Encoding *encoding) const {
    if (!encoding)
      return 0;
    const double loss = sensitivities[weight] * (encoding->weightNoise + encoding->activationNoise);
    // A loss that is not finite still has to be put in order.
    return std::fmin(loss, 1e30) *
           (corrections.contains(encoding->format.name) ? corrections.at(encoding->format.name) : 1);
  }

  /// How much the encoding changes the cost of the float model, which is 1.
  double costOf(size_t weight, const Encoding *encoding) const {
    if (!encoding)
      return 0;
    const double bytes = (static_cast<double>(weights[weight].bytesIn(encoding->format.grid)) -
                          static_cast<double>(weights[weight].bytes)) /
                         floatBytes;
    return request.wantsSpeed
               ? worthOfBytes * bytes + timePerWork.lookup(encoding->format.name) * results[weight].multiplyAdds
               : bytes;
  }

  double costOf(const Choices &choices) const {
    double cost = 1;
    for (auto [weight, encoding] : llvm::enumerate(choices))
      cost += costOf(weight, encoding);
    return cost;
  }

  /// Nothing is known of what a layer loses that the samples never exercise, so it keeps 8 bits.
  SmallVector<const Encoding *> optionsOf(size_t weight) const {
    auto options = llvm::to_vector_of<const Encoding *>(llvm::make_pointer_range(results[weight].encodings));
    auto isCoarse = [](const Encoding *encoding) { return encoding->format.grid.bits() < 8; };
    if (results[weight].isIdle && (request.mayLeaveFloat || !llvm::all_of(options, isCoarse)))
      llvm::erase_if(options, isCoarse);
    return options;
  }

  std::optional<Step> bestStepFrom(size_t weight, const Encoding *from) const {
    std::optional<Step> best;
    for (const Encoding *to : optionsOf(weight)) {
      const double saving = costOf(weight, from) - costOf(weight, to);
      const double ratio = (lossOf(weight, to) - lossOf(weight, from)) / saving;
      if (saving > 0 && (!best || ratio < best->lossPerSaving))
        best = {weight, to, ratio};
    }
    return best;
  }

  void orderSteps() {
    for (size_t weight = 0; weight < weights.size(); ++weight) {
      const SmallVector<const Encoding *> options = optionsOf(weight);
      const auto *closest =
          std::ranges::min_element(options, {}, [&](const Encoding *each) { return lossOf(weight, each); });
      start.push_back(request.mayLeaveFloat || options.empty() ? nullptr : *closest);
      double floor = -INFINITY;
      for (auto step = bestStepFrom(weight, start.back()); step; step = bestStepFrom(weight, step->encoding)) {
        // Rounding must not put a weight's steps out of order.
        floor = step->lossPerSaving = std::max(step->lossPerSaving, floor);
        steps.push_back(*step);
      }
    }
    std::ranges::stable_sort(steps, {}, &Step::lossPerSaving);
  }

  Choices choicesAfter(size_t numSteps) const {
    Choices choices = start;
    for (const Step &step : ArrayRef(steps).take_front(numSteps))
      choices[step.weight] = step.encoding;
    return choices;
  }

  Error halve() {
    std::vector<double> costs = {costOf(start)};
    Choices choices = start;
    for (const Step &step : steps)
      costs.push_back(costs.back() - costOf(step.weight, std::exchange(choices[step.weight], step.encoding)) +
                      costOf(step.weight, step.encoding));
    // So many steps are known to keep the budget, or are the fewest there can be; and so many are known not to.
    size_t kept = 0, broken = steps.size() + 1;
    if (!request.mayLeaveFloat) {
      auto first = attempt(start);
      if (!first || !(*first)->keepsBudget)
        return first.takeError();
    }
    for (size_t next = steps.size(); next > kept;) {
      auto made = attempt(choicesAfter(next));
      if (!made)
        return made.takeError();
      ((*made)->keepsBudget ? kept : broken) = next;
      if (kept + 1 >= broken)
        break;
      const double middle = (costs[kept] + costs[broken]) / 2;
      next = std::clamp<size_t>(std::ranges::lower_bound(costs, middle, std::greater()) - costs.begin(), kept + 1,
                                broken - 1);
      if (costs[kept] - costs[broken] < closeEnough * costs[kept])
        next = kept == 0 && request.mayLeaveFloat ? 1 : kept;
    }
    return Error::success();
  }

  bool isAllowed(const Attempt &attempt) const {
    return llvm::all_of(llvm::enumerate(attempt.choices), [&](const auto &entry) {
      const SmallVector<const Encoding *> options = optionsOf(entry.index());
      return entry.value() ? llvm::is_contained(options, entry.value()) : request.mayLeaveFloat || options.empty();
    });
  }

  /// The lower, the better. With the goal of speed, one that is not shown to be as fast as floats ranks behind all
  /// that are.
  std::tuple<bool, bool, bool, double> rankOf(const Attempt &attempt) const {
    if (!attempt.keepsBudget)
      return {!isAllowed(attempt), true, true, mainLossOf(attempt.scores, budget)};
    const double measured =
        attempt.timeShare + worthOfBytes * (static_cast<double>(attempt.bytes) / floatBytes - 1);
    return {!isAllowed(attempt), false, isSlow(attempt), attempt.isTimedWell ? measured : costOf(attempt.choices)};
  }

  /// Where floats are no choice, the noise of the timing must not end the run.
  bool isSlow(const Attempt &attempt) const {
    constexpr double noiseOfTiming = 0.05;
    const double limit = request.mayLeaveFloat ? 1 : 1 + noiseOfTiming;
    return request.wantsSpeed && !(attempt.isTimedWell && attempt.timeShare <= limit);
  }

  /// The times of the formats do not add up: each border between two of them costs conversions. So the best few
  /// choices are timed as they are.
  Error timeFavourites() {
    constexpr size_t numFavourites = 3;
    SmallVector<Attempt *> favourites;
    for (Attempt &attempt : attempts)
      if (attempt.keepsBudget && isAllowed(attempt) && attempt.timeShare != unknownTimeShare)
        favourites.push_back(&attempt);
    std::ranges::stable_sort(favourites, {}, [&](const Attempt *attempt) { return costOf(attempt->choices); });
    for (Attempt *attempt : ArrayRef(favourites).take_front(numFavourites)) {
      if (Error error = context.tryOnCopy([&](PassContext &copy) {
            if (Error failure = build(attempt->choices, copy).takeError())
              return failure;
            return timeShareOf(copy.model(), thoroughTiming).moveInto(attempt->timeShare);
          }))
        return error;
      attempt->isTimedWell = true;
    }
    return Error::success();
  }

  Expected<SearchResult> conclude() const {
    const Attempt &best =
        *std::ranges::min_element(attempts, {}, [&](const Attempt &each) { return rankOf(each); });
    if (best.keepsBudget && isSlow(best) && !request.mayLeaveFloat)
      return fail("each choice of these formats that keeps the budget is slower than floats",
                  "add float to the option formats, or set the goal to size");
    SearchResult result = {best.choices, {nameOfLoss(budget.first()).str(), "", best.keepsBudget, {}, {}}};
    Summary::Search &report = result.report;
    report.outcome = llvm::formatv("{0} on {1} held-out sample{2}", describe(best.scores, budget),
                                   request.unseen.size(), request.unseen.size() == 1 ? "" : "s");
    // Floats may be the fastest.
    if (request.mayLeaveFloat && best.keepsBudget && (isSlow(best) || std::get<double>(rankOf(best)) >= 1)) {
      result.encodings = start;
      report.outcome = "no format gains anything, so the weights stay as they are";
    }
    for (const Attempt &attempt : attempts)
      report.curve.push_back({attempt.bytes, mainLossOf(attempt.scores, budget), attempt.keepsBudget,
                              attempt.choices == result.encodings});
    std::ranges::stable_sort(report.curve, {}, &Summary::Point::bytes);
    for (auto [weight, encoding] : llvm::zip_equal(weights, result.encodings))
      report.choices.emplace_back(weight.name, encoding ? encoding->format.name : floatFormat.str());
    return result;
  }

  const SearchRequest &request;
  PassContext &context;
  ArrayRef<Weight> weights;
  ArrayRef<Calibration::Result> results;
  const metrics::Limits &budget;
  const double floatBytes;

  std::optional<Judge> judge;
  Feed timedFeed;
  std::unique_ptr<runtime::Runner> timedOriginal;
  std::vector<double> sensitivities;
  /// By format: the measured loss over the estimated one, and the share of the float model's time that it adds for
  /// each multiply-add.
  llvm::StringMap<double> corrections, timePerWork;
  Choices start;
  std::vector<Step> steps;
  std::deque<Attempt> attempts;
};

} // namespace

Expected<SearchResult> search(const SearchRequest &request, PassContext &context) {
  return Search(request, context).run();
}

} // namespace onnxopt::compression
