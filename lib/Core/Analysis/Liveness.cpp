#include "onnxopt/Analysis/Liveness.h"

#include "onnxopt/Ops/Operators.h"

namespace onnxopt {
namespace {

/// No machine holds a larger tensor, and sums of these cannot overflow.
constexpr int64_t maxBytes = int64_t(1) << 40;

bool isWeight(const Value &value) {
  return value.isInitializer() || (value.producer() && isOp(*value.producer(), "Constant"));
}

} // namespace

Liveness::Liveness(AnalysisManager &analyses) {
  analyse(analyses.model().graph(), analyses.shapes(), *analyses.get<TypicalSizes>());
}

void Liveness::analyse(const Graph &graph, Shapes &shapes, const TypicalSizes &typical) {
  forEachValue(graph, [&](const Value &value) {
    if (isWeight(value))
      return;
    const std::optional<int64_t> bytes = typical.valueOf(shapes.bytesOf(value));
    hasAllSizes &= bytes.has_value();
    sizes[&value] = std::min(bytes.value_or(0), maxBytes);
  });
  for (const Node &node : graph.nodes()) {
    auto noteUse = [&](const Value &value) {
      if (&value.graph() == &graph)
        lastReaders[&value] = &node;
    };
    node.forEachRead(noteUse);
    for (const Value *result : node.results())
      if (result)
        noteUse(*result);
    for (const Graph *body : node.bodies())
      analyse(*body, shapes, typical);
  }
  for (const Value *output : graph.outputs())
    if (&output->graph() == &graph)
      lastReaders.erase(output);

  llvm::DenseMap<const Node *, int64_t> freed;
  forEachValue(graph, [&](const Value &value) { freed[lastReaderOf(value)] += bytesOf(value); });
  int64_t live = 0;
  for (const Value *input : graph.inputs())
    live += input->isUsed() ? bytesOf(*input) : 0;
  Peak peak = {live, nullptr};
  for (const Node &node : graph.nodes()) {
    for (const Value *result : node.results())
      live += result ? bytesOf(*result) : 0;
    const int64_t during = live + bytesWithin(node);
    liveBytes[&node] = during;
    if (during > peak.bytes || !peak.node)
      peak = {during, &node};
    live -= freed.lookup(&node);
  }
  peaks[&graph] = peak;
}

int64_t Liveness::bytesWithin(const Node &node) const {
  int64_t largest = 0;
  for (const Graph *body : node.bodies())
    largest = std::max(largest, peakOf(*body).bytes);
  return largest;
}

void Liveness::print(const Model &model, llvm::raw_ostream &out) {
  for (const Node &node : model.graph().nodes())
    out << node.describe() << ": " << bytesLiveAt(node) << " bytes\n";
  out << "peak: " << peakOf(model.graph()).bytes << " bytes\n";
}

} // namespace onnxopt
