// What the views of a report say alike.
#include "Report/Report.h"

#include "Report/Grouping.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/Support/Format.h>
#include <llvm/Support/FormatVariadic.h>

namespace onnxopt {
namespace {

std::string scaled(double amount, double step, ArrayRef<const char *> units) {
  size_t unit = 0;
  for (; amount >= step && unit + 1 < units.size(); ++unit)
    amount /= step;
  return llvm::formatv("{0}{1}", llvm::format(unit == 0 ? "%.0f" : "%.1f", amount), units[unit]);
}

void addChanges(StringRef side, ArrayRef<Census::Entry> before, ArrayRef<Census::Entry> after, bool areGrouped,
                std::vector<std::string> &changes) {
  auto typesOf = [](ArrayRef<Census::Entry> ports) {
    llvm::StringMap<std::string> types;
    for (const Census::Entry &port : ports)
      types[port.name] = port.type.str();
    return types;
  };
  const auto was = typesOf(before), now = typesOf(after);
  std::vector<std::pair<std::string, std::string>> fates;
  for (const Census::Entry &port : before)
    if (!now.contains(port.name))
      fates.emplace_back(port.name, " is gone");
  for (const Census::Entry &port : after)
    if (!was.contains(port.name))
      fates.emplace_back(port.name, " is new: " + port.type.str());
    else if (was.at(port.name) != port.type.str() && StringRef(was.at(port.name)).contains('[') &&
             !StringRef(was.at(port.name)).ends_with("[]"))
      fates.emplace_back(port.name, ": " + was.at(port.name) + " -> " + port.type.str());
  if (areGrouped)
    for (const NameGroup &group : groupNames(fates))
      changes.push_back((side + " " + quote(group.name) + fates[group.first].second).str());
  else
    for (const auto &[name, fate] : fates)
      changes.push_back((side + " " + quote(name) + fate).str());
}

} // namespace

std::string humanBytes(uint64_t bytes) {
  return scaled(static_cast<double>(bytes), 1024, {" B", " KiB", " MiB", " GiB", " TiB"});
}
std::string humanCount(int64_t count) {
  return scaled(static_cast<double>(count), 1000, {"", " k", " M", " G", " T"});
}
std::string counted(uint64_t count, StringRef noun) {
  return (Twine(count) + " " + noun + (count == 1 ? "" : "s")).str();
}
StringRef plainNameOf(ElementType type) { return type == ElementType::Float ? "float32" : nameOf(type); }
std::string shortNumber(double number) { return spellNumber(number, 3); }

std::string humanSeconds(double seconds) {
  if (seconds >= 0.9995)
    return llvm::formatv("{0:f2} s", seconds);
  return seconds >= 0.9995e-3 ? shortNumber(seconds * 1e3) + " ms" : shortNumber(seconds * 1e6) + " us";
}

std::string percentChange(double before, double after) {
  const double change = before == 0 ? 0 : std::round(100 * (after - before) / before);
  if (change == 0)
    return "";
  return llvm::formatv("{0}{1:f0}%", change > 0 ? "+" : "", change).str();
}

StringRef nameOf(Severity severity) {
  static constexpr const char *names[] = {"error", "warning", "note", "remark"};
  return names[static_cast<int>(severity)];
}

std::string verdictSentence(const Verdict &verdict) {
  if (verdict.kind == Verdict::Undecided)
    return "no verdict";
  if (verdict.runs == 0)
    return "the result does not run";
  const char *agreeing = verdict.isLossy ? "close" : "same";
  const char *word = verdict.kind == Verdict::Different ? "different" : agreeing;
  SmallVector<std::string> kinds;
  if (verdict.runs > verdict.generatingRuns)
    kinds.push_back(counted(verdict.runs - verdict.generatingRuns, "run"));
  if (verdict.generatingRuns != 0)
    kinds.push_back(counted(verdict.generatingRuns, "step") + " of generating text");
  return std::string(word) + " results in " + llvm::join(kinds, " and ");
}

std::string decibels(double snr) {
  if (std::isfinite(snr))
    return llvm::formatv("{0:f1} dB", snr);
  return snr > 0 ? "identical" : "-inf dB";
}

std::string noiseIn(const metrics::Scores &scores) {
  const bool hasLostRows = scores.figure(metrics::Top1).value_or(1) < 1;
  return hasLostRows && scores.snr() == INFINITY ? "changed" : decibels(scores.snr());
}

std::string runtimeSentence(const Verdict &verdict) {
  if (verdict.generatingRuns != 0 && verdict.generatingRuns == verdict.runs)
    return verdict.runtime;
  if (verdict.ranOptimized && verdict.runtime != verdict.referenceRuntime)
    return verdict.runtime + ", and without optimizations in " + verdict.referenceRuntime;
  return verdict.runtime +
         (verdict.ranOptimized ? ", with and without its optimizations" : ", without its optimizations");
}

std::string marginSentence(const Verdict::Margin &margin) {
  using enum Verdict::Margin::Kind;
  auto spelt = [](double share) { return llvm::formatv("{0}", llvm::format("%.2g", share)).str(); };
  std::string text = spelt(margin.allowed) + " of a value";
  if (margin.kind == Given)
    text = "--rtol=" + shortNumber(margin.allowed) + " --atol=" + shortNumber(margin.absolute);
  if (margin.kind == Regions)
    text += llvm::formatv(" in {0} rewritten region{1}", margin.regions, margin.regions == 1 ? "" : "s");
  if (margin.allowedWhenOptimized != 0)
    text += ", " + spelt(margin.allowedWhenOptimized) + " with optimizations";
  if (margin.rounding)
    text += "; rounding alone moves the original by " + spelt(*margin.rounding);
  return text;
}

std::vector<TimeShare> timeSharesOf(const BenchResult &bench, bool byOperator) {
  std::map<std::string, TimeShare> byName;
  for (auto [side, layers] : llvm::enumerate(bench.layers))
    for (const runtime::Layer &layer : layers) {
      const std::string &name = byOperator ? layer.opType : layer.name;
      byName.try_emplace(name, TimeShare{name}).first->second.seconds.at(side) += layer.seconds;
    }
  auto longer = [](const TimeShare &share) { return std::ranges::max(share.seconds); };
  std::vector<TimeShare> shares;
  llvm::copy_if(llvm::make_second_range(byName), std::back_inserter(shares),
                [&](const TimeShare &share) { return longer(share) > 0; });
  std::ranges::stable_sort(shares, std::greater(), longer);
  return shares;
}

std::string benchSentence(const BenchResult &bench) {
  if (!bench.timesOriginal)
    return "only the result runs there";
  const double ratio = bench.timings[0].median / bench.timings[1].median;
  if (bench.isWithinNoise)
    return "the difference is within noise";
  return llvm::formatv("{0:f2} times {1}", std::max(ratio, 1 / ratio), ratio > 1 ? "faster" : "slower");
}

std::vector<Report::OperatorRow> Report::operatorRows() const {
  std::map<std::string, OperatorRow> byName;
  for (auto [census, count] : {std::pair(&before, &OperatorRow::before), std::pair(&after, &OperatorRow::after)})
    if (*census)
      for (const auto &[op, number] : (*census)->operators)
        byName.try_emplace(op, OperatorRow{op}).first->second.*count = number;
  auto values = llvm::make_second_range(byName);
  std::vector<OperatorRow> rows(values.begin(), values.end());
  std::ranges::stable_sort(rows, std::greater(), [](const OperatorRow &row) {
    return std::pair(std::abs(row.before - row.after), row.before == row.after ? row.before : 0);
  });
  return rows;
}

std::vector<std::string> Report::interfaceChanges(bool areGrouped) const {
  std::vector<std::string> changes;
  if (!before || !after)
    return changes;
  llvm::StringMap<int64_t> oldVersions;
  for (const Opset &opset : before->opsets)
    oldVersions.try_emplace(opset.domain, opset.version);
  for (const Opset &now : after->opsets) {
    const auto was = oldVersions.find(now.domain);
    if (was == oldVersions.end())
      changes.push_back("the domain " + quote(now.domain) + " is new");
    else if (was->second != now.version)
      changes.push_back(llvm::formatv("opset {0} -> {1}", was->second, now.version));
  }
  addChanges("input", before->inputs, after->inputs, areGrouped, changes);
  addChanges("output", before->outputs, after->outputs, areGrouped, changes);
  return changes;
}

std::string Report::hint() const {
  if (isLossy && !check && !(compression && compression->search))
    return "this pipeline is lossy; --check --samples=DIR measures by how much";
  if (!after || after->shapeDims.empty())
    return "";
  const auto names = llvm::map_to_vector(ArrayRef(after->shapeDims).take_front(4), quote);
  return llvm::formatv("{0} node{1} shapes from {2}; binding {3} with --input-shape or fix-dims would remove more",
                       after->shapeNodes, after->shapeNodes == 1 ? " computes" : "s compute",
                       llvm::join(names, ", "), names.size() == 1 ? "it" : "them");
}

} // namespace onnxopt
