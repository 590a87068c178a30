// A report as plain text.
#include "Report/Compression.h"
#include "Report/Console.h"
#include "Report/Grouping.h"
#include "Report/Report.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>

namespace onnxopt {
namespace {

using Colour = llvm::raw_ostream::Colors;

constexpr size_t maxOperators = 8, maxChanges = 6, maxOutputs = 3;

void printRow(llvm::raw_ostream &out, StringRef name, const Twine &before, const Twine &after,
              StringRef change = "") {
  out << llvm::formatv("  {0,-28} {1,10} {2,10}", name, before.str(), after.str());
  if (!change.empty())
    out << coloured(llvm::formatv(" {0,7}", change).str(), change[0] == '-' ? Colour::GREEN : Colour::YELLOW, out);
  out << '\n';
}

template <typename T>
void printTotal(llvm::raw_ostream &out, StringRef name, T before, T after, std::string (*spell)(T)) {
  printRow(out, name, spell(before), spell(after),
           percentChange(static_cast<double>(before), static_cast<double>(after)));
}

void printRest(llvm::raw_ostream &out, size_t count, size_t shown, StringRef what, StringRef indent = "  ") {
  if (count > shown)
    out << indent << "and " << count - shown << " more " << what << '\n';
}

void printEntries(llvm::raw_ostream &out, StringRef title, ArrayRef<Census::Entry> entries) {
  out << (entries.empty() ? "" : title.str() + ":\n");
  const auto described = llvm::map_to_vector(
      entries, [](const Census::Entry &entry) { return std::pair(entry.name, entry.type.str()); });
  for (const NameGroup &group : groupNames(described)) {
    const Census::Entry &entry = entries[group.first];
    const std::string times =
        group.count == 1 ? "" : std::to_string(group.count) + (entry.bytes != 0 ? " x " : " of them");
    const std::string row =
        llvm::formatv("  {0,-36} {1,-24} {2}{3}", escapeForDisplay(group.name), escapeForDisplay(entry.type.str()),
                      times, entry.bytes != 0 ? humanBytes(entry.bytes) : "");
    out << StringRef(row).rtrim() << '\n';
  }
}

void printErrors(const Verdict &verdict, llvm::raw_ostream &out) {
  auto rows = verdict.outputs;
  std::ranges::stable_sort(rows, std::greater(),
                           [](const Verdict::Output &row) { return row.difference.largestError; });
  for (const Verdict::Output &row : ArrayRef(rows).take_front(maxOutputs))
    out << llvm::formatv("    {0,-37} {1,10}\n", escapeForDisplay(row.name),
                         shortNumber(row.difference.largestError));
  if (rows.size() > maxOutputs)
    out << "    and " << rows.size() - maxOutputs << " more outputs, with none worse\n";
}

void printScores(const Verdict::Output &row, llvm::raw_ostream &out) {
  /// Less than this, in decibels, is not worth a line.
  constexpr double notableGap = 3;
  const metrics::Scores scores = row.worstScores();
  out << llvm::formatv("    {0,-37} {1,10}", escapeForDisplay(row.name), noiseIn(scores));
  if (const auto top1 = scores.figure(metrics::Top1))
    out << llvm::formatv(" {0,7:p1}", *top1);
  out << '\n';
  if (row.optimizedScores && std::abs(row.optimizedScores->snr() - row.scores.snr()) >= notableGap)
    out << llvm::formatv("      {0} with optimizations, {1} without\n", decibels(row.optimizedScores->snr()),
                         decibels(row.scores.snr()));
  if (const auto &kl = scores.losses[metrics::Divergence])
    out << llvm::formatv("      KL divergence {0,10}, at worst {1} in {2}\n", shortNumber(kl->mean),
                         shortNumber(kl->worst), escapeForDisplay(kl->worstSample));
  if (const auto &loss = scores.losses[metrics::Cosine])
    out << llvm::formatv("      cosine        {0,10:f6}, at worst {1:f6} in {2}\n", 1 - loss->mean, 1 - loss->worst,
                         escapeForDisplay(loss->worstSample));
}

void printAllScores(const Verdict &verdict, llvm::raw_ostream &out) {
  auto rows = verdict.outputs;
  // Caches have no KL divergence, and must not crowd out the logits.
  std::ranges::stable_sort(rows, {}, [](const Verdict::Output &row) {
    const metrics::Scores scores = row.worstScores();
    return std::pair(!scores.losses[metrics::Divergence] && noiseIn(scores) != "changed", scores.snr());
  });
  for (const Verdict::Output &row : ArrayRef(rows).take_front(maxOutputs))
    printScores(row, out);
  if (rows.size() <= maxOutputs)
    return;
  double least = INFINITY;
  for (const Verdict::Output &row : ArrayRef(rows).drop_front(maxOutputs))
    least = std::min(least, row.worstScores().snr());
  out << llvm::formatv("    and {0} more outputs, at worst {1}\n", rows.size() - maxOutputs, decibels(least));
}

void printLosses(const Verdict &verdict, llvm::raw_ostream &out) {
  if (verdict.losses.empty())
    return;
  out << "  layers that lose the most, with their shares of the noise in the outputs:\n";
  for (const Verdict::Loss &loss : verdict.losses)
    out << llvm::formatv("    {0,4:p0}  {1}\n", loss.share, escapeForDisplay(loss.node));
  if (!verdict.flagToSpareLosses.empty())
    out << "  to keep them in float32: " << escapeForDisplay(verdict.flagToSpareLosses) << '\n';
}

void printLayers(const Census::Load &load, llvm::raw_ostream &out) {
  constexpr size_t maxLayers = 10, maxNameLength = 36;
  if (load.layers.empty())
    return;
  auto printLine = [&](StringRef title, StringRef multiplyAdds, StringRef bytes) {
    out << llvm::formatv("{0,-56} {1,13} {2,11}\n", title, multiplyAdds, bytes);
  };
  printLine("cost by layer:", "multiply-adds", "bytes moved");
  for (const Census::Layer &layer : load.dearestLayers(maxLayers)) {
    const StringRef name = StringRef(layer.name).take_back(maxNameLength);
    printLine("  " + escapeForDisplay(layer.opType + (name == layer.name ? " " : " ...") + name.str()),
              layer.multiplyAdds ? humanCount(*layer.multiplyAdds) : "unknown",
              layer.bytesMoved ? humanBytes(*layer.bytesMoved) : "unknown");
  }
  printLine("  all " + counted(std::ssize(load.layers), "layer"), humanCount(load.multiplyAdds),
            humanBytes(load.bytesMoved));
  if (load.numUncounted != 0)
    out << "  the cost of " << counted(load.numUncounted, "layer") << " is not known, and is left out\n";
}

} // namespace

void printCheck(const Verdict &verdict, llvm::raw_ostream &out) {
  if (verdict.runs == 0)
    return;
  out << "  check: "
      << coloured(verdictSentence(verdict), verdict.kind == Verdict::Same ? Colour::GREEN : Colour::RED, out)
      << (verdict.isLossy ? "; signal-to-noise and top-1 agreement:\n" : "; largest errors:\n");
  if (verdict.isLossy)
    printAllScores(verdict, out);
  else
    printErrors(verdict, out);
  if (verdict.margin)
    out << "    margin: " << marginSentence(*verdict.margin) << '\n';
  out << "    in " << escapeForDisplay(runtimeSentence(verdict)) << '\n';
  printLosses(verdict, out);
}

void printBench(const Report &report, llvm::raw_ostream &out) {
  const auto &[before, after] = report.bench->timings;
  out << "  bench: " << benchSentence(*report.bench) << ", in " << report.bench->pairs << " pairs of runs on "
      << escapeForDisplay(report.bench->inputs) << '\n';
  auto spell = [](double seconds) { return seconds > 0 ? humanSeconds(seconds) : "none"; };
  auto spellBefore = [&](double seconds) { return spell(report.bench->timesOriginal ? seconds : 0); };
  auto printTimes = [&](const std::string &name, double first, double second, StringRef change = "") {
    printRow(out, name, spellBefore(first), spell(second), change);
  };
  printTimes("  load", before.load, after.load);
  const bool hasChange = report.bench->timesOriginal && !report.bench->isWithinNoise;
  printTimes("  median", before.median, after.median, hasChange ? percentChange(before.median, after.median) : "");
  printTimes("  spread (quartiles)", before.high - before.low, after.high - after.low);
  if (const std::optional<BenchResult::Decoding> &decoding = report.bench->decoding) {
    auto printRates = [&](const std::string &name, double tokens, const std::array<Timing, 2> &timings) {
      auto rateOf = [&](size_t side) { return llvm::formatv("{0:f1}", tokens / timings.at(side).median).str(); };
      printRow(out, name, report.bench->timesOriginal ? rateOf(0) : "none", rateOf(1), "");
    };
    printRates("  prompt, tokens a second", static_cast<double>(decoding->promptLength), report.bench->timings);
    printRates("  decoding, tokens a second", 1, decoding->step.timings);
  }
  for (const bool byOperator : {true, false}) {
    constexpr size_t maxShares = 2, maxLength = 24;
    const std::vector<TimeShare> shares = timeSharesOf(*report.bench, byOperator);
    std::vector<std::string> slowest;
    for (const TimeShare &share : ArrayRef(shares).take_front(maxShares))
      slowest.push_back(escapeForDisplay(StringRef(share.name).take_back(maxLength)) + " " +
                        spellBefore(share.seconds[0]) + " -> " + spell(share.seconds[1]));
    if (!slowest.empty())
      out << "    slowest " << (byOperator ? "operators" : "layers") << ": " << llvm::join(slowest, ", ") << '\n';
  }
  out << "    in " << escapeForDisplay(report.bench->runtime) << '\n';
}

void printSummary(const Report &report, llvm::raw_ostream &out) {
  const Census &before = *report.before, &after = *report.after;
  auto rows = report.operatorRows();
  std::erase_if(rows, [](const Report::OperatorRow &row) { return row.before == row.after; });
  const bool leadsWithLoss = report.check && report.check->isLossy;
  if (leadsWithLoss)
    printCheck(*report.check, out);
  if (report.compression)
    printCompression(*report.compression, out);
  for (const std::string &headline : report.headlines())
    out << "  " << escapeForDisplay(headline) << '\n';
  const std::vector<std::string> changes = report.interfaceChanges(true);
  for (const std::string &change : ArrayRef(changes).take_front(maxChanges))
    out << "  " << escapeForDisplay(change) << '\n';
  printRest(out, changes.size(), maxChanges, "changes to the interface");
  if (report.check && !leadsWithLoss)
    printCheck(*report.check, out);
  if (report.bench)
    printBench(report, out);
  printRow(out, "", "before", "after");
  printTotal<int64_t>(out, "nodes", before.nodes, after.nodes, [](int64_t count) { return std::to_string(count); });
  // The other parts take their room from the operators.
  constexpr size_t rowsOfCheck = 3, rowsOfBench = 4;
  const size_t shown = maxOperators - (report.check ? rowsOfCheck : 0) - (report.bench ? rowsOfBench : 0);
  for (const Report::OperatorRow &row : ArrayRef(rows).take_front(shown))
    printRow(out, "  " + escapeForDisplay(row.op), Twine(row.before), Twine(row.after));
  printRest(out, rows.size(), shown, "operators", "    ");
  printTotal(out, "parameters", before.parameters, after.parameters, humanCount);
  printTotal(out, "bytes", before.bytes, after.bytes, humanBytes);
  printRow(out, "time", "", llvm::formatv("{0:f2} s", report.seconds));
  if (const std::string hint = report.hint(); !hint.empty())
    out << "  " << coloured("hint:", Colour::CYAN, out) << ' ' << escapeForDisplay(hint) << '\n';
}

void printAssessment(const Report &report, llvm::raw_ostream &out) {
  const Report::Assessment &assessment = *report.assessment;
  out << "target " << escapeForDisplay(assessment.target) << ":\n";
  const bool keepsOpset = assessment.opset == 0 || llvm::any_of(report.after->opsets, [&](const Opset &opset) {
                            return opset.domain.empty() && opset.version == assessment.opset;
                          });
  if (!keepsOpset)
    out << "  the model would move to opset " << assessment.opset << '\n';
  for (const auto &[name, count] : assessment.lowerings)
    out << llvm::formatv("  {0,-36} {1}\n", "would apply " + escapeForDisplay(name), count);
  for (auto [index, line] : llvm::enumerate(assessment.failure))
    out << (index == 0 ? "  " : "    ") << escapeForDisplay(line) << '\n';
  if (assessment.failure.empty())
    out << (keepsOpset && assessment.lowerings.empty() ? "  it runs every node as it is\n"
                                                       : "  it would then run every node\n");
}

void printInfo(const Census &census, llvm::raw_ostream &out) {
  auto printLine = [&](StringRef name, const Twine &value) {
    out << llvm::formatv("{0,-14} {1}\n", name, escapeForDisplay(value.str()));
  };
  auto spelt = [](int64_t count) {
    return std::to_string(count) + (count < 1000 ? "" : " (" + humanCount(count) + ")");
  };
  printLine("producer", census.producer.empty() ? "unknown" : census.producer);
  printLine("IR version", Twine(census.irVersion));
  for (const Opset &opset : census.opsets)
    printLine("opset", (opset.domain.empty() ? "ai.onnx" : opset.domain) + " " + Twine(opset.version));
  printLine("bytes", humanBytes(census.bytes));
  printLine("nodes", Twine(census.nodes));
  printLine("parameters", spelt(census.parameters));
  constexpr size_t maxExpressionLength = 100;
  const Dim &work = census.multiplyAdds;
  if (work.isConstant())
    printLine("multiply-adds", spelt(work.lowerBound()));
  else if (work.isNameable() && work.str().size() < maxExpressionLength)
    printLine("multiply-adds", work.str());
  else
    printLine("multiply-adds", "unknown; --input-shape may settle it");
  if (const std::optional<Census::Load> &load = census.load; load && !load->peakNode.empty()) {
    printLine("peak memory", humanBytes(load->peakBytes) + " besides the weights, at " + load->peakNode);
    if (!load->hasAllSizes)
      printLine("", "or more, since some sizes are not known; they may be after --pipeline=shrink");
    if (!load->sizes.empty())
      printLine("", "this and the cost by layer are for " + load->sizes + "; see --input-shape");
  }
  auto printNote = [&](const std::string &name, StringRef text) {
    constexpr size_t maxLength = 80;
    printLine(name, text.take_front(maxLength) + (text.size() > maxLength ? "..." : ""));
  };
  if (!census.notes.docString.empty())
    printNote("doc string", census.notes.docString);
  constexpr size_t maxKeys = 12;
  for (const auto &[key, text] : ArrayRef(census.notes.metadata).take_front(maxKeys))
    printNote("metadata", llvm::formatv("{0}: {1}", key, text).str());
  printRest(out, census.notes.metadata.size(), maxKeys, "keys");
  printEntries(out, "inputs", census.inputs);
  printEntries(out, "outputs", census.outputs);
  std::vector<std::pair<std::string, int64_t>> operators(census.operators.begin(), census.operators.end());
  std::ranges::stable_sort(operators, std::greater(), [](const auto &entry) { return entry.second; });
  out << "operators:\n";
  for (const auto &[op, count] : operators)
    out << llvm::formatv("  {0,-36} {1}\n", escapeForDisplay(op), count);
  printEntries(out, "largest tensors", census.largestTensors);
  if (census.load)
    printLayers(*census.load, out);
}

} // namespace onnxopt
