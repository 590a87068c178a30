// Runs a candidate beside the original, and gathers what the judges need.
#include "Check/Checker.h"

#include "Check/Judging/Coverage.h"
#include "Check/Judging/OutputHistory.h"
#include "Check/Judging/RoundingJudge.h"

#include <llvm/ADT/StringExtras.h>

namespace onnxopt {
namespace {

/// How many of the runs that are beyond the tolerance get a closer look, the worst first.
constexpr size_t maxRunsExamined = 4;
/// How often the original runs again to show that an output is random. A coin may fall the same way twice.
constexpr int repeatsForRandomness = 12;

struct RunErrors {
  bool isTolerated() const {
    return llvm::all_of(outputs, [](const auto &entry) { return entry.second.distance.isTolerated(); });
  }
  /// The greater, the worse.
  std::pair<bool, double> badness() const {
    double worst = 0;
    for (const auto &[output, error] : outputs)
      worst = std::max(worst, error.distance.rootMeanSquare());
    return {!isTolerated(), worst};
  }

  size_t run;
  bool isProbe;
  OutputErrors outputs;
};

/// One check of one candidate.
class Examination {
public:
  Examination(Checker &checker, Candidate &candidate, std::optional<Checker::Focus> focus)
      : options(checker.options), reference(*checker.reference), backends(checker.backends), candidate(candidate),
        focus(focus), kinds(metrics::kindsOfOutputs(candidate.model)) {
    verdict.isLossy = options.limits.has_value();
    verdict.warnings = reference.warnings;
    for (const Mode mode : {Mode::Literal, Mode::Optimized})
      if (focus ? focus->mode == mode : mode == Mode::Literal || options.runsOptimized)
        modes.push_back(mode);
  }

  Expected<Verdict> run() {
    if (Error error = backends.describe(Mode::Literal).moveInto(verdict.referenceRuntime))
      return error;
    if (Error error = backends.describe(Mode::Optimized).moveInto(verdict.runtime))
      return error;
    const size_t first = focus ? focus->run : 0, end = focus ? first + 1 : reference.numRuns();
    for (size_t index = first; index < end && isOpen(); ++index) {
      options.progress("check: run " + Twine(index + 1) + " of " + Twine(reference.numRuns()));
      auto run = reference.run(index);
      if (!run)
        return run.takeError();
      if (index == first)
        prepare(*run);
      for (const Mode mode : SmallVector<Mode>(modes))
        if (isOpen() && llvm::is_contained(modes, mode))
          compare(*run, mode);
    }
    if (Error error = isOpen() ? judge() : Error::success())
      return error;
    listOutputs();
    if (isOpen() && options.limits)
      judgeLosses(*options.limits);
    if (isOpen() && !focus)
      warnOfWeakOutputs();
    return std::move(verdict);
  }

private:
  struct Record {
    Verdict::Output output;
    std::vector<metrics::Scorer> scorers; ///< By mode.
    OutputHistory history;
  };

  bool isOpen() const { return verdict.kind == Verdict::Same; }

  void close(Verdict::Kind kind, const Twine &reason, const Twine &note = "") {
    verdict.kind = kind;
    verdict.reason = reason.str();
    verdict.note = note.str();
  }

  static std::string prefixFor(Mode mode) {
    return mode == Mode::Optimized ? "with the runtime's optimizations on, " : "";
  }

  std::string inputThatScalesNoise() const {
    for (const Value *input : candidate.model.graph().inputs())
      if (mayScaleNoise(input->origin()))
        return "what scales the noise, perhaps in " + quote(input->origin()) + ",";
    return "an input that scales the noise";
  }

  void requireOutputs() {
    if (!candidate.comparedOutputs().empty())
      return;
    for (size_t output = 0; output < candidate.model.graph().outputs().size(); ++output)
      if (reference.isRandom(candidate.originOf(output)))
        return close(Verdict::Undecided,
                     "the model is random: " + quote(candidate.nameOf(output)) +
                         " differs between two runs of the original",
                     "--test-input can set " + inputThatScalesNoise() +
                         " to 0; otherwise check a part without it, cut out with extract-subgraph");
    close(Verdict::Undecided, "no output is a value of the original");
  }

  void prepare(const ReferenceRun &run) {
    const bool isLight = run.work * repeatsForRandomness < affordableWork;
    reference.findRandomOutputs(run, isLight && verdict.isLossy ? repeatsForRandomness : 1);
    requireOutputs();
    for (size_t output : candidate.comparedOutputs()) {
      Record &record = records[output];
      record.output.name = candidate.nameOf(output);
      record.scorers.assign(2, metrics::Scorer(kinds[output], /*measuresRows=*/verdict.isLossy));
    }
  }

  /// The result does not load or does not run.
  void blameOrExcuse(const ReferenceRun &run, Mode mode, const Refusal &refusal, bool hasLoaded) {
    const std::string what =
        hasLoaded ? "the result fails where the original runs: " : "the runtime does not load the result: ";
    const std::string reason = prefixFor(mode) + what + refusal.reason;
    const bool failsOnOriginalToo = mode == Mode::Optimized && !reference.runOptimized(run);
    if (failsOnOriginalToo && backends.deploysElsewhere())
      return close(Verdict::Undecided,
                   "neither the original nor the result runs in " + verdict.runtime + ": " + refusal.reason,
                   "-p 'convert-opset: {to: N}' lowers the opset and the IR version");
    if (failsOnOriginalToo) {
      verdict.warnings.push_back("neither the original nor the result runs with the runtime's optimizations on: " +
                                 refusal.reason);
      llvm::erase(modes, mode);
      return;
    }
    verdict.worstRun = run.index;
    verdict.worstMode = mode;
    // The runtime has few kernels for narrow types, which is no fault of a model that is meant for another.
    if (!hasLoaded && options.limits && refusal.cause == Refusal::Cause::Operator)
      return close(Verdict::Undecided, reason, "--runtime-library checks in another ONNX Runtime");
    close(Verdict::Different, reason);
  }

  void compare(const ReferenceRun &run, Mode mode) {
    if (const Refusal refusal = candidate.load(mode))
      return blameOrExcuse(run, mode, refusal, false);
    auto outcome = candidate.run(run, mode);
    if (!outcome)
      return close(Verdict::Undecided, llvm::toString(outcome.takeError()));
    verdict.runs += mode == modes.front() ? 1 : 0;
    if (outcome->refusal)
      return blameOrExcuse(run, mode, outcome->refusal, true);
    const SmallVector<size_t> outputs = candidate.comparedOutputs();
    std::vector<metrics::OutputPair> pairs;
    for (const size_t output : outputs) {
      const std::vector<Tensor> &got = outcome->outputs[output];
      pairs.push_back({kinds[output], reference.wantedOf(candidate.model, output, run, got), got});
    }
    if (verdict.isLossy)
      metrics::pairDetections(pairs);
    RunErrors errors = {run.index, run.isProbe, {}};
    for (auto [output, pair] : llvm::zip_equal(outputs, pairs))
      errors.outputs[output] = record(output, run, mode, pair);

    // Noise that is clipped shows on some inputs only.
    if (verdict.isLossy && mode == Mode::Literal)
      reference.findRandomOutputs(run, 1);
    else if (!verdict.isLossy && !errors.isTolerated() && numSearchesForRandomness++ < maxRunsExamined)
      reference.findRandomOutputs(run, repeatsForRandomness);
    allErrors.at(static_cast<size_t>(mode)).push_back(std::move(errors));
  }

  Difference record(size_t output, const ReferenceRun &run, Mode mode, const metrics::OutputPair &pair) {
    const ArrayRef<Tensor> wanted = pair.wanted, got = pair.got;
    Difference difference =
        differenceOf(wanted, got, mode == Mode::Literal ? options.tolerance : options.tolerance.orDefault());
    Record &record = records.at(output);
    record.scorers.at(static_cast<size_t>(mode)).add(pair, &difference, reference.nameOfRun(run.index));
    // The errors of a probe are in other units than those that a caller would meet.
    if (mode == Mode::Optimized || (run.isProbe && difference.distance.isTolerated()))
      return difference;
    if (!wanted.empty() && !got.empty() &&
        (!record.output.got || difference.largestError > record.output.difference.largestError))
      std::tie(record.output.wanted, record.output.got) = std::pair(wanted[0], got[0]);
    record.output.difference += difference;
    record.history.add(wanted);
    return difference;
  }

  Error judge() {
    requireOutputs();
    RoundingJudge rounding(reference, candidate, backends, options, verdict);
    if (options.tolerance.isFixed && !verdict.isLossy)
      verdict.margin = {.kind = Verdict::Margin::Given,
                        .allowed = options.tolerance.relative,
                        .absolute = options.tolerance.absolute};
    for (const Mode mode : modes) {
      std::vector<RunErrors> &runs = allErrors.at(static_cast<size_t>(mode));
      for (RunErrors &run : runs)
        std::erase_if(run.outputs,
                      [&](const auto &entry) { return reference.isRandom(candidate.originOf(entry.first)); });
      if (!isOpen() || runs.empty())
        continue;
      if (verdict.isLossy || (options.tolerance.isFixed && mode == Mode::Literal))
        judgeByRule(runs, mode);
      else if (Error error = judgeByRounding(runs, mode, rounding))
        return error;
    }
    return Error::success();
  }

  /// A lossy result must have the right shapes. With a fixed tolerance, each element must be within it.
  void judgeByRule(ArrayRef<RunErrors> runs, Mode mode) {
    for (const RunErrors &run : runs)
      for (const auto &[output, error] : run.outputs)
        if (!error.mismatch.empty() && (!verdict.isLossy || !error.isComparable)) {
          verdict.worstRun = run.run;
          verdict.worstMode = mode;
          if (verdict.isLossy && kinds[output] == metrics::OutputKind::Detections)
            return close(Verdict::Undecided,
                         "the rows of " + quote(candidate.nameOf(output)) +
                             " cannot be paired with the original's: " + error.mismatch,
                         "measure the model before it picks rows, cut out with extract-subgraph");
          return close(Verdict::Different,
                       prefixFor(mode) + quote(candidate.nameOf(output)) + " differs: " + error.mismatch);
        }
    if (mode == Mode::Literal)
      verdict.worstRun = llvm::max_element(runs, [](const RunErrors &a, const RunErrors &b) {
                           return a.badness() < b.badness();
                         })->run;
  }

  /// A probe can show that the results differ. But where rounding ruins the original on it, it shows nothing.
  Error judgeByRounding(std::vector<RunErrors> &runs, Mode mode, RoundingJudge &rounding) {
    const auto numUsual = std::ranges::count(runs, false, &RunErrors::isProbe);
    if (Error error = judgeWorstRuns(llvm::MutableArrayRef(runs).take_front(numUsual), mode, rounding))
      return error;
    for (RunErrors &probe : llvm::drop_begin(runs, numUsual)) {
      if (!isOpen() || (probe.isTolerated() && numUsual != 0))
        continue;
      const Verdict before = verdict;
      if (Error error = judgeWorstRuns(probe, mode, rounding))
        return error;
      if (verdict.kind != Verdict::Different)
        verdict = before;
    }
    return Error::success();
  }

  Error judgeWorstRuns(llvm::MutableArrayRef<RunErrors> runs, Mode mode, RoundingJudge &rounding) {
    std::ranges::stable_sort(runs, std::greater(), &RunErrors::badness);
    for (auto [rank, errors] : llvm::enumerate(runs.take_front(maxRunsExamined))) {
      if (!isOpen() || (errors.isTolerated() && (rank != 0 || mode == Mode::Optimized)))
        break;
      verdict.worstRun = errors.run;
      verdict.worstMode = mode;
      auto run = reference.run(errors.run);
      if (!run)
        return run.takeError();
      if (Error error = mode == Mode::Literal ? rounding.judgeLiteral(*run, errors.outputs)
                                              : rounding.judgeOptimized(*run, errors.outputs))
        return error;
      if (Error error =
              !isOpen() && mode == Mode::Literal ? rounding.excuseOverflowOfOriginal(*run) : Error::success())
        return error;
    }
    return Error::success();
  }

  void judgeLosses(const metrics::Limits &limits) {
    for (const Mode mode : modes)
      for (const size_t output : candidate.comparedOutputs())
        if (const Refusal refusal =
                records.at(output).scorers.at(static_cast<size_t>(mode)).check(limits, &metrics::Score::mean)) {
          verdict.worstMode = mode;
          return close(Verdict::Different,
                       prefixFor(mode) + quote(candidate.nameOf(output)) + " has " + refusal.reason);
        }
    auto hasRows = [](const Verdict::Output &output) {
      return output.scores.losses[metrics::Divergence].has_value();
    };
    if ((limits.figures[metrics::Divergence] || limits.figures[metrics::Cosine]) &&
        llvm::none_of(verdict.outputs, hasRows))
      close(
          Verdict::Undecided,
          "--max-kl and --min-cosine need an output of floats with more than one element along its last axis",
          "for other floats, such as single scores, give a limit like --min-snr=30; --min-top1 measures integers");
  }

  void listOutputs() {
    verdict.ranOptimized =
        !allErrors.at(static_cast<size_t>(Mode::Optimized)).empty() && llvm::is_contained(modes, Mode::Optimized);
    for (size_t output = 0; output < candidate.model.graph().outputs().size(); ++output) {
      if (reference.isRandom(candidate.originOf(output))) {
        verdict.randomOutputs.push_back(candidate.nameOf(output));
      } else if (const auto found = records.find(output); found != records.end()) {
        Verdict::Output &row = verdict.outputs.emplace_back(found->second.output);
        row.scores = found->second.scorers.at(static_cast<size_t>(Mode::Literal)).scores();
        if (verdict.ranOptimized)
          row.optimizedScores = found->second.scorers.at(static_cast<size_t>(Mode::Optimized)).scores();
      }
    }
  }

  void warnOfWeakOutputs() {
    const bool shouldChange = !candidate.model.graph().inputs().empty() && !reference.hasGivenValues();
    for (size_t output = 0; output < candidate.model.graph().outputs().size(); ++output) {
      const std::string name = quote(candidate.nameOf(output));
      if (reference.isRandom(candidate.originOf(output)))
        verdict.warnings.push_back(name + " is random, so it is not compared");
      else if (!records.contains(output))
        verdict.warnings.push_back(name + " is new, so there is nothing to compare it with");
      else if (const StringRef weakness = records.at(output).history.weakness(shouldChange); !weakness.empty())
        verdict.warnings.push_back(name + " was " + weakness.str() + ", so its agreement shows little");
    }
    const runtime::ReferenceScope scope(backends.reference());
    if (std::string warning = warningOfUntriedBranches(candidate.model, reference); !warning.empty())
      verdict.warnings.push_back(std::move(warning));
  }

  const CheckOptions &options;
  Reference &reference;
  const BackendPool &backends;
  Candidate &candidate;
  std::optional<Checker::Focus> focus;
  std::vector<metrics::OutputKind> kinds;
  SmallVector<Mode> modes;
  std::map<size_t, Record> records;                ///< By the position of the output.
  std::array<std::vector<RunErrors>, 2> allErrors; ///< By mode.
  size_t numSearchesForRandomness = 0;
  Verdict verdict;
};

} // namespace

Expected<std::unique_ptr<Checker>> Checker::create(const Model &original, const Model &result,
                                                   const Registry &registry, CheckOptions options) {
  auto checker = std::make_unique<Checker>(std::move(options));
  if (Error error = Reference::create(original, result, registry, checker->options, checker->backends)
                        .moveInto(checker->reference))
    return error;
  return checker;
}

Expected<Verdict> Checker::check(const Model &candidate, std::optional<Focus> focus) {
  if (reference->earlyVerdict) {
    Verdict verdict = *reference->earlyVerdict;
    verdict.runtime = llvm::expectedToOptional(backends.describe(Mode::Literal)).value_or("");
    return verdict;
  }
  options.progress("check: loading the result");
  auto staged = Candidate::create(candidate, *reference, backends, options);
  if (!staged)
    return staged.takeError();
  return Examination(*this, **staged, focus).run();
}

Expected<Feed> Checker::feedFor(const Model &candidate, size_t run) {
  if (reference->earlyVerdict)
    return fail(reference->earlyVerdict->reason, reference->earlyVerdict->note);
  auto values = reference->run(run);
  return values ? reference->feedFor(candidate, *values) : values.takeError();
}

} // namespace onnxopt
