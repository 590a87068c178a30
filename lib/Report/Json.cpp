// A report for scripts. Keys may be added within a version, but none changes or goes.
#include "Report/Report.h"

#include <cmath>

namespace onnxopt {
namespace {

using llvm::json::Array;
using llvm::json::Object;
using Json = llvm::json::Value;

constexpr int schemaVersion = 1;

std::string text(StringRef bytes) { return llvm::json::isUTF8(bytes) ? bytes.str() : llvm::json::fixUTF8(bytes); }
Json finite(double number) { return std::isfinite(number) ? Json(number) : nullptr; }

Object objectOf(const std::map<std::string, int64_t> &counts) {
  Object object;
  for (const auto &[name, count] : counts)
    object[text(name)] = count;
  return object;
}

Json ofEntry(const Census::Entry &entry) {
  auto ofDim = [](const Dim &dim) {
    if (dim.isConstant())
      return Json(dim.lowerBound());
    return dim.isKnown() ? Json(text(dim.str())) : nullptr;
  };
  Object object{{"name", text(entry.name)},
                {"type", text(entry.type.isTensor() ? nameOf(entry.type.elementType()).str() : entry.type.str())},
                {"shape", entry.type.hasRank() ? Json(arrayOf(entry.type.shape(), ofDim)) : nullptr}};
  if (entry.bytes != 0)
    object["bytes"] = entry.bytes;
  return object;
}

Json ofCensus(const Census &census) {
  Object opsets;
  for (const Opset &opset : census.opsets)
    opsets[text(opset.domain.empty() ? "ai.onnx" : opset.domain)] = opset.version;
  return Object{{"nodes", census.nodes},
                {"bytes", census.bytes},
                {"parameters", census.parameters},
                {"multiply_adds", census.multiplyAdds.constant()},
                {"ops", objectOf(census.operators)},
                {"inputs", arrayOf(census.inputs, ofEntry)},
                {"outputs", arrayOf(census.outputs, ofEntry)},
                {"largest_tensors", arrayOf(census.largestTensors, ofEntry)},
                {"opsets", std::move(opsets)},
                {"ir_version", census.irVersion},
                {"producer", text(census.producer)}};
}

Json ofSpread(const std::optional<Spread> &spread) {
  if (!spread)
    return nullptr;
  return Object{{"mean", finite(spread->mean)},
                {"worst", finite(spread->worst)},
                {"worst_sample", text(spread->worstSample)}};
}

Object ofScores(const Scores &scores) {
  return Object{{"snr_db", finite(scores.snr)},
                {"top1", scores.top1},
                {"kl", ofSpread(scores.kl)},
                {"cosine", ofSpread(scores.cosine)}};
}

Json ofOutput(const Verdict::Output &output) {
  Object object = ofScores(output.worstScores());
  object["name"] = text(output.name);
  object["largest_error"] = finite(output.difference.largestError);
  object["unoptimized"] = ofScores(output.scores);
  object["optimized"] = output.optimizedScores ? Json(ofScores(*output.optimizedScores)) : nullptr;
  return object;
}

Json ofMargin(const Verdict::Margin &margin) {
  static constexpr const char *kinds[] = {"last-digits", "rounding", "tolerance", "regions", "given"};
  return Object{{"kind", kinds[margin.kind]},
                {"relative", finite(margin.allowed)},
                {"rounding", margin.rounding ? finite(*margin.rounding) : nullptr},
                {"regions", margin.regions},
                {"text", marginSentence(margin)}};
}

Json ofVerdict(const Verdict &verdict) {
  static constexpr const char *kinds[] = {"same", "different", "undecided"};
  auto ofLoss = [](const Verdict::Loss &loss) {
    return Object{{"node", text(loss.node)},
                  {"name", text(loss.name)},
                  {"snr_db", loss.snr},
                  {"drop_db", loss.drop},
                  {"share", loss.share}};
  };
  return Object{{"verdict", kinds[verdict.kind]},
                {"lossy", verdict.isLossy},
                {"reason", text(verdict.reason)},
                {"runs", verdict.runs},
                {"runtime", text(verdict.runtime)},
                {"margin", verdict.margin ? ofMargin(*verdict.margin) : nullptr},
                {"outputs", arrayOf(verdict.outputs, ofOutput)},
                {"random_outputs", arrayOf(verdict.randomOutputs, text)},
                {"losses", arrayOf(verdict.losses, ofLoss)},
                {"spare_losses", text(verdict.flagToSpareLosses)}};
}

Json ofBench(const BenchResult &bench, StringRef inputs) {
  auto ofTiming = [](const Timing &timing) {
    return Object{{"load_seconds", timing.load},
                  {"median_seconds", timing.median},
                  {"quartile_seconds", Array{timing.low, timing.high}}};
  };
  return Object{
      {"before", ofTiming(bench.timings[0])}, {"after", ofTiming(bench.timings[1])}, {"pairs", bench.pairs},
      {"within_noise", bench.isWithinNoise},  {"runtime", text(bench.runtime)},      {"inputs", text(inputs)}};
}

} // namespace

Json toJson(const Report &report) {
  auto ofPass = [](const Report::PassRun &pass) {
    return Object{{"name", text(pass.name)},
                  {"seconds", pass.seconds},
                  {"rewrites", pass.rewrites},
                  {"nodes_before", pass.nodesBefore},
                  {"nodes_after", pass.nodesAfter}};
  };
  auto ofDiagnostic = [](const Diagnostic &each) {
    return Object{
        {"severity", nameOf(each.severity)}, {"location", text(each.location)}, {"message", text(each.message)}};
  };
  Object counts, rewritten;
  for (const auto &[name, rewrite] : report.rewrites) {
    counts[text(name)] = rewrite.count;
    rewritten[text(name)] = objectOf(rewrite.rewritten);
  }
  return Object{{"schema_version", schemaVersion},
                {"tool_version", ONNXOPT_VERSION},
                {"input", text(report.input)},
                {"output", text(report.output)},
                {"exit_status", report.status},
                {"seconds", report.seconds},
                {"before", report.before ? ofCensus(*report.before) : nullptr},
                {"after", report.after ? ofCensus(*report.after) : nullptr},
                {"interface_changes", arrayOf(report.interfaceChanges(), text)},
                {"passes", arrayOf(report.passes, ofPass)},
                {"patterns", std::move(counts)},
                {"rewritten", std::move(rewritten)},
                {"check", report.check ? ofVerdict(*report.check) : nullptr},
                {"bench", report.bench ? ofBench(*report.bench, report.benchInputs) : nullptr},
                {"diagnostics", arrayOf(report.diagnostics, ofDiagnostic)},
                {"hint", text(report.hint())}};
}

} // namespace onnxopt
