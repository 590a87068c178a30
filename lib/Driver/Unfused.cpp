#include "Driver/Unfused.h"

#include "onnxopt/Toolkit/Match.h"
#include "onnxopt/Transforms/Lowerer.h"

namespace onnxopt::driver {

void remarkOnUnfusedAttention(const Model &result, const RunResult &run, const Report &report,
                              const DiagnosticHandler &diagnose) {
  const std::string pattern = "fuse-attention";
  auto remark = [&](const Twine &reason) { diagnose({Severity::Remark, "", (pattern + ": " + reason).str()}); };
  if (!report.before || !report.after || report.after->features.unfusedAttention == 0)
    return;
  int64_t numOnceFused = report.before->features.fusedAttention;
  for (const auto &[name, count] : run.rewrites)
    numOnceFused += name == pattern ? static_cast<int64_t>(count) : 0;
  if (const int64_t numUndone = numOnceFused - report.after->features.fusedAttention; numUndone > 0)
    remark("a later step, such as a lowering for the target, has spelt out " + counted(numUndone, "fused block"));
  if (!report.seeksAttention)
    return;
  result.settleNames();
  for (const Node *softmax : nodesWhere(result, matchers::looksLikeAttention)) {
    if (softmax->isKept())
      remark(softmax->describe() + ": it is kept");
    else if (standardOp(*softmax).empty())
      remark(softmax->describe() + ": it does not fit an opset that onnx-opt knows, or takes its axis from a call");
  }
}

} // namespace onnxopt::driver
