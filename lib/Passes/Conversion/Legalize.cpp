// The passes that make a model fit its target. What cannot be made legal is an error in `legalize`, unless the
// target leaves it to the CPU by itself. `partition` puts it into pieces for the CPU.
#include "Conversion/ConvertOpset.h"
#include "Conversion/Leftovers.h"
#include "Conversion/Legalizer.h"
#include "Conversion/Partition.h"
#include "Conversion/PortTypes.h"
#include "Conversion/SettleLengths.h"
#include "onnxopt/Rules/Applier.h"
#include "onnxopt/Rules/RuleList.h"

namespace onnxopt {
namespace {

using NodeTest = function_ref<bool(const Node &)>;

constexpr double usualLeastShare = 0.02;

/// What the two passes share.
struct FittingPass : ModelPass {
  Option<bool> assumeFit{*this, "assume-fit", false,
                         "Narrow int64 and double, in the interface too, without a proof that the values fit"};
  Option<Rules> rules{
      *this, "lowerings", {}, "Rules, and files of them, to try first. By default those of the profile"};

  std::vector<std::string> rewriteNames() const override { return rules->names(); }

  static Error requireTarget(PassContext &context) {
    if (context.target().isAssumed())
      return fail("it needs a target", "name one with --target, or with the key 'target' of a pipeline");
    return requireStaticInputs(context);
  }

  /// Lowers all that it can but what is `exempt`, and hands the nodes that are left to `finish`.
  Error lower(PassContext &context, NodeTest exempt, function_ref<Error(std::vector<Leftover>)> finish) const {
    Applier applier;
    std::vector<Pattern> lowerings = applier.patternsOf(rules->list);
    llvm::append_range(lowerings, registeredLowerings(context.registry()));
    const Validation validation(context);
    if (*assumeFit) {
      auto isNarrowing = [](const Pattern &lowering) { return lowering.name() == "compute-in-float"; };
      const std::vector<Pattern> trusting = context.registry().findPatterns("lowerings-on-trust");
      lowerings.insert(llvm::find_if(lowerings, isNarrowing) + 1, trusting.begin(), trusting.end());
      if (Error error = narrowPorts(context))
        return error;
    }
    Legalizer legalizer(context, lowerings, exempt);
    Error legalized = legalizer.run();
    if (Error error = llvm::joinErrors(applier.outcome(), std::move(legalized)))
      return error;
    if (Error error = finish(std::move(legalizer.leftovers)))
      return error;
    const int64_t newestIrVersion = context.target().needs().newestIrVersion;
    if (context.model().irVersion() > newestIrVersion)
      if (Error error = setIrVersion(context, newestIrVersion))
        return error;
    if (!legalizer.hasChanged)
      return Error::success();
    settleLengths(context, "legalize", /*inAnyOpset=*/false);
    return validation.checkSpecification();
  }

  Error partition(PassContext &context, NodeTest isWantedOnCpu, double leastShare) const {
    if (Error error = inlineEverything(context))
      return error;
    auto requireOpset = [&](const std::vector<Leftover> &leftovers) {
      const bool isInRange = context.target().needs().takesOpset(context.model().graph().opset());
      return isInRange ? Error::success() : describeLeftovers(leftovers, context);
    };
    if (Error error = lower(context, isWantedOnCpu, requireOpset))
      return error;
    return splitIntoPieces(context, isWantedOnCpu, leastShare);
  }
};

struct Legalize : FittingPass {
  static constexpr PassInfo info{
      "legalize", "Convert and lower what the target does not run; a pipeline with a target ends in it",
      Numerics::Rounding, true};
  Option<std::vector<Name>> allow{
      *this, "allow", {}, "Operators to leave as they are, by name or glob, whatever the profile says"};

  Error run(Model &model, PassContext &context) override {
    const selectors::Selection allowed(*allow);
    if (Error error = llvm::joinErrors(requireTarget(context), allowed.checkOperators(model)))
      return error;
    if (hasLegalPieces(context))
      return Error::success();
    if (llvm::any_of(model.graph().nodes(), [](const Node &node) { return pieces::sideOf(node).has_value(); })) {
      context.note("the model's pieces no longer fit " + context.target().name() + ", so it is partitioned anew");
      return partition(context, [](const Node &) { return false; }, usualLeastShare);
    }
    auto isAllowed = [&](const Node &node) { return allowed.contains(node.qualifiedOpType()); };
    return lower(context, isAllowed, [&](std::vector<Leftover> leftovers) {
      std::erase_if(leftovers, [&](const Leftover &each) {
        const bool staysOnCpu = context.target().leavesToCpu(*each.node, context.shapes());
        if (staysOnCpu)
          context.remark(*each.node, each.attempt ? each.attempt.reason : each.illegality.reason);
        return staysOnCpu;
      });
      return llvm::joinErrors(
          context.leaveToRuntime(describeLeftovers(leftovers, context)),
          context.leaveToRuntime(leftovers.empty() ? checkUncomputedOutputs(context) : Error::success()));
    });
  }
};

struct Partition : FittingPass {
  static constexpr PassInfo info{"partition",
                                 "Legalize, and split the model into few pieces for the target and for the CPU",
                                 Numerics::Rounding, true, "cpu"};
  Option<std::vector<Name>> cpuOps{
      *this, "cpu", {}, "Operators to leave to the CPU as they are, by name or glob, whatever the profile says"};
  Option<std::vector<Name>> cpuNodes{
      *this, "cpu-nodes", {}, "The same for nodes, by their own or their results' names"};
  Option<double> leastShare{*this, "least-share", usualLeastShare,
                            "A piece for the target that has less of the work goes to the CPU too"};

  Error validate(const Registry &) override {
    return *leastShare >= 0 && *leastShare <= 1 ? Error::success() : fail("least-share lies between 0 and 1");
  }

  Error seeInput(Model &model, const PassContext &) const override {
    const selectors::NodeSelection chosen(*cpuOps, *cpuNodes);
    chosen.trace(model);
    return chosen.checkAgainst(model);
  }

  Error run(Model &, PassContext &context) override {
    if (Error error = requireTarget(context))
      return error;
    const selectors::NodeSelection chosen(*cpuOps, *cpuNodes);
    return partition(context, [&](const Node &node) { return chosen.contains(node); }, *leastShare);
  }
};

} // namespace

void registerLegalize(Registry &registry) {
  registry.addPass<Legalize>();
  registry.addPass<Partition>();
}

} // namespace onnxopt
