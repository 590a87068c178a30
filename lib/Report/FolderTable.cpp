// The table with which a run on a folder ends.
#include "Report/Console.h"
#include "Report/Report.h"

#include <llvm/Support/Format.h>
#include <llvm/Support/FormatVariadic.h>

#include <cmath>

namespace onnxopt {
namespace {

/// Of the worst output, in the most telling measure that any has.
std::string lossSentence(const Verdict &verdict) {
  metrics::Scores worst;
  for (const Verdict::Output &output : verdict.outputs)
    worst.takeWorse(output.worstScores(), &metrics::Score::mean);
  for (const metrics::Measure measure : {metrics::Divergence, metrics::SignalToNoise})
    if (const std::optional<double> figure = worst.figure(measure); figure && std::isfinite(*figure))
      return (", " + nameOfFigure(measure) + " " + spellFigure(measure, *figure)).str();
  return "";
}

std::string outcomeOf(const Report &report) {
  if (report.status != 0) {
    const char *failure = report.missesBudget() ? "the budget cannot be kept" : "failed";
    const bool checkHasFailed = report.check && report.check->kind != Verdict::Same;
    return (checkHasFailed ? verdictSentence(*report.check) : failure) +
           (report.output.empty() ? "" : "; not written");
  }
  std::string outcome = report.check ? verdictSentence(*report.check) : "done";
  if (report.check && report.check->isLossy)
    outcome += lossSentence(*report.check);
  if (report.bench)
    outcome += "; " + benchSentence(*report.bench);
  for (const std::string &headline : report.headlines())
    if (StringRef(headline).contains("attention"))
      outcome += "; " + headline;
  return outcome;
}

} // namespace

void printFolderTable(ArrayRef<std::pair<std::string, const Report *>> rows, size_t copiedFiles,
                      llvm::raw_ostream &out) {
  using Colour = llvm::raw_ostream::Colors;
  size_t width = StringRef("model").size();
  for (const std::string &path : llvm::make_first_range(rows))
    width = std::max(width, escapeForDisplay(path).size());
  auto printRow = [&](const std::string &path, const Twine &nodes, const Twine &bytes, const Twine &time,
                      const Twine &outcome) {
    out << "  " << llvm::left_justify(escapeForDisplay(path), width)
        << llvm::formatv("  {0,16}  {1,22}  {2,8}  {3}\n", nodes.str(), bytes.str(), time.str(), outcome.str());
  };
  printRow("model", "nodes", "bytes", "time", "result");
  uint64_t done = 0, bytesBefore = 0, bytesAfter = 0;
  for (const auto &[path, report] : rows) {
    const std::string time = llvm::formatv("{0:f2} s", report->seconds);
    if (report->status != 0 || !report->before || !report->after) {
      printRow(path, "", "", time, coloured(outcomeOf(*report), Colour::RED, out));
      continue;
    }
    const Census &before = *report->before, &after = *report->after;
    printRow(path, Twine(before.nodes) + " -> " + Twine(after.nodes),
             humanBytes(before.bytes) + " -> " + humanBytes(after.bytes), time, outcomeOf(*report));
    ++done;
    // A variant is made of a result in memory, and so has no input but its own path.
    bytesBefore += report->input == report->output ? 0 : before.bytes;
    bytesAfter += after.bytes;
  }
  out << llvm::formatv("  {0} of {1} done, {2} -> {3}; {4} copied\n", done, counted(rows.size(), "model"),
                       humanBytes(bytesBefore), humanBytes(bytesAfter), counted(copiedFiles, "other file"));
}

} // namespace onnxopt
