#include "Compression/Choose/Judge.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>

namespace onnxopt::compression {

using namespace metrics;

static Scores worstOf(ArrayRef<Scorer> scorers) {
  Scores worst;
  for (const Scorer &scorer : scorers)
    worst.takeWorse(scorer.scores(), &Score::bound);
  return worst;
}

Expected<Judge> Judge::create(runtime::Runner &original, const Model &model, samples::Source &source,
                              const Limits &limits) {
  Judge judge(source, limits);
  const bool measuresRows = limits.figures[Divergence] || limits.figures[Cosine] || limits.figures[Top1];
  judge.kinds = kindsOfOutputs(model);
  for (const OutputKind kind : judge.kinds)
    judge.blankScorers.emplace_back(kind, measuresRows);
  std::vector<Scorer> scorers = judge.blankScorers;
  for (size_t sample = 0; sample < source.size(); ++sample) {
    if (Error error = judge.run(original, sample, {}).moveInto(judge.wanted.emplace_back()))
      return error;
    judge.add(sample, judge.wanted.back(), /*inAllMeasures=*/true, scorers);
  }
  for (const Scorer &scorer : scorers)
    if (scorer.numRows() != 0)
      judge.fewestRows = std::min(judge.fewestRows, scorer.numRows());
  for (const Measure measure : allMeasures)
    if (limits.figures[measure] && !worstOf(scorers).losses[measure])
      return fail("no output has a " + nameOfFigure(measure),
                  "--max-kl and --min-cosine need rows of several floats, and --min-top1 those or integers; for "
                  "other floats, such as single scores, give a limit like --min-snr=30");
  return judge;
}

Expected<runtime::Outputs> Judge::run(runtime::Runner &runner, size_t sample, const Feed &changes) const {
  auto feed = source->read(sample);
  if (!feed)
    return feed.takeError();
  feed->insert(changes.begin(), changes.end());
  runtime::RunOutcome outcome = runner.run(*feed);
  if (outcome.refusal)
    return inContext(outcome.refusal.toError("the model does not run: "), source->nameOf(sample));
  return std::move(outcome.outputs);
}

void Judge::add(size_t sample, const runtime::Outputs &got, bool inAllMeasures,
                std::vector<Scorer> &scorers) const {
  std::vector<OutputPair> pairs;
  for (auto [kind, wantedTensors, gotTensors] : llvm::zip_equal(kinds, wanted[sample], got))
    pairs.push_back({kind, wantedTensors, gotTensors});
  pairDetections(pairs);
  const bool needsDifference = inAllMeasures || limits.figures[SignalToNoise] || limits.figures[Top1];
  for (auto [scorer, pair] : llvm::zip_equal(scorers, pairs)) {
    const Difference difference = needsDifference ? differenceOf(pair.wanted, pair.got, {}) : Difference();
    scorer.add(pair, needsDifference ? &difference : nullptr, "");
  }
}

Expected<std::vector<Scorer>> Judge::score(runtime::Runner &runner, const Feed &changes, bool inAllMeasures) const {
  std::vector<Scorer> scorers = blankScorers;
  for (size_t sample = 0; sample < wanted.size(); ++sample) {
    auto got = run(runner, sample, changes);
    if (!got)
      return got.takeError();
    add(sample, *got, inAllMeasures, scorers);
  }
  return scorers;
}

Expected<Scores> Judge::measure(runtime::Runner &runner, const Feed &changes) const {
  auto scorers = score(runner, changes, /*inAllMeasures=*/false);
  if (!scorers)
    return scorers.takeError();
  return worstOf(*scorers);
}

Expected<Judge::Finding> Judge::verify(runtime::Runner &runner, const Feed &changes) const {
  auto scorers = score(runner, changes, /*inAllMeasures=*/true);
  if (!scorers)
    return scorers.takeError();
  auto fails = [&](const Scorer &scorer) { return static_cast<bool>(scorer.check(limits, &Score::bound)); };
  return Finding{worstOf(*scorers), llvm::none_of(*scorers, fails)};
}

double mainLossOf(const Scores &scores, const Limits &limits) {
  return scores.losses[limits.first()].value_or(Score()).mean;
}

double smoothLossOf(const Scores &scores, const Limits &limits) {
  const std::optional<Score> &divergence = scores.losses[Divergence];
  return limits.first() == Top1 && divergence ? divergence->mean : mainLossOf(scores, limits);
}

std::string describe(const Scores &scores, const Limits &limits) {
  SmallVector<std::string> parts;
  for (auto [measure, limit, loss] : llvm::zip_equal(allMeasures, limits.figures, scores.losses))
    if (limit && loss)
      parts.push_back(llvm::formatv("{0} {1} ({2} with the margin; the limit is {3})", nameOfFigure(measure),
                                    spellFigure(measure, figureOf(measure, loss->mean)),
                                    spellFigure(measure, figureOf(measure, loss->bound)),
                                    spellFigure(measure, *limit)));
  return llvm::join(parts, ", ");
}

} // namespace onnxopt::compression
