#include "Tuning/Sites.h"

#include "onnxopt/Pass/NamedAxes.h"

namespace onnxopt::tuning {
namespace {

bool rewrite(const Pattern &pattern, Node &root, PassContext &context, function_ref<Outcome(Rewriter &)> body) {
  std::optional<NamedAxesAgree> agreement;
  if (pattern.believesNames())
    agreement.emplace(context);
  return context.rewrite(pattern.name(), &root, body);
}

/// Applies the pattern, lets `inspect` see the outcome if it stands, and undoes it.
void tryOut(const Pattern &pattern, Node &root, PassContext &context, function_ref<void(Rewriter &)> inspect) {
  rewrite(pattern, root, context, [&](Rewriter &rewriter) {
    Outcome outcome = pattern.apply(root, rewriter);
    if (!outcome.applied())
      return outcome;
    inspect(rewriter);
    return rewriter.noMatch();
  });
}

} // namespace

std::vector<Site> findSites(ArrayRef<Pattern> alternatives, PassContext &context) {
  context.model().settleNames();
  std::vector<Site> sites;
  for (Node *node : llvm::to_vector(llvm::make_pointer_range(context.model().graph().nodes()))) {
    const bool isUnknown = node->domain().empty() && standardOp(*node).empty();
    if (node->isKept() || !node->result() || !node->isUsed() || isUnknown)
      continue;
    Site site = {node, {}};
    for (const Pattern &pattern : alternatives)
      if (pattern.appliesTo(*node))
        tryOut(pattern, *node, context, [&](Rewriter &) { site.alternatives.push_back(&pattern); });
    if (!site.alternatives.empty())
      sites.push_back(std::move(site));
  }
  return sites;
}

std::vector<const Node *> nodesReplacedAt(const Site &site, PassContext &context) {
  const auto nodes = llvm::to_vector(llvm::make_pointer_range(context.model().graph().nodes()));
  std::vector<const Node *> replaced = {site.root};
  for (const Pattern *pattern : site.alternatives)
    tryOut(*pattern, *site.root, context, [&](Rewriter &rewriter) {
      rewriter.nodeGrowth();
      llvm::copy_if(nodes, std::back_inserter(replaced), std::mem_fn(&Node::isErased));
    });
  return replaced;
}

std::vector<Choice> applyChoices(ArrayRef<Choice> choices, PassContext &context) {
  std::vector<Choice> left;
  context.model().settleNames();
  for (const Choice &choice : choices) {
    auto nodes = context.model().graph().nodes();
    const auto root = llvm::find_if(
        nodes, [&](const Node &node) { return node.result() && node.result()->name() == choice.site; });
    const Pattern &pattern = *choice.alternative;
    const bool stands =
        root != nodes.end() && pattern.appliesTo(*root) &&
        rewrite(pattern, *root, context, [&](Rewriter &rewriter) { return pattern.apply(*root, rewriter); });
    if (!stands)
      left.push_back(choice);
  }
  return left;
}

Error tidy(PassContext &context) {
  std::vector<Pattern> movingData;
  for (const StringRef name : {"drop-same-shape", "merge-reshapes", "unwrap-elementwise", "unwrap-pair",
                               "merge-transposes", "push-transpose"})
    llvm::append_range(movingData, context.registry().findPatterns(name));
  if (Error error = applyPatterns(context.model().graph(), movingData, context))
    return error;
  for (const StringRef pass : {"dedup-weights", "cse", "dead-node-elim"})
    if (Error error = context.runPass(pass))
      return error;
  return Error::success();
}

} // namespace onnxopt::tuning
