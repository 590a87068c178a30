#include "Check/Layers.h"

#include <llvm/ADT/DenseMap.h>

#include <cmath>

namespace onnxopt {
namespace {

/// Visits each result of `before` that both models have, until `visit` returns false.
void compareValues(const Checker &checker, const Model &before, const Model &after, size_t run,
                   function_ref<bool(const Node &, const Value &, const std::optional<Difference> &)> visit) {
  const Feed was = checker.valuesOf(before, run), now = checker.valuesOf(after, run);
  for (const Node &node : before.graph().nodes())
    for (const Value *result : node.results()) {
      const std::string origin = result ? result->origin().str() : "";
      std::optional<Difference> difference;
      if (was.contains(origin) && now.contains(origin))
        difference = differenceOf(was.at(origin), now.at(origin), checker.tolerance());
      if (result && !visit(node, *result, difference))
        return;
    }
}

} // namespace

std::string firstDifference(const Checker &checker, const Model &before, const Model &after, size_t run) {
  std::string text;
  compareValues(checker, before, after, run,
                [&](const Node &, const Value &value, const std::optional<Difference> &difference) {
                  if (difference && !difference->mismatch.empty())
                    text = quote(value.name()) + ": " + difference->mismatch;
                  return text.empty();
                });
  return text;
}

std::vector<Verdict::Loss> largestLosses(const Checker &checker, const Model &before, const Model &after) {
  constexpr size_t count = 5;
  constexpr double clean = 140; // What float32 itself reaches.
  llvm::DenseMap<const Value *, double> ratios;
  std::vector<std::pair<double, Verdict::Loss>> losses;
  compareValues(checker, before, after, 0,
                [&](const Node &node, const Value &value, const std::optional<Difference> &difference) {
                  double worst = clean;
                  node.forEachRead([&](Value &read) { worst = std::min(worst, ratios.lookup_or(&read, clean)); });
                  const bool isMeasured = difference && difference->isComparable && difference->signal > 0;
                  const double ratio = ratios[&value] =
                      isMeasured ? std::clamp(difference->snr(), -clean, clean) : worst;
                  // Ranked by the noise that is added, since a first rounding costs the most decibels and matters
                  // the least.
                  if (ratio < worst)
                    losses.push_back({std::pow(10, -ratio / 10) - std::pow(10, -worst / 10),
                                      {node.describe(), ratio, worst - ratio}});
                  return true;
                });
  std::ranges::stable_sort(losses, std::greater(), [](const auto &entry) { return entry.first; });
  auto worst = llvm::make_second_range(ArrayRef(losses).take_front(count));
  return {worst.begin(), worst.end()};
}

} // namespace onnxopt
