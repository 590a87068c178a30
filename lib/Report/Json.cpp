// A report for scripts. Keys may be added within a version, but none changes or goes.
#include "Report/Compression.h"

#include <cmath>

namespace onnxopt {
namespace {

using llvm::json::Array;
using llvm::json::Object;
using Json = llvm::json::Value;

constexpr int schemaVersion = 1;
constexpr size_t maxLayers = 200;

Object objectOf(const std::map<std::string, int64_t> &counts) {
  Object object;
  for (const auto &[name, count] : counts)
    object[jsonText(name)] = count;
  return object;
}

Json ofEntry(const Census::Entry &entry) {
  auto ofDim = [](const Dim &dim) {
    if (dim.isConstant())
      return Json(dim.lowerBound());
    return dim.isKnown() ? Json(jsonText(dim.str())) : nullptr;
  };
  Object object{
      {"name", jsonText(entry.name)},
      {"type", jsonText(entry.type.isTensor() ? nameOf(entry.type.elementType()).str() : entry.type.str())},
      {"shape", entry.type.hasRank() ? Json(arrayOf(entry.type.shape(), ofDim)) : nullptr}};
  if (entry.bytes != 0)
    object["bytes"] = entry.bytes;
  return object;
}

Json ofLoad(const Census::Load &load) {
  auto ofLayer = [](const Census::Layer &layer) {
    return Object{{"name", jsonText(layer.name)},
                  {"op", jsonText(layer.opType)},
                  {"multiply_adds", layer.multiplyAdds},
                  {"bytes_moved", layer.bytesMoved},
                  {"live_bytes", layer.bytesLive}};
  };
  return Object{
      {"input_shapes", jsonText(load.sizes)}, {"multiply_adds", load.multiplyAdds},
      {"bytes_moved", load.bytesMoved},       {"peak_bytes", load.peakBytes},
      {"has_all_sizes", load.hasAllSizes},    {"layers", arrayOf(load.dearestLayers(maxLayers), ofLayer)}};
}

Json ofCensus(const Census &census) {
  Object opsets;
  for (const Opset &opset : census.opsets)
    opsets[jsonText(opset.domain.empty() ? "ai.onnx" : opset.domain)] = opset.version;
  return Object{{"nodes", census.nodes},
                {"bytes", census.bytes},
                {"parameters", census.parameters},
                {"multiply_adds", census.multiplyAdds.constant()},
                {"cost", census.load ? ofLoad(*census.load) : nullptr},
                {"ops", objectOf(census.operators)},
                {"inputs", arrayOf(census.inputs, ofEntry)},
                {"outputs", arrayOf(census.outputs, ofEntry)},
                {"largest_tensors", arrayOf(census.largestTensors, ofEntry)},
                {"opsets", std::move(opsets)},
                {"ir_version", census.irVersion},
                {"producer", jsonText(census.producer)}};
}

Json ofSpread(const metrics::Scores &scores, metrics::Measure measure) {
  const std::optional<metrics::Score> &loss = scores.losses[measure];
  if (!loss)
    return nullptr;
  return Object{{"mean", jsonNumber(metrics::figureOf(measure, loss->mean))},
                {"worst", jsonNumber(metrics::figureOf(measure, loss->worst))},
                {"worst_sample", jsonText(loss->worstSample)}};
}

Object ofScores(const metrics::Scores &scores) {
  return Object{{"snr_db", jsonNumber(scores.snr())},
                {"top1", scores.figure(metrics::Top1)},
                {"kl", ofSpread(scores, metrics::Divergence)},
                {"cosine", ofSpread(scores, metrics::Cosine)}};
}

Json ofOutput(const Verdict::Output &output) {
  Object object = ofScores(output.worstScores());
  object["name"] = jsonText(output.name);
  object["largest_error"] = jsonNumber(output.difference.largestError);
  object["unoptimized"] = ofScores(output.scores);
  object["optimized"] = output.optimizedScores ? Json(ofScores(*output.optimizedScores)) : nullptr;
  return object;
}

Json ofMargin(const Verdict::Margin &margin) {
  static constexpr const char *kinds[] = {"last-digits", "rounding", "tolerance", "regions", "given"};
  return Object{{"kind", kinds[margin.kind]},
                {"relative", jsonNumber(margin.allowed)},
                {"rounding", margin.rounding ? jsonNumber(*margin.rounding) : nullptr},
                {"regions", margin.regions},
                {"text", marginSentence(margin)}};
}

Json ofVerdict(const Verdict &verdict) {
  static constexpr const char *kinds[] = {"same", "different", "undecided"};
  auto ofLoss = [](const Verdict::Loss &loss) {
    return Object{{"node", jsonText(loss.node)},
                  {"name", jsonText(loss.name)},
                  {"snr_db", loss.snr},
                  {"drop_db", loss.drop},
                  {"share", loss.share}};
  };
  return Object{{"verdict", kinds[verdict.kind]},
                {"lossy", verdict.isLossy},
                {"reason", jsonText(verdict.reason)},
                {"runs", verdict.runs},
                {"runtime", jsonText(verdict.runtime)},
                {"margin", verdict.margin ? ofMargin(*verdict.margin) : nullptr},
                {"outputs", arrayOf(verdict.outputs, ofOutput)},
                {"random_outputs", arrayOf(verdict.randomOutputs, jsonText)},
                {"losses", arrayOf(verdict.losses, ofLoss)},
                {"spare_losses", jsonText(verdict.flagToSpareLosses)}};
}

Json ofTrial(const Report::Trial &trial) {
  static constexpr const char *outcomes[] = {"not-tried", "fails", "runs", "agrees"};
  return Object{{"outcome", outcomes[trial.outcome]},         {"runtime", jsonText(trial.runtime)},
                {"reason", jsonText(trial.reason)},           {"runs", trial.runs},
                {"snr_db", jsonNumber(trial.leastSnr)},       {"backend_runs", trial.backendRuns},
                {"avoided", arrayOf(trial.avoided, jsonText)}};
}

Json ofPlacement(const deployment::Placement &placement) {
  auto ofReason = [](const std::pair<std::string, size_t> &entry) {
    return Object{{"reason", jsonText(entry.first)}, {"nodes", entry.second}};
  };
  return Object{{"cpu_nodes", placement.numOnCpu},
                {"cpu_pieces", placement.numPieces},
                {"reasons", arrayOf(placement.reasons, ofReason)}};
}

Json ofBench(const BenchResult &bench) {
  auto ofTiming = [](const Timing &timing) {
    return Object{{"load_seconds", timing.load},
                  {"median_seconds", timing.median},
                  {"quartile_seconds", Array{timing.low, timing.high}}};
  };
  auto ofShare = [](const TimeShare &share) {
    return Object{
        {"name", jsonText(share.name)}, {"before_seconds", share.seconds[0]}, {"after_seconds", share.seconds[1]}};
  };
  Json decoding = nullptr;
  if (const std::optional<BenchResult::Decoding> &own = bench.decoding)
    decoding = Object{{"prompt_tokens", own->promptLength},
                      {"before", bench.timesOriginal ? Json(own->step.timings[0].median) : nullptr},
                      {"after", own->step.timings[1].median}};
  return Object{{"step_seconds", std::move(decoding)},
                {"before", bench.timesOriginal ? Json(ofTiming(bench.timings[0])) : nullptr},
                {"by_operator", arrayOf(timeSharesOf(bench, true), ofShare)},
                {"by_layer", arrayOf(timeSharesOf(bench, false), ofShare)},
                {"after", ofTiming(bench.timings[1])},
                {"pairs", bench.pairs},
                {"within_noise", bench.isWithinNoise},
                {"runtime", jsonText(bench.runtime)},
                {"inputs", jsonText(bench.inputs)}};
}

} // namespace

std::string jsonText(StringRef bytes) {
  return llvm::json::isUTF8(bytes) ? bytes.str() : llvm::json::fixUTF8(bytes);
}
Json jsonNumber(double number) { return std::isfinite(number) ? Json(number) : nullptr; }

Json toJson(const Report &report) {
  auto ofPass = [](const Report::PassRun &pass) {
    return Object{{"name", jsonText(pass.name)},
                  {"seconds", pass.seconds},
                  {"rewrites", pass.rewrites},
                  {"nodes_before", pass.nodesBefore},
                  {"nodes_after", pass.nodesAfter}};
  };
  auto ofDiagnostic = [](const Diagnostic &each) {
    return Object{{"severity", nameOf(each.severity)},
                  {"location", jsonText(each.location)},
                  {"message", jsonText(each.message)}};
  };
  auto ofGain = [](const tuning::Summary::Gain &gain) {
    return Object{{"alternative", jsonText(gain.alternative)}, {"sites", gain.numSites}, {"share", gain.share}};
  };
  Object counts, rewritten;
  for (const auto &[name, rewrite] : report.rewrites) {
    counts[jsonText(name)] = rewrite.count;
    rewritten[jsonText(name)] = objectOf(rewrite.rewritten);
  }
  return Object{{"schema_version", schemaVersion},
                {"tool_version", ONNXOPT_VERSION},
                {"input", jsonText(report.input)},
                {"output", jsonText(report.output)},
                {"exit_status", report.status},
                {"seconds", report.seconds},
                {"before", report.before ? ofCensus(*report.before) : nullptr},
                {"after", report.after ? ofCensus(*report.after) : nullptr},
                {"headlines", arrayOf(report.headlines(), jsonText)},
                {"interface_changes", arrayOf(report.interfaceChanges(), jsonText)},
                {"passes", arrayOf(report.passes, ofPass)},
                {"patterns", std::move(counts)},
                {"rewritten", std::move(rewritten)},
                {"check", report.check ? ofVerdict(*report.check) : nullptr},
                {"bench", report.bench ? ofBench(*report.bench) : nullptr},
                {"deployment", report.trial ? ofTrial(*report.trial) : nullptr},
                {"placement", report.placement ? ofPlacement(*report.placement) : nullptr},
                {"oldest_onnxruntime", report.oldestRelease.empty() ? nullptr : Json(report.oldestRelease)},
                {"compression", report.compression ? compressionForScripts(*report.compression) : nullptr},
                {"tuning", report.tuning ? Json(arrayOf(report.tuning->gains, ofGain)) : nullptr},
                {"diagnostics", arrayOf(report.diagnostics, ofDiagnostic)},
                {"hint", jsonText(report.hint())}};
}

} // namespace onnxopt
