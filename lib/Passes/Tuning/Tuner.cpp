#include "Tuning/Tuner.h"

#include "Tuning/Race.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>

#include <chrono>
#include <cmath>

namespace onnxopt::tuning {
namespace {

using Clock = std::chrono::steady_clock;

/// Layers that have together less of a model's work are not worth their races.
constexpr double leastShareOfWork = 0.002;
/// A group whose best alternative took at most so much of its window's time may gain with other neighbours.
constexpr double nearMiss = 1.08;

/// As a share of a window's largest result. It is all that holds a model whose outputs are random.
constexpr double largestError = 2e-4;
constexpr const char *notExact = "some faster forms are not taken, as they are not exact enough";

/// An alternative that has beaten the form that its group had at first.
struct Winner {
  const Pattern *alternative;
  double secondsSaved; ///< At one site.
  double error;
  int64_t bytesAdded; ///< At one site.
};

struct Group {
  const Winner *choice() const { return winners.empty() ? nullptr : &winners.back(); }

  std::vector<const Site *> sites;
  double work = 0;
  Window window = {};
  /// Each is faster than the one before.
  std::vector<Winner> winners = {};
  double bestRatio = INFINITY;
  /// How many sites in the window had another form when the group raced.
  size_t numChangedNeighbours = 0;
};

class Tuner {
public:
  Tuner(const Job &job, const Trace &trace, Race &race, PassContext &context)
      : job(job), trace(trace), race(race), context(context) {}

  Expected<Tuned> run(ArrayRef<Site> sites, const Contestant &untuned) {
    formGroups(sites);
    for (auto [done, group] : llvm::enumerate(groups)) {
      context.progress(
          "timing", std::max(static_cast<double>(done) / static_cast<double>(groups.size()), shareOfTimeSpent()));
      raceAlternatives(group);
    }
    if (numUnraced != 0)
      context.note("the time ran out before " + Twine(numUnraced) +
                   " of the smaller sites were timed; --set tune.seconds=N gives more");
    for (Group &group : groups)
      if (!group.choice() && group.bestRatio <= nearMiss &&
          choicesIn(group.window).size() != group.numChangedNeighbours)
        raceAlternatives(group);

    auto whole = exactEnough();
    if (!whole)
      return whole.takeError();
    return *whole ? confirm(**whole, untuned) : Tuned();
  }

private:
  double shareOfTimeSpent() const {
    return std::chrono::duration<double>(Clock::now() - start).count() / job.seconds;
  }

  bool areEqual(const Site &a, const Site &b) const {
    auto dimsOf = [&](const Value *value) { return trace.dimsOf(value); };
    return a.alternatives == b.alternatives && a.root->opType() == b.root->opType() &&
           std::ranges::equal(a.root->operands(), b.root->operands(), {}, dimsOf, dimsOf) &&
           dimsOf(a.root->result()) == dimsOf(b.root->result()) &&
           llvm::equal(a.root->attributes(), b.root->attributes(), std::mem_fn(&Attribute::equals));
  }

  void formGroups(ArrayRef<Site> sites) {
    for (const Site &site : sites) {
      auto group = llvm::find_if(groups, [&](const Group &each) { return areEqual(*each.sites.front(), site); });
      if (group == groups.end())
        group = groups.insert(group, Group());
      group->sites.push_back(&site);
      group->work += trace.workOf(*site.root);
    }
    double total = 0;
    for (Node &node : context.model().graph().nodes())
      total += trace.workOf(node);
    std::erase_if(groups, [&](const Group &group) {
      return !job.keepsTies && ops::is(*group.sites.front()->root, ops::Kind::LinearLayer) &&
             group.work < leastShareOfWork * total;
    });
    // What saves work goes by the order of its patterns, as one may enable the next.
    std::ranges::stable_sort(groups, [&](const Group &a, const Group &b) {
      return job.keepsTies ? a.sites.front()->alternatives.front() < b.sites.front()->alternatives.front()
                           : a.work > b.work;
    });
  }

  /// Those that stand so far, in that window or else everywhere.
  std::vector<Choice> choicesIn(const std::optional<Window> &window) const {
    std::vector<Choice> choices;
    for (const Group &group : groups)
      if (const Winner *winner = group.choice())
        llvm::append_range(choices, choicesFor(group, *winner->alternative, window));
    return choices;
  }

  std::vector<Choice> choicesFor(const Group &group, const Pattern &alternative,
                                 const std::optional<Window> &window) const {
    std::vector<Choice> choices;
    for (const Site *site : group.sites)
      if (!window || trace.contains(*window, *site->root))
        choices.push_back({site->name(), &alternative});
    return choices;
  }

  int64_t roomToGrow() const {
    int64_t room = context.roomToGrow();
    for (const Group &group : groups)
      room -= group.choice() ? group.choice()->bytesAdded * std::ssize(group.sites) : 0;
    return room;
  }

  /// The window with the forms that its other sites have so far, and with `added`. Sets how much those add.
  Expected<Contestant> enter(const Window &window, ArrayRef<Choice> settled, ArrayRef<Choice> added,
                             int64_t &bytesAdded) {
    std::unique_ptr<Model> copy = context.model().clone();
    if (Error error = context.runOn(*copy, [&](PassContext &own) -> Error {
          applyChoices(settled, own);
          const int64_t saved = own.bytesSaved();
          const bool allStand = applyChoices(added, own).empty();
          bytesAdded = saved - own.bytesSaved();
          return allStand ? Error::success() : fail("the target does not run it, or another choice is in its way");
        }))
      return error;
    auto piece = trace.cut(window, std::move(copy));
    if (Error error = piece ? context.runOn(*piece->model, tidy) : piece.takeError())
      return error;
    return race.enter(*piece->model, std::move(piece->feed));
  }

  void raceAlternatives(Group &group) {
    if (shareOfTimeSpent() >= 1) {
      numUnraced += group.sites.size();
      return;
    }
    const Site &site = *group.sites[group.sites.size() / 2];
    group.window = trace.around(nodesReplacedAt(site, context));
    const std::vector<Choice> settled = choicesIn(group.window);
    group.numChangedNeighbours = settled.size();
    const int64_t room = roomToGrow() / std::ssize(group.sites);
    int64_t bytes = 0;
    auto first = enter(group.window, settled, {}, bytes);
    if (!first)
      return context.remark(*site.root, "its window cannot be timed: " + llvm::toString(first.takeError()));

    std::optional<Contestant> leader;
    SmallVector<std::string> outcomes;
    for (const Pattern *alternative : site.alternatives) {
      if (shareOfTimeSpent() >= 1)
        break;
      const std::vector<Choice> added = choicesFor(group, *alternative, group.window);
      auto challenger = enter(group.window, settled, added, bytes);
      bytes /= std::ssize(added);
      if (challenger && bytes > room)
        challenger = fail("the file would grow by more than a tenth");
      auto timings = challenger ? race.run(leader ? *leader : *first, *challenger) : challenger.takeError();
      if (!timings) {
        outcomes.push_back((alternative->name() + ": " + llvm::toString(timings.takeError())).str());
        continue;
      }
      outcomes.push_back(llvm::formatv("{0} takes {1:f2} of the time so far", alternative->name(), timings->ratio));
      group.bestRatio = std::min(group.bestRatio, timings->ratio);
      if (!wins(*timings))
        continue;
      // What saves work may leave out values that the window gives, but that no output needs.
      const double error = errorBetween(*first, *challenger);
      if (error > largestError && !job.keepsTies) {
        context.note(notExact);
        continue;
      }
      const double saved = timings->timings[0].median * (1 - timings->ratio) / static_cast<double>(added.size());
      const double before = group.choice() ? group.choice()->secondsSaved : 0;
      group.winners.push_back({alternative, before + saved, error, bytes});
      leader = std::move(*challenger);
    }
    context.remark(*site.root, llvm::join(outcomes, "; "));
  }

  bool wins(const runtime::Timings &timings) const {
    return timings.isWithinNoise ? job.keepsTies : timings.ratio < 1;
  }

  /// The model with all choices, which passes the check; or null if none is left.
  Expected<std::unique_ptr<Model>> exactEnough() {
    for (std::vector<Choice> choices; !(choices = choicesIn({})).empty(); giveUpLeastExact()) {
      context.progress("checking", 0);
      std::unique_ptr<Model> whole = context.model().clone();
      if (Error error = context.runOn(*whole, [&](PassContext &own) {
            overruled = applyChoices(choices, own);
            return tidy(own);
          }))
        return error;
      const auto &compare = context.tuningSetup().compare;
      auto refusal = compare ? compare(context.model(), *whole) : Refusal();
      if (!refusal)
        return refusal.takeError();
      if (!*refusal)
        return whole;
      context.note(notExact);
    }
    return nullptr;
  }

  void giveUpLeastExact() {
    double worst = 0;
    for (const Group &group : groups)
      worst = std::max(worst, group.choice() ? group.choice()->error : 0);
    for (Group &group : groups)
      std::erase_if(group.winners, [&](const Winner &winner) { return winner.error >= worst / 2; });
  }

  Expected<Tuned> confirm(const Model &whole, const Contestant &untuned) {
    context.progress("timing the whole", 0);
    auto tuned = race.enter(whole, job.feed);
    auto timings = tuned ? race.run(untuned, *tuned) : tuned.takeError();
    if (!timings)
      context.note("no other form is taken, as the whole does not run with them: " +
                   llvm::toString(timings.takeError()));
    if (!timings || !wins(*timings))
      return Tuned();

    std::vector<Choice> choices = choicesIn({});
    std::erase_if(choices, [&](const Choice &choice) {
      return std::ranges::count(overruled, choice.site, &Choice::site) != 0;
    });
    return Tuned{std::move(choices), gainsFor(1 - timings->ratio)};
  }

  /// Shares out what the whole has gained, as the windows suggest.
  std::vector<Summary::Gain> gainsFor(double shareSaved) const {
    std::vector<Summary::Gain> gains;
    double total = 0;
    for (const Group &group : groups) {
      if (!group.choice())
        continue;
      const std::string name = group.choice()->alternative->name().str();
      auto gain = std::ranges::find(gains, name, &Summary::Gain::alternative);
      if (gain == gains.end())
        gain = gains.insert(gain, {name});
      const double seconds = std::max(group.choice()->secondsSaved, 0.0) * static_cast<double>(group.sites.size());
      gain->numSites += std::ssize(group.sites);
      gain->share += seconds;
      total += seconds;
    }
    for (Summary::Gain &gain : gains)
      gain.share = total == 0 ? 0 : gain.share / total * std::max(shareSaved, 0.0);
    return gains;
  }

  const Job &job;
  const Trace &trace;
  Race &race;
  PassContext &context;
  const Clock::time_point start = Clock::now();
  std::vector<Group> groups;
  size_t numUnraced = 0;
  /// The choices that an earlier one has made void.
  std::vector<Choice> overruled;
};

} // namespace

Expected<Tuned> tune(const Job &job, ArrayRef<Site> sites, PassContext &context) {
  context.progress("running the model", 0);
  auto trace = Trace::of(job.feed, context);
  if (!trace)
    return inContext(trace.takeError(), "", "the model does not run: ");
  Race race(context);
  auto untuned = race.enter(context.model(), job.feed);
  if (untuned)
    return Tuner(job, *trace, race, context).run(sites, *untuned);
  // Mending may yet make it run, and then this pass runs again.
  if (Error error = context.leaveToRuntime(
          inContext(untuned.takeError(), "", "the model does not run in the target's runtime: ")))
    return error;
  return Tuned();
}

} // namespace onnxopt::tuning
