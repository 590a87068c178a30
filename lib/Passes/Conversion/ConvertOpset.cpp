// Moves a model to another opset of ONNX's own domain, node by node. The operator table says what each opset
// changed. An operator that the opset lacks, or whose change no adapter follows, is lowered first.
#include "Conversion/ConvertOpset.h"

#include "Conversion/Adapters.h"
#include "Conversion/SettleLengths.h"
#include "onnxopt/Ops/IrVersion.h"

namespace onnxopt {

using namespace matchers;

namespace {

constexpr int64_t oldestOpset = 7;

/// Runtimes have put some operators of their own into ONNX's domain.
bool isSpecified(const Node &node) {
  return node.domain().empty() && !node.callee() &&
         (fitsItsOpset(node) || opsetDefines(newestOpset(), node.opType()));
}

Error noPath(const Node &node, int64_t opset, Error cause) {
  return inContext(std::move(cause), "", node.describe() + " has no path to opset " + Twine(opset) + ": ");
}

/// Opsets before 7 are left to ONNX's converter. It sees one node at a time, and so none of the weights, functions
/// and metadata that it would drop.
Expected<Conversion> conversionByLibonnx(Node &node, int64_t opset, PassContext &context) {
  if (!node.bodies().empty())
    return Conversion();
  // That converter looks only at the shapes, and may line the operand up with another axis of the same length.
  if (node.attribute("broadcast") && node.attribute("axis"))
    return adaptOldBroadcast(Move(node, opset, context));
  auto expansion = Expansion::inOpset(node, operandTypesOf(node, context.shapes()), opset);
  if (!expansion && node.attribute("broadcast")) {
    llvm::consumeError(expansion.takeError());
    return adaptOldBroadcast(Move(node, opset, context));
  }
  if (!expansion)
    return expansion.takeError();
  if (expansion->isSame())
    return Conversion();
  return Conversion([&node, expansion = *expansion](Editor &editor) { return expansion.build(editor, node); });
}

/// Null if the node stays.
Expected<Conversion> conversionOf(Node &node, int64_t opset, PassContext &context) {
  if (meansSameAt(node, opset))
    return Conversion();
  if (!fitsItsOpset(node))
    return fail("it does not fit its own opset");
  const Move move(node, opset, context);
  const bool hasParameter =
      llvm::any_of(node.attributes(), [](const Attribute &each) { return !each.reference().empty(); });
  if (hasParameter && (needsAdapter(move) || move.goesBelow(ops::Change::NegativeAxes) || move.from < oldestOpset))
    return fail("an attribute is a function's parameter; run inline-functions first");
  if (hasParameter)
    return Conversion();
  if (move.from < oldestOpset)
    return conversionByLibonnx(node, opset, context);
  const Adapter adapter = adapterOf(node);
  return adapter ? adapter(move) : adaptAnyNode(move);
}

Error checkFits(const Node &node, Shapes &shapes) {
  if (!fitsItsOpset(node))
    return fail("that opset lacks the operator, or one of its operands or attributes");
  return ops::checkSchema(node, [&](const Value *value) -> const Type & { return shapes.typeOf(value); }).toError();
}

/// Calls `visit` on ONNX's own nodes until it fails.
Error forEachSpecified(const Model &model, int64_t opset, function_ref<Error(Node &)> visit) {
  SmallVector<Node *> nodes;
  model.walk([&](Graph &graph) {
    llvm::append_range(nodes, llvm::make_pointer_range(llvm::make_filter_range(graph.nodes(), isSpecified)));
  });
  for (Node *node : nodes)
    if (Error error = visit(*node))
      return noPath(*node, opset, std::move(error));
  return Error::success();
}

Error convertNodes(Model &model, int64_t opset, PassContext &context) {
  std::vector<std::pair<Node *, Conversion>> plan;
  auto addToPlan = [&](Node &node) {
    Conversion conversion;
    Error error = conversionOf(node, opset, context).moveInto(conversion);
    if (conversion)
      plan.emplace_back(&node, std::move(conversion));
    return error;
  };
  if (Error error = forEachSpecified(model, opset, addToPlan))
    return error;
  bool isApplied = false;
  const Node *unconvertible = nullptr;
  Error error = context.rewriteOrFail("convert-opset", [&](Rewriter &rewriter) {
    rewriter.waiveTarget();
    rewriter.setOpset("", opset);
    for (const auto &[node, conversion] : plan) {
      if (node->isErased())
        continue;
      rewriter.insertBefore(*node);
      const SmallVector<Value *> results = conversion(rewriter);
      if (ArrayRef(results) == node->results())
        continue;
      if (results[0] && results[0]->producer() && !fitsItsOpset(*results[0]->producer())) {
        unconvertible = node;
        return rewriter.decline("that opset lacks the operator, or one of its operands or attributes");
      }
      rewriter.replace(*node, results);
    }
    isApplied = true;
    return rewriter.done();
  });
  if (unconvertible)
    return noPath(*unconvertible, opset, std::move(error));
  if (error || !isApplied)
    return error;
  return forEachSpecified(model, opset, [&](Node &node) { return checkFits(node, context.shapes()); });
}

bool mustBeLowered(Node &node, int64_t opset, PassContext &context) {
  constexpr int64_t opsetWithoutExperiments = 10;
  constexpr StringRef experimental[] = {"Affine", "Crop",      "DynamicSlice", "ImageScaler", "ParametricSoftplus",
                                        "Scale",  "ScaledTanh"};
  if (node.domain().empty() && !node.callee() && llvm::is_contained(experimental, node.opType()))
    return opset >= opsetWithoutExperiments;
  if (!isSpecified(node) || meansSameAt(node, opset))
    return false;
  if (opset < node.graph().opset() && !opsetDefines(opset, node.opType()))
    return node.opType() != "Resize";
  return !adapterOf(node) && needsAdapter(Move(node, opset, context));
}

/// The runtime needs the rank of each output of a Scan's body, and may be unable to infer it in the new opset.
void stateRanksOfScanBodies(Model &model, PassContext &context) {
  model.graph().walk([&](Graph &body) {
    if (!body.parentNode() || !isOp(*body.parentNode(), "Scan"))
      return;
    for (size_t index = 0; index < body.outputs().size(); ++index) {
      const Type type = context.shapes().typeOf(body.outputs()[index]);
      if (!body.statedOutputType(index).hasRank() && type.hasRank() && isComplete(type))
        context.rewrite("convert-opset", nullptr, [&](Rewriter &rewriter) {
          rewriter.stateOutputType(body, index, type.withShape(Shape(type.rank())));
          return rewriter.done();
        });
    }
  });
}

struct ConvertOpset : ModelPass {
  static constexpr PassInfo info{"convert-opset", "Move the model to another opset or IR version",
                                 Numerics::Rounding, false, "to"};
  Option<std::optional<int64_t>> to{*this, "to", {}, "The opset of ONNX's own domain"};
  Option<bool> atLeast{*this, "at-least", false, "Leave a model of a newer opset as it is"};
  Option<std::optional<int64_t>> irVersion{
      *this, "ir-version", {}, "The IR version to state, for a runtime that refuses newer ones"};

  Option<bool> checkKernels{*this, "check-kernels", true,
                            "Fail if the target has no kernel for an operator in the new opset"};

  Error validate(const Registry &) override {
    if (*to && (**to < oldestOpset || **to > newestOpset()))
      return failAt(to.location(), "the opset must be from " + Twine(oldestOpset) + " to " + Twine(newestOpset()));
    if (*irVersion && (**irVersion < 3 || **irVersion > newestIrVersion()))
      return failAt(irVersion.location(), "the IR version must be from 3 to " + Twine(newestIrVersion()));
    return *irVersion ? Error::success() : to.require();
  }

  Error run(Model &model, PassContext &context) override {
    const int64_t opset = model.graph().opset();
    if (*to && opset != 0 && opset != **to && !(*atLeast && opset > **to)) {
      if (opset > newestOpset() || model.hasTrainingInfo())
        return fail("the model's opset is newer than this onnx-opt, or it holds training graphs");
      const Validation validation(context);
      if (Error error = convertOpset(context, **to))
        return error;
      if (Error error = validation.checkSpecification())
        return error;
      if (*checkKernels)
        if (Error error = validation.checkKernels("for another runtime, set the option check-kernels to false"))
          return error;
    }
    return *irVersion ? setIrVersion(context, **irVersion) : Error::success();
  }
};

} // namespace

Refusal checkConvertible(Node &node, int64_t opset, PassContext &context) {
  if (!isSpecified(node) || meansSameAt(node, opset) || node.graph().opset() < oldestOpset)
    return {};
  const bool goesDown = opset < node.graph().opset();
  if (mustBeLowered(node, opset, context))
    return goesDown ? Refusal(Refusal::Cause::Form, "opset " + Twine(opset) + " lacks " + node.opType())
                    : Refusal();
  // An adapter says these in another way.
  constexpr StringRef adapted[] = {"allowzero",   "axis", "coordinate_transformation_mode", "end", "nearest_mode",
                                   "num_outputs", "start"};
  for (const Attribute &attribute : node.attributes())
    if (goesDown && opsetDefines(opset, node.opType()) && !llvm::is_contained(adapted, attribute.name()) &&
        node.opType() != "Constant" && !hasDefaultValue(node, attribute) &&
        !ops::definesAttribute(opset, node.opType(), attribute.name()))
      return {Refusal::Cause::Form,
              "in opset " + Twine(opset) + ", " + node.opType() + " lacks " + attribute.name()};
  Error error = noPath(node, opset, conversionOf(node, opset, context).takeError());
  return error ? Refusal(Refusal::Cause::Form, llvm::toString(std::move(error))) : Refusal();
}

Error convertOpset(PassContext &context, int64_t opset) {
  Model &model = context.model();
  if (model.graph().opset() < oldestOpset)
    if (Error error = convertNodes(model, oldestOpset, context))
      return error;
  Lowerer lowerer(context, withFormulasFirst(registeredLowerings(context.registry())), [&](Node &node) {
    return mustBeLowered(node, opset, context) ? Refusal(Refusal::Cause::Operator, "it would need " + node.opType())
                                               : Refusal();
  });
  if (Error error = lowerer.runOrFail())
    return inContext(std::move(error), "", "opset " + Twine(opset) + " lacks an operator, and ");
  if ((model.graph().opset() < opsetOfShorterPools) != (opset < opsetOfShorterPools))
    settleLengths(context, "convert-opset", /*inAnyOpset=*/true);
  if (Error error = convertNodes(model, opset, context))
    return error;
  nameSlicedLengths(context, "convert-opset");
  stateRanksOfScanBodies(model, context);
  return Error::success();
}

Error setIrVersion(PassContext &context, int64_t version) {
  const Model &model = context.model();
  ops::IrFeature newest = ops::newestIrFeatureOf(model);
  // A value inside the model may have a type that nothing states.
  model.walk([&](Graph &graph) {
    for (const Node &node : graph.nodes())
      for (const Value *result : node.results())
        if (const int64_t needed = types::irVersionOf(context.shapes().elementTypeOf(result));
            result && needed > newest.irVersion)
          newest = {needed, "the type of " + quote(result->name())};
  });
  if (version < newest.irVersion)
    return fail(newest.description + " needs IR version " + Twine(newest.irVersion));
  return context.rewriteOrFail("convert-opset", [&](Rewriter &rewriter) {
    rewriter.setIrVersion(version);
    return rewriter.done();
  });
}

void registerConvertOpset(Registry &registry) { registry.addPass<ConvertOpset>(); }

} // namespace onnxopt
