#include "Check/Blame/Reducer.h"

#include "Check/Inputs/Inputs.h"
#include "Check/Running/Scratch.h"
#include "Runtime/StagedModel.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

namespace onnxopt {
namespace {

/// Larger weights are worth turning into inputs.
constexpr int64_t smallWeight = 16;

using Ports = std::vector<Editor::Port>;

/// The inputs and the results of the main graph in one run, by origin; none if the model does not run.
Feed sampleOf(const Model &model, const Registry &registry) {
  constexpr int maxTimeouts = 3;
  const std::unique_ptr<Model> copy = model.clone();
  SmallVector<Value *> results;
  for (const Node &node : copy->graph().nodes())
    llvm::copy_if(node.results(), std::back_inserter(results),
                  [](Value *value) { return value && !value->origin().empty(); });
  expose(*copy, registry, results);
  const auto maker = llvm::expectedToOptional(InputMaker::create(model, {}));
  const auto file = llvm::expectedToOptional(runtime::StagedModel::create(*copy));
  if (!maker || !file)
    return {};
  const auto runner = runtime::onnxRuntime()->open(*file, {});
  for (int timeouts = 0; timeouts < maxTimeouts && !runner->load();) {
    std::optional<Trial> trial = (*maker)->next();
    if (!trial)
      break;
    const runtime::RunOutcome outcome = runner->run(trial->feed);
    timeouts += outcome.refusal.cause == Refusal::Cause::Timeout ? 1 : 0;
    for (auto [output, tensors] : llvm::zip(copy->graph().outputs(), outcome.outputs))
      if (tensors.size() == 1)
        trial->feed[output->origin().str()] = tensors[0];
    if (!outcome.refusal)
      return trial->feed;
  }
  return {};
}

class Reducer {
public:
  Reducer(const Model &model, const Registry &registry, function_ref<bool(const Model &)> showsFault)
      : best(model.clone()), registry(registry), showsFault(showsFault), sample(sampleOf(model, registry)) {}

  std::unique_ptr<Model> run() {
    // Sizes that were seen together fit together wherever the graph is cut; a fault of dynamic dims needs them
    // left.
    if (sample.empty() || !attempt([&](Rewriter &rewriter) { return fixSizes(rewriter); }))
      sample.clear();
    for (bool progress = true; progress;) {
      progress = removeRuns([](const Graph &graph) { return graph.numNodes(); }, &Reducer::removeNodes);
      progress |= removeRuns([](const Graph &graph) { return graph.outputs().size(); }, &Reducer::removeOutputs);
      progress |=
          removeRuns([](const Graph &graph) { return largeWeights(graph).size(); }, &Reducer::removeWeights);
    }
    attempt([](Rewriter &rewriter) {
      for (Node &node : rewriter.model().graph().nodes())
        for (Value *result : node.results())
          if (result)
            rewriter.stateType(*result, {});
      return rewriter.done();
    });
    return std::move(best);
  }

private:
  using Removal = Outcome (Reducer::*)(Rewriter &, size_t, size_t) const;

  static std::vector<Value *> largeWeights(const Graph &graph) {
    std::vector<Value *> weights = graph.initializers();
    std::erase_if(weights, [](Value *value) {
      return value->isInput() || !value->initializer() || value->initializer().numElements() <= smallWeight;
    });
    return weights;
  }

  bool attempt(function_ref<Outcome(Rewriter &)> edit) {
    std::unique_ptr<Model> candidate = best->clone();
    if (!editCopy(*candidate, registry, edit) || !showsFault(*candidate))
      return false;
    best = std::move(candidate);
    return true;
  }

  /// Tries to remove ever shorter runs, from the back.
  bool removeRuns(function_ref<size_t(const Graph &)> count, Removal remove) {
    bool progress = false;
    for (size_t length = count(best->graph()); length > 0; length = length == 1 ? 0 : (length + 1) / 2)
      for (size_t end = count(best->graph()); end > 0; end = std::min(end, count(best->graph()))) {
        const size_t first = end - std::min(end, length);
        progress |= attempt([&](Rewriter &rewriter) { return (this->*remove)(rewriter, first, end - first); });
        end = first;
      }
    return progress;
  }

  Tensor sampled(const Value &value) const {
    auto found = sample.find(value.origin().str());
    return found == sample.end() ? Tensor() : found->second;
  }

  Editor::Port portOf(Value *value, Rewriter &rewriter) const {
    const Tensor tensor = sampled(*value);
    return {value, value->name().str(),
            tensor && rewriter.typeOf(value).isTensor() ? tensor.type() : rewriter.typeOf(value)};
  }

  /// Sets the interface, without the inputs that are then unused.
  static Outcome finish(Rewriter &rewriter, Ports inputs, const Ports &outputs) {
    Graph &graph = rewriter.model().graph();
    if (outputs.empty())
      return rewriter.noMatch();
    rewriter.setInterface(&inputs, &outputs);
    rewriter.eraseUnused(graph);
    inputs.clear();
    for (Value *input : graph.inputs())
      if (input->isUsed())
        inputs.push_back({input, input->name().str(), {}});
    rewriter.setInterface(&inputs, nullptr);
    rewriter.eraseUnused(graph);
    return rewriter.done();
  }

  Outcome fixSizes(Rewriter &rewriter) const {
    Graph &graph = rewriter.model().graph();
    for (Value *input : graph.inputs())
      if (const Tensor tensor = sampled(*input))
        rewriter.stateType(*input, tensor.type());
    rewriter.stateOutputType(graph, 0, portOf(graph.outputs()[0], rewriter).type);
    return rewriter.done();
  }

  Outcome removeNodes(Rewriter &rewriter, size_t first, size_t count) const {
    Graph &graph = rewriter.model().graph();
    const auto nodes = llvm::to_vector(llvm::make_pointer_range(graph.nodes()));
    const llvm::DenseSet<const Node *> gone(nodes.begin() + first, nodes.begin() + first + count);
    llvm::DenseSet<const Value *> read;
    for (const Node *node : nodes)
      if (!gone.contains(node))
        node->forEachRead([&](Value &value) { read.insert(&value); });
    Ports inputs = portsOf(graph.inputs()), outputs;
    SmallVector<Value *> integers;
    for (const Node *node : nodes) {
      const bool isRead = llvm::any_of(node->results(), [&](Value *result) { return read.contains(result); });
      for (Value *result : node->results()) {
        if (result && !gone.contains(node) && (result->isOutput() || (!isRead && result->isUsed())))
          outputs.push_back(portOf(result, rewriter));
        if (!gone.contains(node) || !read.contains(result))
          continue;
        // Shapes and indices cannot be made up.
        if (const Tensor tensor = sampled(*result);
            tensor && isInteger(tensor.elementType()) && !result->isOutput())
          integers.push_back(result);
        else
          inputs.push_back(portOf(result, rewriter));
      }
    }
    for (Value *value : integers)
      rewriter.replace(*value, *rewriter.constant(sampled(*value)));
    return finish(rewriter, inputs, outputs);
  }

  Outcome removeOutputs(Rewriter &rewriter, size_t first, size_t count) const {
    const Graph &graph = rewriter.model().graph();
    Ports outputs = portsOf(graph.outputs().take_front(first));
    llvm::append_range(outputs, portsOf(graph.outputs().drop_front(first + count)));
    return finish(rewriter, portsOf(graph.inputs()), outputs);
  }

  Outcome removeWeights(Rewriter &rewriter, size_t first, size_t count) const {
    const Graph &graph = rewriter.model().graph();
    Ports inputs = portsOf(graph.inputs());
    const std::vector<Value *> weights = largeWeights(graph);
    for (Value *weight : ArrayRef(weights).slice(first, count))
      inputs.push_back({weight, weight->name().str(), weight->initializer().type()});
    return finish(rewriter, inputs, portsOf(graph.outputs()));
  }

  std::unique_ptr<Model> best;
  const Registry &registry;
  function_ref<bool(const Model &)> showsFault;
  Feed sample;
};

} // namespace

std::unique_ptr<Model> reduceModel(const Model &model, const Registry &registry,
                                   function_ref<bool(const Model &)> showsFault) {
  return Reducer(model, registry, showsFault).run();
}

} // namespace onnxopt
