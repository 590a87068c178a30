#include "Check/Judging/Coverage.h"

#include "onnxopt/Runtime/Evaluate.h"

namespace onnxopt {
namespace {

constexpr size_t maxRunsWatched = 8;

/// By the position of a condition, whether it has been false and whether it has been true.
using Outcomes = std::vector<std::array<bool, 2>>;

Error watch(const Model &candidate, ArrayRef<Value *> conditions, Reference &reference, Outcomes &outcomes) {
  auto watcher = runtime::Watcher::create(candidate, conditions);
  if (!watcher)
    return watcher.takeError();
  auto note = [&](size_t position, const Tensor &condition) {
    outcomes[position].at(condition.splat() == 0 ? 0 : 1) = true;
  };
  for (size_t index = 0; index < reference.numRuns(); ++index) {
    auto run = reference.run(index);
    auto feed = run ? reference.feedFor(candidate, *run) : run.takeError();
    if (Error error = feed ? (*watcher)->run(*feed, note) : feed.takeError())
      return error;
  }
  return Error::success();
}

} // namespace

std::string warningOfUntriedBranches(const Model &candidate, Reference &reference) {
  SmallVector<const Node *> branchings;
  SmallVector<Value *> conditions;
  candidate.graph().walk([&](Graph &graph) {
    for (const Node &node : graph.nodes())
      if (isOp(node, "If") && !llvm::is_contained(conditions, node.operand(0))) {
        branchings.push_back(&node);
        conditions.push_back(node.operand(0));
      }
  });
  Outcomes outcomes(conditions.size());
  if (conditions.empty() || reference.numRuns() > maxRunsWatched ||
      llvm::errorToBool(watch(candidate, conditions, reference, outcomes)))
    return "";
  SmallVector<std::string> untried;
  for (auto [node, outcome] : llvm::zip(branchings, outcomes))
    if (outcome[0] != outcome[1])
      untried.push_back((outcome[0] ? "the then branch of " : "the else branch of ") + node->describe());
  if (untried.empty())
    return "";
  const std::string others = untried.size() == 1 ? "" : ", or " + std::to_string(untried.size() - 1) + " more";
  return "no run took " + untried[0] + others + "; --test-input or --samples can lead there";
}

} // namespace onnxopt
