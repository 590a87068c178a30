// The sentences with which a summary begins.
#include "Report/Report.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>

#include <cmath>

namespace onnxopt {
namespace {

template <typename Map> Map::mapped_type countIn(const Map &counts, const typename Map::key_type &key) {
  return counts.contains(key) ? counts.at(key) : 0;
}

std::string ofAttention(const Features &before, const Features &after, bool wasSought) {
  const int64_t left = after.unfusedAttention, total = after.fusedAttention + left;
  if (total == 0 ||
      !(wasSought || (after.fusedAttention > before.fusedAttention && left < before.unfusedAttention)))
    return "";
  return std::to_string(after.fusedAttention) + " of " + counted(total, "attention block") + " fused" +
         (left == 0 ? "" : "; --remarks says why not all");
}

std::string ofOtherFusions(const Census &before, const Census &after) {
  auto gainOf = [&](ArrayRef<std::string> operators) {
    int64_t gain = 0;
    for (const std::string &op : operators)
      gain += countIn(after.operators, op) - countIn(before.operators, op);
    return gain;
  };
  SmallVector<std::string> fused;
  for (const auto &[gain, noun] : {std::pair(gainOf({"LayerNormalization", "RMSNormalization"}), "normalization"),
                                   std::pair(gainOf({"RotaryEmbedding"}), "rotary embedding"),
                                   std::pair(gainOf({"Gelu", "HardSwish", "Mish", "Swish"}), "activation")})
    if (gain > 0)
      fused.push_back(counted(gain, noun));
  return fused.empty() || after.nodes >= before.nodes ? "" : llvm::join(fused, ", ") + " fused";
}

/// Of a conversion between float types.
std::string ofWeightTypes(const Census &before, const Census &after) {
  SmallVector<std::string> gained, left;
  bool hasLost = false;
  for (const ElementType type : llvm::make_filter_range(types::all(), isReal)) {
    const uint64_t was = countIn(before.weightBytes, type), now = countIn(after.weightBytes, type);
    hasLost |= now < was;
    if (now != 0 && was <= now / 2)
      gained.push_back(llvm::formatv("{0} of weights now in {1}", humanBytes(now), plainNameOf(type)));
    else if (now != 0)
      left.push_back(llvm::formatv("{0} left in {1}", humanBytes(now), plainNameOf(type)));
  }
  return gained.empty() || !hasLost ? "" : llvm::join(llvm::concat<std::string>(gained, left), "; ");
}

std::string ofChange(double before, double after, StringRef noun) {
  const double percent = before == 0 ? 0 : std::round(100 * std::abs(after - before) / before);
  if (percent == 0)
    return ((before == after ? "as many " : "about as many ") + noun).str();
  return llvm::formatv("{0:f0}% {1} {2}", percent, after < before ? "fewer" : "more", noun);
}

std::string placementHeadline(const deployment::Placement &placement) {
  constexpr size_t maxNamed = 4;
  if (placement.numOnCpu == 0)
    return "no node stays on the CPU";
  SmallVector<std::string> reasons;
  for (const auto &[reason, count] : ArrayRef(placement.reasons).take_front(maxNamed))
    reasons.push_back(reason + " (" + std::to_string(count) + ")");
  if (placement.reasons.size() > maxNamed)
    reasons.push_back("and " + counted(placement.reasons.size() - maxNamed, "more reason"));
  return counted(placement.numOnCpu, "node") + (placement.numOnCpu == 1 ? " stays" : " stay") + " on the CPU" +
         (placement.numPieces == 0 ? "" : ", in " + counted(placement.numPieces, "piece")) + ": " +
         llvm::join(reasons, "; ");
}

std::string trialHeadline(const std::string &target, const Report::Trial &trial, bool usesCpu) {
  if (trial.outcome == Report::Trial::Agrees)
    return "runs in " + trial.runtime + ", and agrees with the original in " + counted(trial.runs, "run") +
           (std::isinf(trial.leastSnr) ? "" : ", to " + decibels(trial.leastSnr));
  if (trial.outcome == Report::Trial::Runs)
    return "runs in " + trial.runtime + ", but is not compared: " + trial.reason;
  return (usesCpu ? "it" : "every node") + std::string(" fits the profile of ") + target +
         ", but it was not tried there" + (trial.reason.empty() ? "" : ": " + trial.reason);
}

std::string ofTuning(const tuning::Summary &tuning) {
  if (tuning.gains.empty())
    return "no faster form is taken: " + (tuning.numSites == 0 ? "no node has an alternative"
                                                               : "none won at " + counted(tuning.numSites, "site") +
                                                                     "; --remarks gives the times");
  auto spell = [](const tuning::Summary::Gain &gain) {
    return llvm::formatv("{0:f0}% by {1} at {2}", 100 * gain.share, gain.alternative,
                         counted(gain.numSites, "site"))
        .str();
  };
  constexpr size_t maxNamed = 4;
  std::vector<tuning::Summary::Gain> gains = tuning.gains;
  std::ranges::stable_sort(gains, std::greater(), &tuning::Summary::Gain::share);
  const std::string rest =
      gains.size() > maxNamed ? ", and " + counted(gains.size() - maxNamed, "smaller gain") : "";
  return "time saved: " + llvm::join(llvm::map_range(ArrayRef(gains).take_front(maxNamed), spell), ", ") + rest;
}

} // namespace

std::vector<std::string> Report::headlines() const {
  if (!before || !after)
    return {};
  std::vector<std::string> lines = {
      tuning ? ofTuning(*tuning) : "",
      ofAttention(before->features, after->features, seeksAttention),
      ofOtherFusions(*before, *after),
      compression ? "" : ofWeightTypes(*before, *after),
      ofChange(static_cast<double>(before->nodes), static_cast<double>(after->nodes), "nodes") + ", " +
          ofChange(static_cast<double>(before->bytes), static_cast<double>(after->bytes), "bytes"),
      target.empty() || assessment
          ? ""
          : trialHeadline(target, trial.value_or(Trial()), placement && placement->numOnCpu != 0),
      placement ? placementHeadline(*placement) : "",
      oldestRelease.empty() ? "" : "loads in ONNX Runtime " + oldestRelease + " and later"};
  if (trial && !trial->avoided.empty()) {
    constexpr size_t maxNamed = 3;
    const ArrayRef<std::string> forms = trial->avoided;
    const std::string rest =
        forms.size() > maxNamed ? "; and " + counted(forms.size() - maxNamed, "more form") : "";
    lines.push_back("mended for that runtime, by doing without " + llvm::join(forms.take_front(maxNamed), "; ") +
                    rest);
  }
  if (trial && !trial->sharedFailure.empty())
    lines.push_back("like the original, it fails there on " + trial->sharedFailure);
  std::erase(lines, "");
  return lines;
}

} // namespace onnxopt
