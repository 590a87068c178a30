#include "Driver/Recorder.h"

#include <llvm/ADT/DenseSet.h>

namespace onnxopt::driver {

void Recorder::beforePass(const PassInfo &info, StringRef step, const Model &model) {
  Tracker::beforePass(info, step, model);
  if (wantsLossyStep && !lossyStep && info.numerics == Numerics::Lossy)
    lossyStep = {info.name, step.str(), model.clone()};
  legalizing.reset();
  if (wantsLegalizing && StringRef(info.name) == "legalize")
    legalizing = {model.clone(), {}};
  if (report) {
    const int64_t nodes = report->passes.empty() ? countNodes(model) : report->passes.back().nodesAfter;
    report->passes.push_back({info.name, 0, nodes, nodes});
  }
  listener.onProgress(("pass " + Twine(passNumber) + ": " + info.name).str());
  listener.beforePass(info, step, model);
  stopwatch = {};
}

void Recorder::afterRewrite(uint64_t number, StringRef name, ArrayRef<const Node *> nodes) {
  Tracker::afterRewrite(number, name, nodes);
  listener.afterRewrite(number, name, nodes);
  if (legalizing)
    ++legalizing->rewrites[name.str()];
  if (!report)
    return;
  ++report->passes.back().rewrites;
  Report::Rewrite &rewrite = report->rewrites[name.str()];
  ++rewrite.count;
  for (const Node *node : llvm::DenseSet<const Node *>(nodes.begin(), nodes.end()))
    ++rewrite.rewritten[node->qualifiedOpType()];
}

void Recorder::afterPass(const PassInfo &info, const Model &model, bool changed) {
  if (report) {
    report->passes.back().seconds = stopwatch.seconds();
    report->passes.back().nodesAfter = countNodes(model);
  }
  listener.afterPass(info, model, changed);
}

void Recorder::afterFault() {
  Tracker::afterFault();
  listener.afterFault();
}

} // namespace onnxopt::driver
