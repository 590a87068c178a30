#include "Lowerings/Lowerer.h"

#include "Lowerings/Constants.h"

#include <llvm/ADT/ScopeExit.h>

namespace onnxopt::lowering {
namespace {

constexpr size_t maxDepth = 10;
/// The search for one node ends after this many lowerings have been built and undone.
constexpr int64_t maxFailures = 256;

using Cause = targets::Objection::Cause;

bool isSkipped(const Pattern &route, PassContext &context) {
  bool isCalled = false;
  context.rewrite(route.name(), nullptr, [&](Rewriter &rewriter) {
    isCalled = true;
    return rewriter.noMatch();
  });
  return !isCalled;
}

} // namespace

std::vector<Pattern> registeredRoutes(const Registry &registry) {
  std::vector<Pattern> routes = registry.findPatterns("lowerings");
  std::ranges::stable_partition(routes, [&](const Pattern &route) { return registry.isFromPlugin(route.name()); });
  return routes;
}

bool isTransient(const Node &node, const targets::Objection &objection) {
  return (objection.cause == Cause::MissingType && isOp(node, "Cast")) ||
         (objection.cause == Cause::RankLimit && hasTrait(node, Trait::Reshaping)) ||
         ops::kindOf(node) == ops::Kind::Container;
}

Lowerer::Lowerer(PassContext &context, ArrayRef<Pattern> offered, Judge judge)
    : context(context), judge(std::move(judge)) {
  llvm::copy_if(offered, std::back_inserter(routes),
                [&](const Pattern &route) { return !isSkipped(route, context); });
}

bool Lowerer::mayTry(const Pattern &route, const Node &node) const {
  const bool isMalformed = node.domain().empty() && !ops::rowOf(node) && isOnnxOperator(node.opType());
  // Bodies nest, so the lowering of a Loop may well meet another.
  const bool wouldCircle =
      node.bodies().empty() && llvm::is_contained(underWay, std::pair(route.name(), node.qualifiedOpType()));
  return !isMalformed && !wouldCircle && underWay.size() < maxDepth && failuresLeft > 0 && route.appliesTo(node);
}

bool Lowerer::lower(Node &node, const Pattern *only) {
  firstObstacle = node.isKept() ? "it is kept" : "";
  failuresLeft = maxFailures;
  for (const Pattern &route : only ? ArrayRef(*only) : ArrayRef(routes)) {
    auto apply = [&](Rewriter &rewriter) {
      rewriter.waiveTarget();
      Outcome outcome = rewriter.attempt(node, [&](Rewriter &inner) { return follow(route, node, inner); });
      if (firstObstacle.empty() && !outcome.reason().empty())
        firstObstacle = (route.name() + ": " + outcome.reason()).str();
      return outcome;
    };
    if (!node.isKept() && mayTry(route, node) && context.rewrite(route.name(), &node, apply))
      return true;
  }
  return false;
}

Outcome Lowerer::follow(const Pattern &route, Node &node, Rewriter &rewriter) {
  underWay.emplace_back(route.name(), node.qualifiedOpType());
  const llvm::scope_exit leave([&] { underWay.pop_back(); });
  // What is known of the old results passes to the new ones.
  for (const Value *result : node.results())
    rewriter.typeOf(result);
  const size_t first = rewriter.createdNodes().size();
  Outcome outcome = rewriter.attempt(node, [&](Rewriter &inner) { return route.apply(node, inner); });
  if (!outcome.applied())
    return outcome;
  for (Node *made : SmallVector<Node *>(rewriter.createdNodes().drop_front(first)))
    if (const std::string obstacle = made->isErased() ? "" : settle(*made, rewriter); !obstacle.empty()) {
      --failuresLeft;
      return rewriter.decline(obstacle);
    }
  return outcome;
}

/// Folds or lowers a new node, or else says why it cannot stay.
std::string Lowerer::settle(Node &node, Rewriter &rewriter) {
  rewriter.shapes().refresh(node);
  if (std::string violation =
          ops::schemaViolationOf(node, [&](const Value *value) -> const Type & { return rewriter.typeOf(value); });
      !violation.empty())
    return violation;
  if (rewriter.attempt(node, [&](Rewriter &inner) { return foldIfSmall(node, inner); }).applied())
    return "";
  const targets::Objection objection = judge(node);
  if (!objection)
    return "";
  std::string obstacle;
  for (const Pattern &route : routes) {
    if (!mayTry(route, node))
      continue;
    const Outcome outcome = rewriter.attempt(node, [&](Rewriter &inner) { return follow(route, node, inner); });
    if (outcome.applied())
      return "";
    if (obstacle.empty() && StringRef(outcome.reason()).contains("dynamic"))
      obstacle = ", and " + outcome.reason();
  }
  return isTransient(node, objection) || objection.cause == Cause::Slow ? "" : objection.reason + obstacle;
}

} // namespace onnxopt::lowering
