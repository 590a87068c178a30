// Removes what a model tells about its makers, so that it can be shared.
#include "onnxopt/Plugin.h"

namespace onnxopt {
namespace {

/// Up to this size a blank weight stays an initializer.
constexpr uint64_t smallBytes = 256;

/// An attribute with more numbers than this is taken to be trained.
constexpr size_t maxFloatsOfSetting = 16;

/// Shapes, axes, scalars and the scales of a Resize belong to the graph rather than to its training.
bool isWeight(const Value &value, const Tensor &tensor) {
  using enum ElementType;
  auto isLearnt = [](const Use &use) {
    const Node *user = use.user();
    const bool isLookedUp = user && isOp(*user, "Gather") && use.index() == 0 && !constantOf(user->operand(1));
    return isLookedUp || (user && (ops::hasRole(*user, use.index(), ops::Role::Weight) ||
                                   ops::hasRole(*user, use.index(), ops::Role::Bias)));
  };
  if (tensor.elementType() == String || llvm::any_of(value.uses(), isLearnt))
    return true;
  if (tensor.numElements() <= 1 ||
      (llvm::is_contained({Int32, Int64}, tensor.elementType()) && tensor.numElements() <= Shapes::maxContents))
    return false;
  return llvm::none_of(value.uses(), [](const Use &use) {
    if (!use.user())
      return false;
    const bool isSetting = ops::hasRole(*use.user(), use.index(), ops::Role::Parameter) &&
                           ops::kindOf(*use.user()) != ops::Kind::Normalization;
    return isSetting || ops::hasRole(*use.user(), use.index(), ops::Role::Sizes) ||
           ops::hasRole(*use.user(), use.index(), ops::Role::Axes) ||
           (ops::Resize::match(*use.user()) && use.index() > 0);
  });
}

bool holdsData(const Attribute &attribute) {
  return attribute.floats().size() > maxFloatsOfSetting ||
         llvm::any_of(attribute.tensors(), [](const Tensor &tensor) { return tensor.numElements() > 1; });
}

/// The classical operators keep all that they have learnt in lists: coefficients, trees, categories and labels.
bool holdsWhatWasLearnt(const Node &node) {
  const bool isClassical =
      node.domain() == "ai.onnx.ml" || isOp(node, "TfIdfVectorizer") || isOp(node, "StringNormalizer");
  return llvm::any_of(node.attributes(), [&](const Attribute &each) {
    using enum Attribute::Kind;
    const bool isList = llvm::is_contained({Floats, Ints, Strings, Tensor}, each.kind());
    return holdsData(each) || (isClassical && isList) ||
           (!ops::rowOf(node) && each.strings().size() > maxFloatsOfSetting);
  });
}

/// Those in which weights can lie. An outer graph comes before those inside it.
SmallVector<Graph *> allGraphsOf(const Model &model) {
  SmallVector<Graph *> graphs;
  auto add = [&](Graph &graph) { graphs.push_back(&graph); };
  model.walk(add);
  for (const Function *function : model.functions())
    for (Graph *graph : function->defaultGraphs())
      graph->walk(add);
  return graphs;
}

Tensor blank(ElementType type, ArrayRef<int64_t> dims, int64_t count) {
  if (type == ElementType::String)
    return Tensor::ofStrings(dims, std::vector<std::string>(count));
  return Tensor::build(type, dims, [](llvm::MutableArrayRef<char> bytes) { std::ranges::fill(bytes, 0); });
}

void blankOut(Value &value, const Tensor &tensor, Rewriter &rewriter) {
  const ElementType type = tensor.elementType();
  if (!value.isInput() && tensor.byteSize() > smallBytes && tensor.isNumeric() && rewriter.opset() >= 9 &&
      type != ElementType::BFloat16) {
    const Attribute zero = Attribute::ofTensor("value", blank(type, 1, 1));
    rewriter.replace(value, *rewriter.create("ConstantOfShape", rewriter.int64s(tensor.dims()), zero));
  } else if (value.isInitializer()) {
    rewriter.setInitializer(value, blank(type, tensor.dims(), tensor.numElements()));
  } else {
    rewriter.replace(value, *rewriter.constant(blank(type, tensor.dims(), tensor.numElements())));
  }
}

Outcome blankWeights(Graph &graph, Rewriter &rewriter) {
  rewriter.eraseUnused(graph);
  std::vector<Value *> values = graph.initializers();
  for (Node &node : graph.nodes()) {
    if (node.qualifiedOpType() == "Constant" && node.result() && !node.attributes().empty() &&
        node.attributes()[0].reference().empty())
      values.push_back(node.result());
    else if (holdsWhatWasLearnt(node))
      return rewriter.decline("the attributes of " + node.describe() +
                              " hold what was learnt; turn it into nodes and weights with lower-ops, or cut it off "
                              "with extract-subgraph");
  }
  for (Value *value : values) {
    const Node *constant = value->producer();
    if (value->sparseInitializer() || (constant && constant->attribute("sparse_value")))
      return rewriter.decline(quote(value->name()) + " is sparse; run densify first");
    if (value->isKept())
      return rewriter.decline(quote(value->name()) + " is kept");
    if (graph.nodes().empty())
      rewriter.insertAtEnd(graph);
    else
      rewriter.insertBefore(*graph.nodes().begin());
    const Tensor tensor = constant ? constantOf(value) : value->initializer();
    if (!tensor || !tensor.isReadable())
      return rewriter.decline(quote(value->name()) + " has a type or a form that this onnx-opt cannot blank");
    if (isWeight(*value, tensor))
      blankOut(*value, tensor, rewriter);
  }
  return rewriter.done();
}

Error blankAllWeights(const Model &model, PassContext &context) {
  for (const Function *function : model.functions())
    if (llvm::any_of(function->defaults(), holdsData))
      return fail("the default attributes of the function " + quote(function->name()) + " hold what was learnt",
                  "run inline-functions and dead-node-elim first");
  const SmallVector<Graph *> graphs = allGraphsOf(model);
  for (Graph *graph : llvm::reverse(graphs))
    if (Error error =
            context.rewriteOrFail("strip", [&](Rewriter &rewriter) { return blankWeights(*graph, rewriter); }))
      return error;
  return Error::success();
}

struct Strip : ModelPass, passes::NumericsByOptions {
  static constexpr PassInfo info{"strip", "Remove doc strings and metadata, and on request names and weights"};
  Option<bool> names{*this, "names", false, "Also replace the names of graphs, nodes and inner values"};
  Option<bool> weights{*this, "weights", false, "Also make every weight zero, which changes the results"};

  Numerics numerics() const override { return *weights ? Numerics::Lossy : Numerics::Exact; }

  Error run(Model &model, PassContext &context) override {
    if (model.hasTrainingInfo())
      return fail("the model holds training graphs, which cannot be edited");
    if (*weights)
      if (Error error = blankAllWeights(model, context))
        return error;
    return context.rewriteOrFail(info.name, [&](Rewriter &rewriter) {
      rewriter.eraseDocumentation();
      if (*names)
        rewriter.eraseInnerNames();
      return rewriter.done();
    });
  }
};

} // namespace

void registerStrip(Registry &registry) { registry.addPass<Strip>(); }

} // namespace onnxopt
