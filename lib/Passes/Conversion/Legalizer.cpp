#include "Conversion/Legalizer.h"

#include "Conversion/ConvertOpset.h"
#include "Conversion/Partition.h"
#include "Conversion/PortTypes.h"

namespace onnxopt {
namespace {

using Cause = Refusal::Cause;

constexpr int64_t oldestConvertible = 7;
/// Each brought operators that lowerings use, or is the last before many operators changed.
constexpr int64_t opsetsWorthTrying[] = {11, 13, 17, 21, 23};

} // namespace

Error Legalizer::run() {
  if (Error error = widenPortsToFloat(context).takeError())
    return error;
  if (Error error = legalizeInBestOpset(); error || leftovers.empty())
    return error;
  // The range of an output may show only once its operator is spelt out.
  auto hasWidened = widenPortsToFloat(context);
  return hasWidened && *hasWidened ? legalizeInBestOpset() : hasWidened.takeError();
}

Error Legalizer::legalizeInBestOpset() {
  if (Error error = inlineFunctions())
    return error;
  const int64_t own = model.graph().opset();
  if (own > newestOpset() && own > needs.newestOpset)
    return fail("the model has opset " + Twine(own) + ", but this onnx-opt knows none after " +
                Twine(newestOpset()));
  const int64_t nearest =
      own == 0 ? own : std::clamp(own, std::max(needs.oldestOpset, oldestConvertible), needs.newestOpset);
  if (Error error = legalizeIn(nearest))
    return error;
  if (const auto better = leftovers.empty() ? std::nullopt : betterOpset())
    if (Error error = legalizeIn(*better))
      return error;
  return Error::success();
}

Refusal Legalizer::objectionTo(const Node &node) const {
  if (exempt(node))
    return {};
  return context.target().objectionTo(node, context.shapes());
}

/// The types in a function depend on its call, so only a copy in the caller can be lowered.
Error Legalizer::inlineFunctions() {
  const bool holdsRefused =
      !nodesWhere(model, [&](Node &node) { return node.graph().function() && objectionTo(node); }).empty();
  const bool limitsTensors = !needs.missingTypes.empty() || needs.maxRank != INT64_MAX || needs.staticShapes;
  const bool changesOpset = !needs.takesOpset(model.graph().opset());
  if (model.functions().empty() || !(needs.noFunctions || holdsRefused || limitsTensors || changesOpset))
    return Error::success();
  hasChanged = true;
  return inlineEverything(context);
}

Error Legalizer::tidy(bool simplifies) {
  for (StringRef name :
       {"dead-node-elim", "constant-fold", "cse", "simplify", "constant-fold", "dedup-weights", "dead-node-elim"})
    if (Error error = name == "simplify" && !simplifies ? Error::success() : context.runPass(name))
      return error;
  return Error::success();
}

Error Legalizer::lowerUntilSettled(Lowerer::Legality legality, bool simplifies) {
  Lowerer lowerer(context, lowerings, std::move(legality));
  Error error = lowerer.run([&] { return tidy(simplifies); }).moveInto(leftovers);
  hasChanged |= lowerer.hasChangedModel();
  return error;
}

/// Lowers what has no counterpart in an older opset first. If some of that is left, the model stays in its own.
Error Legalizer::moveTo(int64_t opset) {
  // To simplify would fuse again what the older opset lacks.
  auto legality = [&](Node &node) { return checkConvertible(node, opset, context); };
  if (Error error = lowerUntilSettled(legality, /*simplifies=*/false))
    return error;
  hasChanged = true;
  return leftovers.empty() ? convertOpset(context, opset) : Error::success();
}

Error Legalizer::legalizeIn(int64_t opset) {
  auto legality = [&](Node &node) { return objectionTo(node); };
  // The newer opset has more operators to lower to.
  if (opset < model.graph().opset())
    if (Error error = lowerUntilSettled(legality))
      return error;
  if (opset != model.graph().opset() && opset != 0) {
    if (Error error = moveTo(opset))
      return error;
    if (!leftovers.empty())
      return Error::success();
  }
  if (Error error = lowerUntilSettled(legality))
    return error;
  if (Error error = lowerFaultsForCpu())
    return error;
  addDynamicNodes();
  // Such a node is to blame only if nothing else is.
  if (!llvm::all_of(leftovers, std::mem_fn(&Leftover::isTransient)))
    std::erase_if(leftovers, std::mem_fn(&Leftover::isTransient));
  return Error::success();
}

/// Where an accelerator would fail on a leftover, nodes that it leaves to the CPU are the lesser evil.
Error Legalizer::lowerFaultsForCpu() {
  auto faultOf = [&](const Node &node) {
    const Refusal objection = objectionTo(node);
    return objection && !context.target().leavesToCpu(node, context.shapes()) ? objection : Refusal();
  };
  if (!needs.fallsBackToCpu ||
      llvm::none_of(leftovers, [&](const Leftover &each) { return !!faultOf(*each.node); }))
    return Error::success();
  if (Error error = lowerUntilSettled(faultOf, /*simplifies=*/false))
    return error;
  return lowerUntilSettled([&](Node &node) { return objectionTo(node); });
}

/// Names only the nodes at which a shape becomes dynamic.
void Legalizer::addDynamicNodes() {
  auto isDynamic = [&](const Value *value) {
    return value && context.shapes().typeOf(value).isTensor() && !context.shapes().typeOf(value).staticShape();
  };
  auto startsDynamic = [&](Node &node) {
    return needs.staticShapes && !exempt(node) && ops::rowOf(node) && llvm::any_of(node.results(), isDynamic) &&
           llvm::none_of(node.operands(), isDynamic);
  };
  for (const Node *node : nodesWhere(model, startsDynamic))
    leftovers.push_back({node,
                         {Cause::Dynamic, context.target().name() +
                                              " needs static shapes, but that of the result depends on the data"}});
}

/// The nearest in which the fewest nodes are left, if those are fewer than now.
std::optional<int64_t> Legalizer::betterOpset() {
  const int64_t own = model.graph().opset();
  const bool mayHelp = llvm::any_of(leftovers, [](const Leftover &each) {
    return each.illegality.cause != Cause::Operator || each.attempt || !standardOp(*each.node).empty();
  });
  if (own == 0 || !mayHelp)
    return std::nullopt;
  Integers opsets = llvm::map_to_vector(
      opsetsWorthTrying, [&](int64_t each) { return std::clamp(each, needs.oldestOpset, needs.newestOpset); });
  opsets.erase(llvm::unique(opsets), opsets.end());
  llvm::erase(opsets, own);
  llvm::stable_sort(opsets, [&](int64_t a, int64_t b) { return std::abs(a - own) < std::abs(b - own); });
  std::optional<int64_t> best;
  size_t fewest = leftovers.size();
  for (const int64_t opset : opsets) {
    size_t left = SIZE_MAX;
    llvm::consumeError(context.tryOnCopy([&](PassContext &copy) {
      Legalizer trial(copy, lowerings, exempt);
      Error error = trial.legalizeIn(opset);
      if (!error && copy.model().graph().opset() == opset)
        left = trial.leftovers.size();
      return error;
    }));
    if (left < fewest)
      std::tie(best, fewest) = std::pair(opset, left);
    if (fewest == 0)
      break;
  }
  return best;
}

} // namespace onnxopt
