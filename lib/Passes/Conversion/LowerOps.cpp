// Spells the operators that the user names out in others, or applies the lowerings that the user names.
#include "Conversion/SettleLengths.h"
#include "onnxopt/Pass/NamedAxes.h"
#include "onnxopt/Rules/Applier.h"
#include "onnxopt/Rules/RuleList.h"
#include <llvm/ADT/DenseSet.h>

namespace onnxopt {

using namespace selectors;

namespace {

/// Applies a lowering to each node that it is about. The nodes that it makes are left as they are.
Error applyEverywhere(const Pattern &lowering, PassContext &context, bool &lowersAny) {
  const auto roots = collect<llvm::DenseSet<const Node *>>(
      nodesWhere(context.model(), [&](Node &node) { return lowering.appliesTo(node); }));
  std::optional<NamedAxesAgree> agreement;
  if (lowering.believesNames())
    agreement.emplace(context);
  Lowerer lowerer(context, lowering,
                  [&](Node &node) { return Refusal::unless(!roots.contains(&node), "it is named"); });
  auto leftovers = lowerer.run();
  if (!leftovers)
    return leftovers.takeError();
  lowersAny |= lowerer.hasChangedModel();
  for (const Leftover &leftover : *leftovers)
    if (leftover.attempt)
      return leftover.attempt.toError(leftover.node->describe() + " cannot be lowered: ");
  return Error::success();
}

struct LowerOps : ModelPass {
  static constexpr PassInfo info{"lower-ops", "Spell operators out in simpler ones", Numerics::Rounding, false,
                                 "ops"};
  Option<std::vector<Name>> types{*this, "ops", {}, "Operators, or the names of lowerings"};
  Option<bool> checkKernels{*this, "check-kernels", true,
                            "Fail if the target has no kernel for one of the new nodes"};
  Option<Rules> rules{*this, "lowerings", {}, "Rules, and files of them, that count as lowerings"};

  Error validate(const Registry &) override { return types.require(); }
  std::vector<std::string> rewriteNames() const override { return rules->names(); }

  Error run(Model &model, PassContext &context) override {
    Applier applier;
    std::vector<Pattern> lowerings = applier.patternsOf(rules->list);
    llvm::append_range(lowerings, registeredLowerings(context.registry()));
    // A pattern of another set serves only where it is named.
    const size_t numUnasked = lowerings.size();
    for (const Name &name : *types)
      if (const StringRef set = context.registry().setOf(name.text); !set.empty() && set != "lowerings")
        llvm::append_range(lowerings, context.registry().findPatterns(name.text));
    const auto names =
        llvm::map_to_vector(lowerings, [](const Pattern &lowering) { return lowering.name().str(); });
    std::vector<Name> operators;
    SmallVector<const Pattern *> named;
    for (const Name &name : *types) {
      if (const auto *found = llvm::find(names, name.text); found != names.end())
        named.push_back(&lowerings[found - names.begin()]);
      else if (StringRef(name.text).contains('-') && !llvm::is_contained(operatorsIn(model), name.text) &&
               !StringRef(name.text).contains('*'))
        return failAt(name.location, "unknown lowering " + quote(name.text) + didYouMean(name.text, names));
      else
        operators.push_back(name);
    }
    const Selection selection(operators);
    if (Error error = selection.checkOperators(model))
      return error;
    const Validation validation(context);
    bool lowersAny = false;
    for (const Pattern *lowering : named)
      if (Error error = applyEverywhere(*lowering, context, lowersAny))
        return error;
    Lowerer lowerer(context, withFormulasFirst(ArrayRef(lowerings).take_front(numUnasked)), [&](Node &node) {
      const std::string name = node.qualifiedOpType();
      return selection.contains(name) ? Refusal(Refusal::Cause::Operator, "it would need " + name) : Refusal();
    });
    Error lowered = lowerer.runOrFail();
    if (Error error = llvm::joinErrors(applier.outcome(), std::move(lowered)))
      return error;
    // The new nodes may compare lengths that the old ones took on trust.
    if (lowersAny || lowerer.hasChangedModel())
      settleLengths(context, info.name, /*inAnyOpset=*/false);
    if (Error error = validation.checkSpecification())
      return error;
    return *checkKernels ? validation.checkKernels("for another runtime, set the option check-kernels to false")
                         : Error::success();
  }
};

} // namespace

void registerLowerOps(Registry &registry) { registry.addPass<LowerOps>(); }

} // namespace onnxopt
