// Moves a model to another opset of ONNX's own domain. Nodes are converted one at a time, so that ONNX's converter
// never sees the weights, functions and metadata that it would drop. An operator that the opset lacks is lowered.
#include "Builtins.h"
#include "Opsets/Adapters.h"
#include "Opsets/Lowering.h"

namespace onnxopt {
namespace {

constexpr int64_t oldestOpset = 7;

bool fitsItsOpset(const Node &node) { return !resultConstraint(node, 0).empty(); }

/// Runtimes have put some operators of their own into ONNX's domain.
bool isSpecified(const Node &node) {
  return node.domain().empty() && !node.callee() &&
         (fitsItsOpset(node) || opsetDefines(newestOpset(), node.opType()));
}

Error noPath(const Node &node, int64_t opset, Error cause) {
  return inContext(std::move(cause), "", node.describe() + " has no path to opset " + Twine(opset) + ": ");
}

/// Null if the node stays.
Expected<Conversion> findConversion(Node &node, int64_t opset, PassContext &context) {
  if (!fitsItsOpset(node))
    return fail("it does not fit its own opset");
  if (!node.bodies().empty())
    return node.opType() == "Scan" && (node.graph().opset() < 9 || opset < 9)
               ? Expected<Conversion>(fail("Scan changed in opset 9"))
               : Conversion();
  auto own = adapterFor(node, opset, context);
  if (!own || *own || node.opType() == "Constant")
    return own;
  auto expansion = Expansion::inOpset(node, operandTypesOf(node, context.shapes()), opset);
  if (!expansion)
    return expansion.takeError();
  if (expansion->isSame())
    return Conversion();
  return Conversion([&node, expansion = *expansion](Editor &editor) { return expansion.build(editor, node); });
}

Expected<Conversion> conversionOf(Node &node, int64_t opset, PassContext &context) {
  auto conversion = findConversion(node, opset, context);
  if (conversion && *conversion &&
      llvm::any_of(node.attributes(), [](const Attribute &each) { return !each.reference().empty(); }))
    return fail("an attribute is a function's parameter; run inline-functions first");
  return conversion;
}

Error misfitOf(const Node &node, Shapes &shapes) {
  if (!fitsItsOpset(node))
    return fail("that opset lacks the operator, or one of its operands or attributes");
  for (auto [index, operand] : llvm::enumerate(node.operands()))
    if (const Type &type = shapes.typeOf(operand);
        type.isTensor() && type.elementType() != ElementType::Unknown &&
        !constraintAllows(node, operandConstraint(node, index), type.elementType()))
      return fail("there it does not take " + nameOf(type.elementType()));
  return Error::success();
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

Error convert(Model &model, int64_t opset, PassContext &context) {
  auto isTooNew = [&](const Node &node) {
    return isSpecified(node) && opset < node.graph().opset() && !opsetDefines(opset, node.opType());
  };
  if (Error error = lowerAll(context, "convert-opset", isTooNew))
    return inContext(std::move(error), "", "opset " + Twine(opset) + " lacks an operator, and ");
  std::vector<std::pair<Node *, Conversion>> plan;
  auto addToPlan = [&](Node &node) {
    Conversion conversion;
    Error error =
        meansSameAt(node, opset) ? Error::success() : conversionOf(node, opset, context).moveInto(conversion);
    if (conversion)
      plan.emplace_back(&node, std::move(conversion));
    return error;
  };
  if (Error error = forEachSpecified(model, opset, addToPlan))
    return error;
  bool isApplied = false;
  Error error = context.rewriteOrFail("convert-opset", [&](Rewriter &rewriter) {
    rewriter.setOpset("", opset);
    for (const auto &[node, conversion] : plan) {
      rewriter.insertBefore(*node);
      rewriter.replace(*node, conversion(rewriter));
    }
    isApplied = true;
    return rewriter.done();
  });
  if (error || !isApplied)
    return error;
  return forEachSpecified(model, opset, [&](Node &node) { return misfitOf(node, context.shapes()); });
}

int64_t irVersionNeededBy(const Type &type) {
  using enum ElementType;
  static constexpr std::pair<ElementType, int64_t> firsts[] = {{UInt2, 13}, {Float8E8M0, 12},  {Float4E2M1, 11},
                                                               {UInt4, 10}, {Float8E4M3FN, 9}, {BFloat16, 4}};
  for (auto [first, version] : firsts)
    if (type.elementType() >= first)
      return version;
  return type.kind() == Type::Kind::Optional ? 8 : type.kind() == Type::Kind::Sequence ? 6 : 3;
}

Error setIrVersion(Model &model, int64_t version, PassContext &context) {
  std::pair<int64_t, std::string> most;
  auto need = [&](int64_t needed, const Twine &what) {
    most = needed > most.first ? std::pair(needed, what.str()) : most;
  };
  for (const Function *function : model.functions())
    need(function->overload().empty() ? 8 : 10, "the function " + quote(function->name()));
  model.walk([&](Graph &graph) {
    for (const Value *value : graph.initializers())
      need(value->sparseInitializer() ? 6 : value->isInput() ? 3 : 4, "the initializer " + quote(value->name()));
    for (const Node &node : graph.nodes())
      for (const Value *value : llvm::concat<Value *const>(node.operands(), node.results()))
        if (value)
          need(irVersionNeededBy(context.shapes().typeOf(value)), "the type of " + quote(value->name()));
  });
  if (version < most.first)
    return fail(most.second + " needs IR version " + Twine(most.first));
  return context.rewriteOrFail("convert-opset", [&](Rewriter &rewriter) {
    rewriter.setIrVersion(version);
    return rewriter.done();
  });
}

struct ConvertOpset : ModelPass {
  static constexpr PassInfo info{"convert-opset", "Move the model to another opset or IR version",
                                 Numerics::Rounding, false, "to"};
  Option<std::optional<int64_t>> to{*this, "to", {}, "The opset of ONNX's own domain"};
  Option<bool> atLeast{*this, "at-least", false, "Leave a model of a newer opset as it is"};
  Option<std::optional<int64_t>> irVersion{
      *this, "ir-version", {}, "The IR version to state, for a runtime that refuses newer ones"};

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
      if (Error error = convert(model, **to, context))
        return error;
    }
    return *irVersion ? setIrVersion(model, **irVersion, context) : Error::success();
  }
};

} // namespace

void registerConvertOpset(Registry &registry) { registry.addPass<ConvertOpset>(); }

} // namespace onnxopt
