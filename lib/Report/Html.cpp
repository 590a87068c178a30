// Fills Page.mustache, which escapes every value, with a report spelt for people.
#include "Report/Compression.h"
#include "Report/Console.h"
#include "Report/Mustache.h"
#include "Report/Pictures.h"
#include "Report/Report.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Base64.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/Path.h>

#include <cmath>

namespace onnxopt {
namespace {

using llvm::json::Array;
using llvm::json::Object;
using Json = llvm::json::Value;

constexpr const char *page =
#include "Page.inc"
    ;
constexpr size_t maxFigures = 8, profileBars = 120;

/// The length of a bar, in percent.
template <typename T> std::string share(T part, T whole) {
  return llvm::formatv(
      "{0:f1}", whole > 0 ? std::min(100 * static_cast<double>(part) / static_cast<double>(whole), 100.0) : 0.0);
}

Object card(StringRef title, std::string before, std::string after, const std::string &change) {
  return Object{{"title", title},
                {"was", std::move(before)},
                {"now", std::move(after)},
                {"change", change},
                {"mood", StringRef(change).starts_with("-") ? "good" : "warn"}};
}

Array cardsOf(const Report &report) {
  Array cards;
  auto add = [&]<typename T>(StringRef title, T before, T after, std::string (*spell)(T)) {
    cards.push_back(card(title, spell(before), spell(after),
                         percentChange(static_cast<double>(before), static_cast<double>(after))));
  };
  if (report.before && report.after) {
    add("Nodes", report.before->nodes, report.after->nodes, +[](int64_t count) { return std::to_string(count); });
    add("Parameters", report.before->parameters, report.after->parameters, humanCount);
    add("Size", report.before->bytes, report.after->bytes, humanBytes);
    if (report.before->load && report.after->load)
      add.operator()<uint64_t>("Peak memory", report.before->load->peakBytes, report.after->load->peakBytes,
                               humanBytes);
  }
  if (report.bench && report.bench->timesOriginal)
    add("Latency", report.bench->timings[0].median, report.bench->timings[1].median, humanSeconds);
  if (report.bench && report.bench->timesOriginal && report.bench->isWithinNoise)
    *cards.back().getAsObject() = card("Latency", humanSeconds(report.bench->timings[0].median),
                                       humanSeconds(report.bench->timings[1].median), "within noise");
  return cards;
}

/// Runs that change nothing share one row.
Array passesOf(const Report &report) {
  std::vector<Report::PassRun> rows;
  Report::PassRun idle;
  int64_t mostNodes = 0, numIdle = 0;
  for (const Report::PassRun &pass : report.passes) {
    mostNodes = std::max({mostNodes, pass.nodesBefore, pass.nodesAfter});
    if (pass.rewrites != 0)
      rows.push_back(pass);
    else
      idle = {std::to_string(++numIdle) + " without effect", idle.seconds + pass.seconds};
  }
  if (numIdle != 0)
    rows.push_back({idle.name, idle.seconds, report.passes.back().nodesAfter, report.passes.back().nodesAfter});
  double longest = 0;
  for (const Report::PassRun &row : rows)
    longest = std::max(longest, row.seconds);
  return arrayOf(rows, [&](const Report::PassRun &row) {
    return Object{{"name", escapeForDisplay(row.name)},
                  {"nodes", std::to_string(row.nodesAfter)},
                  {"kept", share(std::min(row.nodesBefore, row.nodesAfter), mostNodes)},
                  {"delta", share(std::abs(row.nodesBefore - row.nodesAfter), mostNodes)},
                  {"direction", row.nodesAfter > row.nodesBefore ? "added" : "removed"},
                  {"time", humanSeconds(row.seconds)},
                  {"timeShare", share(row.seconds, longest)}};
  });
}

Array operatorsOf(const Report &report) {
  const auto rows = report.after ? report.operatorRows() : std::vector<Report::OperatorRow>();
  int64_t most = 0;
  for (const Report::OperatorRow &row : rows)
    most = std::max({most, row.before, row.after});
  return arrayOf(rows, [&](const Report::OperatorRow &row) {
    return Object{{"name", escapeForDisplay(row.op)},   {"was", std::to_string(row.before)},
                  {"now", std::to_string(row.after)},   {"wasShare", share(row.before, most)},
                  {"nowShare", share(row.after, most)}, {"same", row.before == row.after}};
  });
}

Array rewritesOf(const Report &report) {
  std::vector<std::pair<std::string, Report::Rewrite>> rows(report.rewrites.begin(), report.rewrites.end());
  std::ranges::stable_sort(rows, std::greater(), [](const auto &row) { return row.second.count; });
  return arrayOf(rows, [](const auto &row) {
    std::vector<std::pair<std::string, int64_t>> nodes(row.second.rewritten.begin(), row.second.rewritten.end());
    std::ranges::stable_sort(nodes, std::greater(), [](const auto &entry) { return entry.second; });
    const auto words = llvm::map_to_vector(
        nodes, [](const auto &entry) { return std::to_string(entry.second) + "\u00A0" + entry.first; });
    return Object{{"name", escapeForDisplay(row.first)},
                  {"count", std::to_string(row.second.count)},
                  {"nodes", escapeForDisplay(llvm::join(words, ", "))}};
  });
}

void addFigure(const Verdict::Output &output, Object &row) {
  const Tensor &wanted = output.wanted, &got = output.got;
  if (!wanted || !wanted.isNumeric() || !got.isNumeric() || wanted.dims() != got.dims() ||
      wanted.numElements() == 0)
    return;
  if (const auto pictures = picturesOf(wanted, got)) {
    auto encoded = [](const Image &image) { return llvm::encodeBase64(encodePng(image)); };
    row["pictures"] = Object{
        {"original", encoded(pictures->original)},
        {"result", encoded(pictures->result)},
        {"difference", encoded(pictures->difference)},
        {"caption", pictures->caption},
        {"scale", pictures->differenceScale == 0 ? "none" : "white is " + shortNumber(pictures->differenceScale)}};
    return;
  }
  const std::vector<double> profile = errorProfile(wanted, got, profileBars);
  double top = 0;
  for (double error : profile)
    top = std::isfinite(error) ? std::max(top, error) : top;
  const Array bars =
      arrayOf(profile, [&](double error) { return std::isfinite(error) ? share(error, top) : "100"; });
  row["plot"] =
      Object{{"bars", Array(bars)}, {"top", shortNumber(top)}, {"last", std::to_string(wanted.numElements() - 1)}};
}

Json spreadOf(const metrics::Scores &scores, metrics::Measure measure) {
  const std::optional<metrics::Score> &loss = scores.losses[measure];
  if (!loss)
    return nullptr;
  auto spell = [&](double each) { return metrics::spellFigure(measure, metrics::figureOf(measure, each)); };
  return spell(loss->mean) + ", at worst " + spell(loss->worst) + " in " + escapeForDisplay(loss->worstSample);
}

Json checkOf(const Verdict &verdict) {
  // An exact result may be beyond the tolerance by rounding alone.
  auto differs = [&](const Verdict::Output &output) {
    return verdict.kind != Verdict::Same && !verdict.isLossy && !output.difference.mismatch.empty();
  };
  Array outputs;
  auto rows = verdict.outputs;
  std::ranges::stable_partition(rows, differs);
  for (const Verdict::Output &output : rows) {
    const Difference &difference = output.difference;
    const metrics::Scores scores = verdict.isLossy ? output.worstScores() : output.scores;
    const std::optional<double> top1 = scores.figure(metrics::Top1);
    Object row{{"name", escapeForDisplay(output.name)},
               {"type", output.got ? output.got.type().str() : ""},
               {"error", shortNumber(difference.largestError)},
               {"snr", noiseIn(scores)},
               {"top1", verdict.isLossy && top1 ? Json(llvm::formatv("{0:p1}", *top1).str()) : nullptr},
               {"kl", spreadOf(scores, metrics::Divergence)},
               {"cosine", spreadOf(scores, metrics::Cosine)},
               {"differs", differs(output)}};
    if (outputs.size() < maxFigures)
      addFigure(output, row);
    outputs.push_back(std::move(row));
  }
  const Array losses = arrayOf(verdict.losses, [](const Verdict::Loss &loss) {
    return Object{{"name", escapeForDisplay(loss.node)},
                  {"snr", decibels(loss.snr)},
                  {"share", llvm::formatv("{0:p0}", loss.share).str()}};
  });
  return Object{
      {"sentence", verdictSentence(verdict)},
      {"runtime", verdict.runtime.empty() ? nullptr : Json(escapeForDisplay(runtimeSentence(verdict)))},
      {"margin", verdict.margin ? Json(marginSentence(*verdict.margin)) : nullptr},
      {"flag", verdict.flagToSpareLosses.empty() ? nullptr : Json(escapeForDisplay(verdict.flagToSpareLosses))},
      {"outputs", std::move(outputs)},
      {"hasLosses", !losses.empty()},
      {"losses", Array(losses)}};
}

Json benchOf(const Report &report) {
  constexpr size_t maxShares = 12;
  auto sharesBy = [&](StringRef title, bool byOperator) {
    const std::vector<TimeShare> shares = timeSharesOf(*report.bench, byOperator);
    return Object{{"title", title},
                  {"shares", arrayOf(ArrayRef(shares).take_front(maxShares), [](const TimeShare &share) {
                     return Object{{"name", escapeForDisplay(share.name)},
                                   {"before", humanSeconds(share.seconds[0])},
                                   {"after", humanSeconds(share.seconds[1])}};
                   })}};
  };
  const auto timings = llvm::zip(std::array{"Original", "Result"}, report.bench->timings);
  Array rows = arrayOf(llvm::drop_begin(timings, report.bench->timesOriginal ? 0 : 1), [](const auto &row) {
    const auto &[name, timing] = row;
    return Object{{"name", name},
                  {"load", humanSeconds(timing.load)},
                  {"median", humanSeconds(timing.median)},
                  {"spread", humanSeconds(timing.low) + " to " + humanSeconds(timing.high)}};
  });
  return Object{{"sentence", benchSentence(*report.bench)},
                {"tables", report.bench->layers[1].empty()
                               ? Array()
                               : Array{sharesBy("Operator", true), sharesBy("Layer", false)}},
                {"pairs", std::to_string(report.bench->pairs)},
                {"runtime", escapeForDisplay(report.bench->runtime)},
                {"inputs", escapeForDisplay(report.bench->inputs)},
                {"rows", Array(rows)}};
}

Json costOf(const Census::Load &load) {
  constexpr size_t maxLayers = 20;
  auto ofLayer = [&](const Census::Layer &layer) {
    return Object{{"name", escapeForDisplay(layer.name)},
                  {"op", escapeForDisplay(layer.opType)},
                  {"multiplyAdds", layer.multiplyAdds ? humanCount(*layer.multiplyAdds) : "unknown"},
                  {"bytesMoved", layer.bytesMoved ? humanBytes(*layer.bytesMoved) : "unknown"},
                  {"bytesLive", humanBytes(layer.bytesLive)},
                  {"workShare", share(layer.multiplyAdds.value_or(0), load.multiplyAdds)},
                  {"byteShare", share(layer.bytesMoved.value_or(0), load.bytesMoved)}};
  };
  return Object{{"sizes", load.sizes.empty() ? nullptr : Json(escapeForDisplay(load.sizes))},
                {"allMultiplyAdds", humanCount(load.multiplyAdds)},
                {"allBytesMoved", humanBytes(load.bytesMoved)},
                {"peak", humanBytes(load.peakBytes) + (load.hasAllSizes ? "" : ", and values of unknown sizes,")},
                {"layers", arrayOf(load.dearestLayers(maxLayers), ofLayer)}};
}

Array portsOf(const Census &census) {
  Array rows;
  for (const auto *side : {&census.inputs, &census.outputs})
    for (const Census::Entry &port : *side)
      rows.push_back(Object{{"side", side == &census.inputs ? "input" : "output"},
                            {"name", escapeForDisplay(port.name)},
                            {"type", escapeForDisplay(port.type.str())}});
  return rows;
}

} // namespace

void printHtml(const Report &report, llvm::raw_ostream &out) {
  static constexpr const char *moods[] = {"good", "bad", "bad", "warn"};
  static constexpr const char *outcomes[] = {"Done, not checked", "Failed", "Results differ", "Check undecided"};
  auto ofDiagnostic = [](const Diagnostic &each) {
    return Object{
        {"severity", nameOf(each.severity)},
        {"message", escapeForDisplay((each.location.empty() ? "" : each.location + ": ") + each.message)}};
  };
  auto ofSentence = [](const std::string &each) { return escapeForDisplay(each); };
  Array messages = arrayOf(report.diagnostics, ofDiagnostic);
  if (const std::string hint = report.hint(); !hint.empty())
    messages.push_back(Object{{"severity", "hint"}, {"message", escapeForDisplay(hint)}});
  const bool isChecked = report.check && report.status == 0;
  const char *verdict = isChecked && report.check->isLossy ? "Results are close" : "Results agree";
  const char *outcome = report.missesBudget() ? "Budget not kept" : outcomes[report.status];
  if (isChecked)
    outcome = verdict;
  Object data{{"title", escapeForDisplay(llvm::sys::path::filename(report.input))},
              {"output", report.status == 0 && !report.output.empty()
                             ? Json(escapeForDisplay(llvm::sys::path::filename(report.output)))
                             : nullptr},
              {"version", ONNXOPT_VERSION},
              {"seconds", humanSeconds(report.seconds)},
              {"outcome", outcome},
              {"mood", report.status == 0 && !isChecked ? "plain" : moods[report.status]},
              {"cards", cardsOf(report)},
              {"hasMessages", !messages.empty()},
              {"messages", std::move(messages)},
              {"changes", arrayOf(report.interfaceChanges(true), ofSentence)},
              {"headlines", arrayOf(report.headlines(), ofSentence)},
              {"hasPasses", !report.passes.empty()},
              {"passes", passesOf(report)},
              {"hasAfter", report.after.has_value()},
              {"ports", report.after ? portsOf(*report.after) : Array()},
              {"cost", report.after && report.after->load ? costOf(*report.after->load) : nullptr},
              {"operators", operatorsOf(report)},
              {"rewrites", rewritesOf(report)},
              {"compression", report.compression ? compressionForPage(*report.compression) : nullptr},
              {"check", report.check ? checkOf(*report.check) : nullptr},
              {"bench", report.bench ? benchOf(report) : nullptr}};
  renderMustache(page, std::move(data), out);
}

} // namespace onnxopt
