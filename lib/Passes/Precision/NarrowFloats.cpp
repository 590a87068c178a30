// Converts float32 weights and arithmetic to float16 or bfloat16, in nested graphs too. A value is cast once, where
// a node needs it in the other type. The bodies of functions stay as they are.
#include "Precision/Narrowing.h"
#include "Precision/Streams.h"
#include "onnxopt/Pass/SampleOptions.h"

namespace onnxopt {

using namespace selectors;

namespace {

class Narrower {
public:
  Narrower(ElementType type, const Narrowing &plan, Rewriter &rewriter)
      : type(type), plan(plan), rewriter(rewriter) {}

  void convert(Graph &graph, function_ref<bool(const Value &port)> isNarrowPort) {
    for (Value *input : graph.inputs())
      if (isNarrowPort(*input) && plan.isFloat(input) && !input->isInitializer())
        markNarrow(*input);
    for (Node *node : llvm::to_vector(llvm::make_pointer_range(graph.nodes())))
      convert(*node);
    for (size_t index = 0; index < graph.outputs().size(); ++index) {
      Value *output = graph.outputs()[index];
      if (!plan.isFloat(output))
        continue;
      const bool isNarrow = isNarrowPort(*output);
      if (narrow.contains(output) != isNarrow) {
        rewriter.insertAtEnd(graph);
        rewriter.setOutput(graph, index, *cast(*output, isNarrow));
      }
      if (const Type &stated = graph.statedOutputType(index); isNarrow && stated.isTensor())
        rewriter.stateOutputType(graph, index, stated.withElementType(type));
    }
  }

private:
  void markNarrow(Value &value) {
    narrow.insert(&value);
    // What the model states of an output stays with the output. In an inner value, tract trips over its symbols.
    if (const Type stated = value.statedType(); stated.isTensor())
      rewriter.stateType(value, value.producer() && value.isOutput() ? Type() : stated.withElementType(type));
  }

  Value *cast(Value &value, bool toNarrow) {
    return ops::Cast::build(rewriter, &value, toNarrow ? type : ElementType::Float);
  }

  void insertAfterDefinitionOf(const Value &value) {
    Node *next = nullptr;
    if (value.producer())
      next = value.producer()->next();
    else if (!value.graph().nodes().empty())
      next = &*value.graph().nodes().begin();
    if (next)
      rewriter.insertBefore(*next);
    else
      rewriter.insertAtEnd(value.graph());
  }

  Value *inOtherType(Value &value) {
    Value *&other = counterparts[&value];
    if (other)
      return other;
    insertAfterDefinitionOf(value);
    const Tensor tensor = constantOf(&value);
    if (!tensor) {
      other = cast(value, !narrow.contains(&value));
      return other;
    }
    other = rewriter.constant(plan.narrowed(tensor));
    const bool isOnlyNarrow = llvm::all_of(value.uses(), [&](const Use &use) {
      return use.user() && plan.wantsNarrow(*use.user(), use.index()) == true;
    });
    if (isOnlyNarrow) {
      rewriter.stateType(value, {});
      rewriter.replace(value, *other); // Passes its name on.
    }
    return other;
  }

  void convert(Node &node) {
    for (unsigned index = 0; index < node.operands().size(); ++index) {
      Value *operand = node.operand(index);
      if (plan.isFloat(operand) &&
          plan.wantsNarrow(node, index).value_or(narrow.contains(operand)) != narrow.contains(operand))
        rewriter.setOperand(node, index, inOtherType(*operand));
    }
    if (!node.isKept())
      for (Graph *body : node.bodies())
        convert(*body, [&](const Value &) { return plan.isNarrow(node); });
    for (auto [index, result] : llvm::enumerate(node.results()))
      if (plan.isFloat(result) && plan.yieldsNarrow(node, index))
        markNarrow(*result);
    if (node.opType() == "Cast" && narrow.contains(node.result()))
      rewriter.setAttribute(node, Attribute::ofInt("to", static_cast<int64_t>(type)));
    if (node.opType() == "ConstantOfShape" && narrow.contains(node.result())) {
      const Attribute *fill = node.attribute("value");
      rewriter.setAttribute(node, Attribute::ofTensor("value", fill ? plan.narrowed(fill->tensors()[0])
                                                                    : Tensor::ofReals(type, 1, 0.0)));
    }
  }

  ElementType type;
  const Narrowing &plan;
  Rewriter &rewriter;
  llvm::DenseSet<const Value *> narrow;
  llvm::DenseMap<const Value *, Value *> counterparts;
};

struct NarrowFloats : ModelPass {
  static constexpr PassInfo info{"narrow-floats", "Convert weights and arithmetic to a 16-bit type",
                                 Numerics::Lossy, true, "to"};
  Choice to{*this, "to", {"float16", "bfloat16"}, "The new type"};
  Option<bool> keepInterface{*this, "keep-interface", true, "Leave the inputs and outputs float32"};
  Option<bool> caches{*this, "caches", false, "Convert those that are a decoder's cache all the same"};
  Option<std::vector<Name>> keepOps{*this, "keep-ops", {}, "Operators that stay in float32"};
  Option<std::vector<Name>> keepNodes{
      *this, "keep-nodes", {}, "Nodes that stay in float32, by their own names or their results', or by glob"};

  passes::SampleOptions sampleOptions{*this};

  Error validate(const Registry &) override { return sampleOptions.validate(); }
  std::vector<std::string> rewriteNames() const override { return {"scale-residual-stream"}; }

  /// The samples may be meant for the check alone, and so for a model with other inputs than this one has by now.
  Peaks peaksOnSamples(PassContext &context) const {
    auto source = sampleOptions.open(context.model(), context);
    if (source && !*source)
      return Peaks();
    Expected<Peaks> peaks = source ? measurePeaks(**source, context) : source.takeError();
    if (peaks)
      return std::move(*peaks);
    context.warn("the ranges are assumed, since the samples cannot be run here: " +
                 llvm::toString(peaks.takeError()));
    return Peaks();
  }

  Error seeInput(Model &model, const PassContext &) const override {
    NodeSelection(*keepOps, *keepNodes).trace(model);
    return Error::success();
  }

  Error run(Model &model, PassContext &context) override {
    const ElementType type = *to == "float16" ? ElementType::Float16 : ElementType::BFloat16;
    if (Error error = requireKnownOpset(model))
      return error;
    if (type == ElementType::BFloat16 && model.graph().opset() < 13)
      return fail("bfloat16 needs opset 13, and convolutions take it from opset 22", "run convert-opset first");
    const NodeSelection kept(*keepOps, *keepNodes);
    if (Error error = kept.checkAgainst(model))
      return error;
    if (!model.functions().empty())
      context.note("local functions stay in float32; inline-functions {always: true} puts them in reach");
    Peaks peaks = type == ElementType::Float16 ? peaksOnSamples(context) : Peaks();
    scaleStreams(peaks, context);
    const Narrowing plan(type, peaks, context, [&](const Node &node) { return kept.contains(node); });
    return context.rewriteOrFail(info.name, [&](Rewriter &rewriter) {
      rewriter.waiveTarget();
      Narrower(type, plan, rewriter).convert(model.graph(), [&](const Value &port) {
        const bool isCache = port.isInput() ? kindOfInput(port.name(), port.statedType()) == InputKind::Cache
                                            : metrics::isCacheOutput(port.name());
        return !*keepInterface || (*caches && isCache);
      });
      return rewriter.done();
    });
  }
};

} // namespace

void registerNarrowFloats(Registry &registry) { registry.addPass<NarrowFloats>(); }

} // namespace onnxopt
