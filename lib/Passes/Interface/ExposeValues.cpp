// Makes inner values of the main graph outputs, after the model's own; or with `reduce`, their ranges.
#include "onnxopt/Plugin.h"

namespace onnxopt {

using namespace builders;
using namespace selectors;

namespace {

struct ExposeValues : ModelPass {
  static constexpr PassInfo info{"expose-values", "Make inner values, or their ranges, outputs", Numerics::Exact,
                                 true, "names"};
  Option<std::vector<Name>> names{*this, "names", {}, "Values, by name or glob"};
  Option<std::vector<Name>> types{*this, "ops", {}, "Operators whose results are exposed"};
  Option<std::vector<Name>> reductions{
      *this, "reduce", {}, "Of min, max and mean: expose NAME_min and so on instead of each float value"};

  Error validate(const Registry &) override {
    if (names->empty() && types->empty())
      return fail("say which values, with names or ops");
    for (const Name &name : *reductions)
      if (!llvm::is_contained({"min", "max", "mean"}, name.text))
        return failAt(name.location, "expected min, max or mean, but found " + quote(name.text));
    return Error::success();
  }

  Expected<SmallVector<Value *>> select(const Model &model) const {
    const ValueFinder finder(model);
    const Selection byName(*names), byType(*types);
    std::vector<std::string> values, operators;
    SmallVector<Value *> chosen;
    auto consider = [&](Value *value, bool isChosen) {
      values.push_back(value->name().str());
      if (isChosen || byName.contains(value->name()))
        chosen.push_back(value);
    };
    for (Value *input : model.graph().inputs())
      if (!input->isInitializer())
        consider(input, false);
    for (const Node &node : model.graph().nodes())
      for (Value *result : node.results())
        if (result)
          consider(result, byType.contains(operators.emplace_back(node.qualifiedOpType())));
    for (const Name &name : *names)
      if (StringRef(name.text).find_first_of("*?[") == StringRef::npos)
        if (Error error = finder.find(name).takeError())
          return error;
    if (Error error = byName.checkAgainst(values, "input or result"))
      return error;
    if (Error error = byType.checkAgainst(operators, "operator of the main graph"))
      return error;
    return chosen;
  }

  Outcome expose(ArrayRef<Value *> values, Rewriter &rewriter) const {
    rewriter.waiveTarget();
    const Graph &graph = rewriter.model().graph();
    Ports ports = portsOf(graph.outputs());
    llvm::StringSet<> taken;
    for (const Value *value : llvm::concat<Value *const>(graph.inputs(), graph.outputs()))
      taken.insert(value->name());
    for (Value *value : values) {
      const Type type = bestType(value->statedType(), rewriter.typeOf(value), {});
      if (reductions->empty() ? !isComplete(type) || (type.isTensor() && !type.hasRank())
                              : !isReal(type.elementType())) {
        rewriter.context().note(quote(value->name()) + " is left out, as " +
                                (reductions->empty() ? "its type or rank is not known" : "it is no float tensor"));
        continue;
      }
      if (reductions->empty() && taken.insert(value->name()).second)
        ports.push_back({value, value->name().str(), type});
      for (const Name &reduction : *reductions) {
        const std::string name = (value->name() + "_" + reduction.text).str();
        const std::string op = "ReduceM" + reduction.text.substr(1);
        if (!taken.insert(name).second)
          return rewriter.decline("an input or output is already named " + quote(name));
        ports.push_back({rewriter.create(op, value, Attribute::ofInt("keepdims", 0)), name, type.withShape({})});
      }
    }
    rewriter.setInterface(nullptr, &ports);
    return rewriter.done();
  }

  Error run(Model &model, PassContext &context) override {
    auto values = select(model);
    if (!values)
      return values.takeError();
    return context.rewriteOrFail(info.name, [&](Rewriter &rewriter) { return expose(*values, rewriter); });
  }
};

} // namespace

void registerExposeValues(Registry &registry) { registry.addPass<ExposeValues>(); }

} // namespace onnxopt
