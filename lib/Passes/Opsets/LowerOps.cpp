// Spells the operators that the user names out in others, or applies the lowerings that the user names.
#include "Builtins.h"
#include "Opsets/Lowering.h"
#include "Opsets/Validation.h"
#include "Rules/Applier.h"
#include "Rules/RuleList.h"
#include "Shapes/SettleLengths.h"

namespace onnxopt {

using namespace selectors;

namespace {

/// Applies a lowering to each node that it is about. The nodes that it makes are left as they are.
Error applyEverywhere(const Pattern &route, PassContext &context, bool &lowersAny) {
  lowering::Lowerer lowerer(context, {}, [](Node &) { return targets::Objection(); });
  for (Node *node : nodesWhere(context.model(), [&](Node &each) { return route.appliesTo(each); })) {
    if (node->isErased())
      continue;
    if (lowerer.lower(*node, &route))
      lowersAny = true;
    else if (!lowerer.obstacle().empty())
      return fail(node->describe() + " cannot be lowered: " + lowerer.obstacle());
  }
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
    std::vector<Pattern> routes = applier.patternsOf(rules->list);
    llvm::append_range(routes, lowering::registeredRoutes(context.registry()));
    const auto routeNames = llvm::map_to_vector(routes, [](const Pattern &route) { return route.name().str(); });
    std::vector<Name> operators;
    SmallVector<const Pattern *> named;
    for (const Name &name : *types) {
      if (const auto *found = llvm::find(routeNames, name.text); found != routeNames.end())
        named.push_back(&routes[found - routeNames.begin()]);
      else if (StringRef(name.text).contains('-') && !llvm::is_contained(operatorsIn(model), name.text) &&
               !StringRef(name.text).contains('*'))
        return failAt(name.location, "unknown lowering " + quote(name.text) + didYouMean(name.text, routeNames));
      else
        operators.push_back(name);
    }
    const Selection selection(operators);
    if (Error error = selection.checkOperators(model))
      return error;
    const Validation validation(context);
    bool lowersAny = false;
    for (const Pattern *route : named)
      if (Error error = applyEverywhere(*route, context, lowersAny))
        return error;
    auto isSelected = [&](const Node &node) {
      const bool selected = selection.contains(node.qualifiedOpType());
      lowersAny |= selected;
      return selected;
    };
    Error lowered = lowerAll(context, info.name, routes, isSelected);
    if (Error error = llvm::joinErrors(applier.outcome(), std::move(lowered)))
      return error;
    // The new nodes may compare lengths that the old ones took on trust.
    if (lowersAny)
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
