#include "onnxopt/Transforms/Lowerer.h"

#include "onnxopt/Ops/Specification.h"
#include "onnxopt/Support/ScopeExit.h"
#include "onnxopt/Transforms/Fold.h"

namespace onnxopt {
namespace {

using Cause = Refusal::Cause;

constexpr size_t maxLoweringDepth = 10;
/// The search for one node, or for one that its lowering has made, ends after this many lowerings have been built
/// and undone.
constexpr int64_t maxFailures = 256;
/// A lowering may copy a body, whose nodes wait for the next sweep. Bodies nest no deeper than this.
constexpr int maxSweeps = 64;

/// Whether a value is an input of a function that some call gives nothing for.
bool mayBeLeftOut(const Value *value) {
  const Function *function =
      value && value->isInput() && !value->graph().parentNode() ? value->graph().function() : nullptr;
  if (!function)
    return false;
  const size_t index = llvm::find(value->graph().inputs(), value) - value->graph().inputs().begin();
  return !nodesWhere(value->graph().model(), [&](Node &call) {
            return call.callee() == function && (!call.operand(index) || mayBeLeftOut(call.operand(index)));
          }).empty();
}

} // namespace

std::vector<Pattern> registeredLowerings(const Registry &registry) {
  std::vector<Pattern> lowerings = registry.findPatterns("lowerings");
  std::ranges::stable_partition(lowerings, [&](const Pattern &each) { return registry.isFromPlugin(each.name()); });
  // This is the last resort, in whichever order the folders of passes have added theirs.
  std::ranges::stable_partition(lowerings, [](const Pattern &each) { return each.name() != "by-definition"; });
  return lowerings;
}

std::vector<Pattern> withFormulasFirst(std::vector<Pattern> lowerings) {
  std::ranges::stable_partition(lowerings, &Pattern::isFormula);
  return lowerings;
}

SmallVector<Node *> nodesWhere(const Model &model, function_ref<bool(Node &)> isWanted) {
  SmallVector<Node *> nodes;
  model.walk([&](Graph &graph) {
    for (Node &node : graph.nodes())
      if (isWanted(node))
        nodes.push_back(&node);
  });
  return nodes;
}

bool Leftover::isTransient() const {
  return (illegality.cause == Cause::MissingType && isOp(*node, "Cast")) ||
         (illegality.cause == Cause::RankLimit && ops::is(*node, ops::Kind::Reshaping)) ||
         ops::is(*node, ops::Kind::Container);
}

Lowerer::Lowerer(PassContext &context, ArrayRef<Pattern> offered, Legality legality)
    : context(context), legality(std::move(legality)) {
  llvm::copy_if(offered, std::back_inserter(lowerings),
                [&](const Pattern &each) { return !context.skips(each.name()); });
}

Expected<std::vector<Leftover>> Lowerer::run(function_ref<Error()> tidy) {
  std::vector<Leftover> leftovers;
  for (int round = 0; round < maxSweeps; ++round) {
    // What is left may go once the model is tidy, as a node does that nothing reads.
    const bool lowersAny = sweep(leftovers), mayBeUntidy = tidy && round == 0 && !leftovers.empty();
    if (!lowersAny && !mayBeUntidy)
      return leftovers;
    hasChanged = true;
    if (tidy)
      if (Error error = tidy())
        return error;
  }
  return fail("the lowerings do not settle");
}

Error Lowerer::runOrFail() {
  auto leftovers = run();
  if (!leftovers || leftovers->empty())
    return leftovers.takeError();
  const Leftover &first = leftovers->front();
  return fail(first.node->describe() + " cannot be lowered: " +
              (first.attempt ? first.attempt.reason : "it has no definition, and no lowering is about it"));
}

/// Returns whether it lowered anything.
bool Lowerer::sweep(std::vector<Leftover> &leftovers) {
  bool lowersAny = false;
  leftovers.clear();
  for (Node *node : nodesWhere(context.model(), [](Node &) { return true; })) {
    if (node->isErased())
      continue;
    context.shapes().refresh(*node);
    Leftover illegal = {node, legality(*node)};
    if (!illegal.illegality)
      continue;
    if (lower(*node, illegal.attempt))
      lowersAny = true;
    else if (illegal.illegality.cause != Cause::Slow && !context.hasStopped())
      leftovers.push_back(std::move(illegal));
  }
  return lowersAny;
}

bool Lowerer::lower(Node &node, Refusal &attempt) {
  if (node.isKept()) {
    attempt = Refusal("it is kept");
    return false;
  }
  if (llvm::any_of(node.operands(), mayBeLeftOut)) {
    attempt = Refusal("a call of its function leaves out one of its operands; run inline-functions first");
    return false;
  }
  failuresLeft = maxFailures;
  return llvm::any_of(lowerings, [&](const Pattern &lowering) {
    auto apply = [&](Rewriter &rewriter) {
      rewriter.waiveTarget();
      Outcome outcome = rewriter.attempt(node, [&](Rewriter &inner) { return follow(lowering, node, inner); });
      if (!attempt && outcome.refusal())
        attempt = {outcome.refusal().cause, lowering.name() + ": " + outcome.reason()};
      return outcome;
    };
    return mayTry(lowering, node) && context.rewrite(lowering.name(), &node, apply);
  });
}

bool Lowerer::mayTry(const Pattern &lowering, const Node &node) const {
  const bool isMalformed = node.domain().empty() && !ops::rowOf(node) && isOnnxOperator(node.opType());
  // Bodies nest, so the lowering of a Loop may well meet another.
  const bool wouldCircle =
      node.bodies().empty() && llvm::is_contained(underWay, std::pair(lowering.name(), node.qualifiedOpType()));
  return !isMalformed && !wouldCircle && underWay.size() < maxLoweringDepth && failuresLeft > 0 &&
         lowering.appliesTo(node);
}

Outcome Lowerer::follow(const Pattern &lowering, Node &node, Rewriter &rewriter) {
  underWay.emplace_back(lowering.name(), node.qualifiedOpType());
  const ScopeExit leave([&] { underWay.pop_back(); });
  // What is known of the old results passes to the new ones.
  for (const Value *result : node.results())
    rewriter.typeOf(result);
  const size_t first = rewriter.createdNodes().size();
  Outcome outcome = rewriter.attempt(node, [&](Rewriter &inner) { return lowering.apply(node, inner); });
  if (!outcome.applied())
    return outcome;
  for (Node *made : SmallVector<Node *>(rewriter.createdNodes().drop_front(first))) {
    if (made->isErased())
      continue;
    if (underWay.size() == 1)
      failuresLeft = maxFailures;
    if (Refusal refusal = settle(*made, rewriter)) {
      --failuresLeft;
      return rewriter.decline(std::move(refusal));
    }
  }
  return outcome;
}

/// Folds or lowers a new node, or else says why it cannot stay.
Refusal Lowerer::settle(Node &node, Rewriter &rewriter) {
  rewriter.shapes().refresh(node);
  if (Refusal refusal =
          ops::checkSchema(node, [&](const Value *value) -> const Type & { return rewriter.typeOf(value); }))
    return refusal;
  if (rewriter.attempt(node, [&](Rewriter &inner) { return foldIfSmall(node, inner); }).applied())
    return {};
  Leftover illegal = {&node, legality(node)};
  if (!illegal.illegality)
    return {};
  for (const Pattern &lowering : lowerings) {
    if (!mayTry(lowering, node))
      continue;
    const debug::Scope tracing(lowering.name());
    ONNXOPT_DEBUG("trying a new " + node.qualifiedOpType() + ", since " + illegal.illegality.reason);
    const Outcome outcome = rewriter.attempt(node, [&](Rewriter &inner) { return follow(lowering, node, inner); });
    ONNXOPT_DEBUG(outcome.describe());
    if (outcome.applied())
      return {};
    // The user can mend this cause, so it is worth passing on.
    if (!illegal.attempt && outcome.refusal().cause == Cause::Dynamic)
      illegal.attempt = outcome.refusal();
  }
  if (illegal.isTransient() || illegal.illegality.cause == Cause::Slow)
    return {};
  if (illegal.attempt)
    return {Cause::Dynamic, illegal.illegality.reason + ", and " + illegal.attempt.reason};
  return illegal.illegality;
}

} // namespace onnxopt
