// Cuts out the piece of the main graph between named values, with the weights, functions and captures that it
// needs.
#include "onnxopt/Plugin.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/StringExtras.h>

namespace onnxopt {

using namespace builders;
using namespace selectors;

namespace {

using Names = std::optional<std::vector<Name>>;

Expected<Ports> findPorts(const std::vector<Name> &names, const ValueFinder &finder, PassContext &context) {
  Ports ports;
  llvm::DenseSet<Value *> seen;
  for (const Name &name : names) {
    auto value = finder.find(name);
    if (!value)
      return value.takeError();
    if (!seen.insert(*value).second)
      return failAt(name.location, quote(name.text) + " is listed twice");
    Type type = bestType((*value)->statedType(), context.shapes().typeOf(*value), {.names = true});
    if (!isComplete(type))
      return failAt(name.location, "the type of " + quote(name.text) + " cannot be inferred",
                    "cut elsewhere, or give the model a value_info for it");
    if (type.isTensor() && !type.hasRank())
      context.warn("the rank of " + quote(name.text) + " cannot be inferred; state its shape with fix-dims");
    ports.push_back({*value, name.text, (*value)->isInput() ? Type() : std::move(type)});
  }
  return ports;
}

struct ExtractSubgraph : ModelPass {
  static constexpr PassInfo info{"extract-subgraph", "Cut out the piece between named values", Numerics::Exact,
                                 true};
  Option<Names> inputNames{
      *this, "inputs", {}, "The values that become inputs. By default the model's own, as needed"};
  Option<Names> outputNames{*this, "outputs", {}, "The values that become outputs. By default the model's own"};

  Error validate(const Registry &) override {
    if (outputNames->has_value() && outputNames->value_or(std::vector<Name>()).empty())
      return failAt(outputNames.location(), "a model needs at least one output");
    return Error::success();
  }

  /// Adds the model's inputs that the piece needs, or says which are missing.
  Error completeInputs(const Graph &graph, Ports &inputs, const Ports &outputs, PassContext &context) const {
    const auto needed = neededBy(outputs, inputs);
    for (const Node &node : graph.nodes())
      if (node.isKept() && llvm::none_of(node.results(), [&](Value *result) { return needed.contains(result); }))
        return fail(quote(node.result() ? node.result()->name() : node.name()) +
                    " is kept, but lies outside the piece");
    for (const Editor::Port &input : inputs)
      if (!needed.contains(input.value))
        context.warn("no output depends on the input " + quote(input.name));
    SmallVector<std::string> missing;
    Value *dependent = nullptr;
    for (const Editor::Port &own : portsOf(graph.inputs())) {
      if (!needed.contains(own.value) ||
          llvm::any_of(inputs, [&](const auto &port) { return port.value == own.value; }))
        continue;
      if (!*inputNames || own.value->isInitializer()) {
        inputs.push_back(own);
        continue;
      }
      missing.push_back(quote(own.name));
      if (!dependent)
        dependent = needed.lookup(own.value);
    }
    if (!dependent)
      return Error::success();
    const std::string list = llvm::join(missing, ", ");
    return fail(quote(dependent->name()) + " also depends on " + list +
                    (missing.size() == 1 ? ", which is" : ", which are") + " not among the inputs",
                "add " + list + " to inputs, or leave inputs out to keep all that are needed");
  }

  Error run(Model &model, PassContext &context) override {
    const Names &wantedInputs = *inputNames, &wantedOutputs = *outputNames;
    if (!wantedInputs && !wantedOutputs)
      return Error::success();
    Graph &graph = model.graph();
    const ValueFinder finder(model);
    Ports inputs, outputs = portsOf(graph.outputs());
    if (Error error = wantedInputs ? findPorts(*wantedInputs, finder, context).moveInto(inputs) : Error::success())
      return error;
    if (Error error =
            wantedOutputs ? findPorts(*wantedOutputs, finder, context).moveInto(outputs) : Error::success())
      return error;
    if (Error error = completeInputs(graph, inputs, outputs, context))
      return error;
    context.rewrite(info.name, nullptr, [&](Rewriter &rewriter) {
      rewriter.setInterface(&inputs, &outputs);
      for (Node &node : graph.nodes())
        if (node.results().empty())
          rewriter.erase(node);
      rewriter.eraseUnused(graph);
      return rewriter.done();
    });
    return context.registry().findPass("dead-node-elim")->create()->runOnModel(context);
  }
};

} // namespace

void registerExtractSubgraph(Registry &registry) { registry.addPass<ExtractSubgraph>(); }

} // namespace onnxopt
