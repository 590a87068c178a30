// Puts one element type in the place of another: in the interface, by Casts at the boundary, or throughout.
// Casts remain around the operands that must keep the old type.
#include "Precision/Retyping.h"
#include "onnxopt/Analysis/Intervals.h"
#include "onnxopt/Transforms/Lowerer.h"

#include <llvm/ADT/StringExtras.h>
#include <set>

namespace onnxopt {
namespace {

using enum ElementType;
using builders::require;

Tensor convertedConstant(const Value &value, const Tensor &tensor, ElementType to) {
  if (const auto bound = to == Float ? marginLostInFloat(tensor) : std::nullopt)
    builders::decline(quote(value.name()) + " holds " + spellNumber(*bound) + ", which float cannot tell from " +
                      spellNumber(std::round(*bound)));
  auto converted = convertChecked(tensor, to);
  if (!converted)
    builders::decline(quote(value.name()) + " " + llvm::toString(converted.takeError()));
  return *converted;
}

void insertAfterDefinitionOf(const Value &value, Rewriter &rewriter) {
  Graph &graph = value.graph();
  const auto nodes = graph.nodes();
  Node *next = nodes.empty() ? nullptr : &*nodes.begin();
  if (value.producer())
    next = value.producer()->next();
  if (next)
    rewriter.insertBefore(*next);
  else
    rewriter.insertAtEnd(graph);
}

using Conversions = std::map<ElementType, ElementType>;

void convertInterface(const Conversions &conversions, Rewriter &rewriter) {
  Graph &graph = rewriter.model().graph();
  for (size_t index = 0; index < graph.outputs().size(); ++index) {
    const Type type = graph.statedOutputType(index);
    if (!type.isTensor() || !conversions.contains(type.elementType()))
      continue;
    const ElementType to = conversions.at(type.elementType());
    rewriter.insertAtEnd(graph);
    if (!graph.outputs()[index]->isInput())
      rewriter.setOutput(graph, index, *ops::Cast::build(rewriter, graph.outputs()[index], to));
    rewriter.stateOutputType(graph, index, type.withElementType(to));
  }
  for (Value *input : graph.inputs()) {
    const Type type = input->statedType();
    if (!type.isTensor() || !conversions.contains(type.elementType()))
      continue;
    const ElementType from = type.elementType(), to = conversions.at(from);
    rewriter.stateType(*input, type.withElementType(to));
    if (input->initializer())
      rewriter.setInitializer(*input, convertedConstant(*input, input->initializer(), to));
    const SmallVector<Use> uses(input->uses());
    insertAfterDefinitionOf(*input, rewriter);
    Value *cast = ops::Cast::build(rewriter, input, from);
    if (!input->isOutput())
      rewriter.replace(*input, *cast);
    for (const Use &use : input->isOutput() ? ArrayRef(uses) : ArrayRef<Use>())
      if (use.user())
        rewriter.setOperand(*use.user(), use.index(), cast);
  }
}

class Converter {
public:
  Converter(const Retyping &plan, Rewriter &rewriter) : plan(plan), rewriter(rewriter) {}

  void convertAll() {
    std::vector<Value *> values;
    Graph &main = rewriter.model().graph();
    llvm::append_range(values, main.inputs());
    main.walk([&](Graph &graph) {
      llvm::copy_if(graph.initializers(), std::back_inserter(values),
                    [](Value *value) { return !value->isInput(); });
    });
    forEachInnerValue(main, [&](Value &value) { values.push_back(&value); });
    for (Value *value : values)
      if (plan.hasOldType(value))
        convert(*value);
  }

private:
  void restate(Value &value) {
    // What the model states of an output stays with the output.
    if (value.statedType().isKnown())
      rewriter.stateType(value, value.producer() && value.isOutput() ? Type() : plan.convert(value.statedType()));
  }

  void convertAttributes(Node &node) {
    require(!node.attribute("type") || node.opType() != "Optional",
            node.describe() + " states the type that it holds");
    for (const Attribute &attribute : SmallVector<Attribute>(node.attributes())) {
      if (namesElementType(attribute) && attribute.ints()[0] == static_cast<int64_t>(plan.from))
        rewriter.setAttribute(node, Attribute::ofInt(attribute.name(), static_cast<int64_t>(plan.to)));
      if (node.opType() == "ConstantOfShape" && !attribute.tensors().empty())
        rewriter.setAttribute(
            node, Attribute::ofTensor(attribute.name(),
                                      convertedConstant(*node.result(), attribute.tensors()[0], plan.to)));
    }
  }

  /// Changes the value itself if it is to be changed, and returns whether it was.
  bool convertInPlace(Value &value) {
    const bool isConstant = value.isInitializer() && !value.isInput();
    if (isConstant ? !llvm::all_of(value.uses(), [&](const Use &use) { return plan.wantsNew(use); })
                   : !plan.becomesNew(&value))
      return false;
    require(!value.sparseInitializer(), quote(value.name()) + " is sparse; run densify first");
    if (value.initializer())
      rewriter.setInitializer(value, convertedConstant(value, value.initializer(), plan.to));
    if (value.producer() && value.producer()->bodies().empty())
      convertAttributes(*value.producer());
    restate(value);
    return true;
  }

  Value *inType(Value &value, ElementType type) {
    require(!plan.isContainer(&value),
            quote(value.name()) + " is a sequence or an optional that is needed in both types");
    insertAfterDefinitionOf(value, rewriter);
    const Tensor tensor = constantOf(&value);
    return tensor ? rewriter.constant(convertedConstant(value, tensor, type))
                  : ops::Cast::build(rewriter, &value, type);
  }

  void convert(Value &value) {
    const bool isNew = convertInPlace(value);
    Value *other = nullptr;
    for (const Use &use : SmallVector<Use>(value.uses())) {
      const bool wantsNew = plan.wantsNew(use);
      if (use.isOutput() && wantsNew)
        rewriter.stateOutputType(use.graph(), use.index(), plan.convert(use.graph().statedOutputType(use.index())));
      if (wantsNew == isNew || (!use.user() && !use.isOutput()))
        continue;
      other = other ? other : inType(value, isNew ? plan.from : plan.to);
      if (use.user()) {
        rewriter.setOperand(*use.user(), use.index(), other);
        continue;
      }
      rewriter.insertAtEnd(use.graph());
      const bool canBeOutput = other->producer() && &other->graph() == &use.graph() && !other->isOutput();
      rewriter.setOutput(use.graph(), use.index(), canBeOutput ? *other : *rewriter.create("Identity", other));
    }
  }

  const Retyping &plan;
  Rewriter &rewriter;
};

struct ConvertTypes : ModelPass, passes::NumericsByOptions {
  static constexpr PassInfo info{"convert-types",
                                 "Put one element type in the place of another, as in {float16: float}",
                                 Numerics::Rounding, true, "types"};
  Option<NameMap<ElementType>> types{*this, "types", {}, "For each old type, the new one"};
  Choice scope{*this, "scope", {"throughout", "interface"}, "Convert all values, or only inputs and outputs"};

  Conversions conversions;

  Error validate(const Registry &) override {
    conversions.clear();
    for (const auto &[name, to] : *types) {
      auto from = OptionType<ElementType>::parse(Setting::scalar(name.text, name.location));
      if (!from)
        return from.takeError();
      if (*from == to || !((isReal(*from) && isReal(to)) || (isInteger(*from) && isInteger(to))))
        return failAt(name.location, nameOf(*from) + " cannot become " + nameOf(to),
                      "a float type becomes another float one, and an integer type another integer one");
      const bool canGoThroughout = (to == Float && isReal(*from)) || (*from == Int64 && to == Int32);
      if (*scope == "throughout" && !canGoThroughout)
        return failAt(name.location, "only in the interface can " + nameOf(*from) + " become " + nameOf(to),
                      isReal(to) && bitWidth(to) == 16 ? "add scope: interface, or use the preset fp16"
                                                       : "add scope: interface");
      conversions[*from] = to;
    }
    return conversions.empty() ? fail("say which types, as in {float16: float}") : Error::success();
  }

  Numerics numerics() const override {
    const bool losesDigits = llvm::any_of(
        conversions, [](const auto &each) { return isReal(each.second) && bitWidth(each.second) == 16; });
    return losesDigits ? Numerics::Lossy : Numerics::Rounding;
  }

  static Error convertThroughout(ElementType from, ElementType to, PassContext &context) {
    const Retyping plan(from, to, context);
    if (!plan.leftAlone.empty())
      context.note(llvm::join(plan.leftAlone, ", ") + (plan.leftAlone.size() == 1 ? " keeps " : " keep ") +
                   nameOf(from) + ", since " + context.target().name() + " is not known to run that on " +
                   nameOf(to));
    if (plan.keepsSizesExact)
      context.note("sizes that are computed in double stay so, since float would round them otherwise");
    return buildOrFail(context, info.name, [&](Rewriter &rewriter) { Converter(plan, rewriter).convertAll(); });
  }

  Error run(Model &model, PassContext &context) override {
    if (Error error = requireKnownOpset(model))
      return error;
    if (Error error = requireOwnDomain(context))
      return error;
    if (Error error = convert(context))
      return error;
    if (!isProvedToFit(context))
      context.requireCheck();
    return Error::success();
  }

  /// Whether each value of a type that has taken the place of a wider one stays within that type.
  bool isProvedToFit(PassContext &context) const {
    std::set<ElementType> narrower;
    for (const auto &[from, to] : conversions)
      if (!holdsExactly(to, from))
        narrower.insert(to);
    Intervals intervals(context.shapes());
    auto mayOverflow = [&](Node &node) {
      const ElementType type = context.shapes().elementTypeOf(node.result());
      if (!narrower.contains(type) || !ops::rowOf(node) || isOp(node, "Constant"))
        return false;
      const std::optional<Interval> range = intervals.ofResult(node);
      return !range || !range->fitsIn(type);
    };
    return nodesWhere(context.model(), mayOverflow).empty();
  }

  Error convert(PassContext &context) const {
    if (*scope == "interface")
      return buildOrFail(context, info.name, [&](Rewriter &rewriter) { convertInterface(conversions, rewriter); });
    if (Error error = inlineAllCalls(context))
      return error;
    // No type that can be made throughout can also be replaced, so the order does not matter.
    for (const auto &[from, to] : conversions)
      if (Error error = convertThroughout(from, to, context))
        return error;
    return Error::success();
  }
};

} // namespace

void registerConvertTypes(Registry &registry) { registry.addPass<ConvertTypes>(); }

} // namespace onnxopt
