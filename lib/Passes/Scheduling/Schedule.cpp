// Orders the nodes of each graph for the least peak memory, as Liveness counts it.
// A graph keeps its order unless another is better. Kept nodes, and those that may have an effect, keep their order
// among themselves. The values in a function have no sizes, so its nodes stay as they are.
#include "Scheduling/Search.h"
#include "onnxopt/Plugin.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SetVector.h>

namespace onnxopt {
namespace {

using scheduling::Problem;
using Nodes = std::vector<Node *>;

/// The values of the node's own graph that it or its bodies read.
llvm::SmallSetVector<Value *, 4> readsOf(const Node &node) {
  llvm::SmallSetVector<Value *, 4> reads;
  node.forEachRead([&](Value &read) {
    if (&read.graph() == &node.graph())
      reads.insert(&read);
  });
  return reads;
}

/// Each node comes as late as its first reader allows, so one branch ends before the next begins.
Nodes depthFirstOrder(const Nodes &nodes, const llvm::DenseMap<const Node *, Node *> &pinnedBefore) {
  Nodes order;
  llvm::DenseSet<const Node *> read, entered;
  auto predecessorsOf = [&](const Node &node) {
    Nodes all = {pinnedBefore.lookup(&node)};
    llvm::append_range(all, llvm::map_range(readsOf(node), std::mem_fn(&Value::producer)));
    std::erase(all, nullptr);
    return all;
  };
  for (const Node *node : nodes)
    insertAll(read, predecessorsOf(*node));
  std::vector<std::pair<Node *, bool>> pending;
  for (Node *node : llvm::reverse(nodes))
    if (!read.contains(node))
      pending.emplace_back(node, false);
  while (!pending.empty()) {
    const auto [node, isReady] = pending.back();
    pending.pop_back();
    if (isReady)
      order.push_back(node);
    if (isReady || !entered.insert(node).second)
      continue;
    pending.emplace_back(node, true);
    const Nodes predecessors = predecessorsOf(*node);
    for (Node *predecessor : llvm::reverse(predecessors))
      pending.emplace_back(predecessor, false);
  }
  return order;
}

class Scheduler {
public:
  Scheduler(Graph &graph, const Liveness &liveness, PassContext &context) : graph(graph), liveness(liveness) {
    Node *lastPinned = nullptr;
    for (Node &node : graph.nodes()) {
      nodes.push_back(&node);
      if (node.isKept() || !context.isPure(node))
        pinnedBefore[&node] = std::exchange(lastPinned, &node);
      for (const Value *read : readsOf(node))
        readers[read].push_back(&node);
    }
    outputs.insert(graph.outputs().begin(), graph.outputs().end());
    nodes = depthFirstOrder(nodes, pinnedBefore);
  }

  Nodes bestOrder() {
    formTasks();
    Nodes searched;
    for (const unsigned task : scheduling::orderWithLeastPeak(problem()))
      llvm::append_range(searched, tasks[task]);
    return peakOf(searched) <= peakOf(nodes) ? searched : nodes;
  }

  int64_t peakOf(const Nodes &order) const { return bytesOfInputs() + growthOf(order, /*freesInputs=*/true).most; }

private:
  struct Growth {
    int64_t most = 0, atEnd = 0;
  };

  int64_t bytesOfInputs() const {
    int64_t bytes = 0;
    for (const Value *input : graph.inputs())
      bytes += input->isUsed() ? liveness.bytesOf(*input) : 0;
    return bytes;
  }

  size_t numReadersOf(const Value *value) const {
    const auto found = readers.find(value);
    return found == readers.end() ? 0 : found->second.size();
  }

  /// Of the memory, while those nodes run. What others have made is freed only if `freesInputs`.
  Growth growthOf(const Nodes &order, bool freesInputs) const {
    Growth growth;
    llvm::SmallDenseMap<const Value *, size_t> numReadersLeft;
    auto noteUse = [&](const Value *value, size_t numLeft) {
      numReadersLeft[value] = numLeft;
      growth.atEnd -= numLeft == 0 && !outputs.contains(value) ? liveness.bytesOf(*value) : 0;
    };
    for (const Value *input : freesInputs ? graph.inputs() : ArrayRef<Value *>())
      numReadersLeft[input] = numReadersOf(input);
    for (const Node *node : order) {
      const auto results = filterToVector(node->results(), std::identity());
      for (const Value *result : results)
        growth.atEnd += liveness.bytesOf(*result);
      growth.most = std::max(growth.most, growth.atEnd + liveness.bytesWithin(*node));
      for (const Value *result : results)
        noteUse(result, numReadersOf(result));
      for (const Value *read : readsOf(*node))
        if (numReadersLeft.contains(read))
          noteUse(read, numReadersLeft[read] - 1);
    }
    return growth;
  }

  /// A node that only prepares weights for one reader, as a DequantizeLinear does, runs just before that. Left to
  /// the search, all such nodes would be choices from the start.
  void formTasks() {
    llvm::DenseSet<const Node *> preparing;
    llvm::DenseMap<const Node *, Nodes> preparations;
    for (Node *node : nodes) {
      const bool readsOnlyWeights = llvm::all_of(readsOf(*node), [&](const Value *read) {
        return read->isInitializer() || preparing.contains(read->producer());
      });
      Nodes task = std::move(preparations[node]);
      task.push_back(node);
      const Value *result = node->results().size() == 1 ? node->result() : nullptr;
      if (readsOnlyWeights && numReadersOf(result) == 1 && !outputs.contains(result) &&
          !pinnedBefore.contains(node)) {
        preparing.insert(node);
        Nodes &joined = preparations[readers.at(result).front()];
        if (joined.empty())
          joined = std::move(task);
        else
          llvm::append_range(joined, task);
      } else {
        tasks.push_back(std::move(task));
      }
    }
  }

  Problem problem() const {
    Problem problem = {std::vector<scheduling::Task>(tasks.size()), {}, bytesOfInputs()};
    llvm::DenseMap<const Node *, unsigned> taskOf;
    llvm::DenseMap<const Value *, unsigned> bufferOf;
    for (const unsigned index : llvm::seq<unsigned>(tasks.size())) {
      const Node *last = tasks[index].back();
      const Growth growth = growthOf(tasks[index], /*freesInputs=*/false);
      scheduling::Task &task = problem.tasks[index] = {growth.most, growth.atEnd};
      auto comeAfter = [&](const Node *node) {
        const auto earlier = taskOf.find(node);
        if (earlier == taskOf.end())
          return;
        auto &successors = problem.tasks[earlier->second].successors;
        if (successors.empty() || successors.back() != index)
          successors.push_back(index);
      };
      comeAfter(pinnedBefore.lookup(last));
      for (const Value *read : readsOf(*last)) {
        if (!read->isInput() && !taskOf.contains(read->producer()))
          continue;
        comeAfter(read->producer());
        const auto [buffer, isNew] = bufferOf.try_emplace(read, problem.buffers.size());
        if (isNew)
          problem.buffers.emplace_back(liveness.bytesOf(*read), outputs.contains(read) ? 0 : numReadersOf(read));
        task.buffersRead.push_back(buffer->second);
      }
      taskOf[last] = index;
    }
    return problem;
  }

  Graph &graph;
  const Liveness &liveness;
  Nodes nodes;
  llvm::DenseMap<const Node *, Node *> pinnedBefore;
  llvm::DenseMap<const Value *, SmallVector<Node *, 2>> readers;
  llvm::DenseSet<const Value *> outputs;
  std::vector<Nodes> tasks;
};

struct Schedule : ModelPass {
  static constexpr PassInfo info{
      "schedule", "Order the nodes for the least peak memory, for a runtime that runs them in the file's order"};

  /// Bodies go first, since a node needs the peak of its own.
  Error run(Model &model, PassContext &context) override {
    std::vector<std::vector<Graph *>> byDepth = {{&model.graph()}};
    while (!byDepth.back().empty()) {
      std::vector<Graph *> bodies;
      for (const Graph *graph : byDepth.back())
        for (const Node &node : graph->nodes())
          llvm::append_range(bodies, node.isKept() ? SmallVector<Graph *, 2>() : node.bodies());
      byDepth.push_back(std::move(bodies));
    }
    auto peak = [&] { return context.analyses().get<Liveness>()->peakOf(model.graph()).bytes; };
    const int64_t before = peak();
    for (const std::vector<Graph *> &graphs : llvm::reverse(byDepth)) {
      const auto liveness = context.analyses().get<Liveness>();
      for (Graph *graph : graphs)
        schedule(*graph, *liveness, context);
    }
    const std::string sizes = context.analyses().get<TypicalSizes>()->describe();
    const std::string forSizes = sizes.empty() ? "" : ", for " + sizes;
    if (peak() < before)
      context.note("the peak falls from " + Twine(before) + " to " + Twine(peak()) + " bytes" + forSizes);
    else
      context.note("no order was found with a peak below " + Twine(before) + " bytes" + forSizes);
    return Error::success();
  }

  static void schedule(Graph &graph, const Liveness &liveness, PassContext &context) {
    Scheduler scheduler(graph, liveness, context);
    const Nodes order = scheduler.bestOrder();
    if (scheduler.peakOf(order) >= liveness.peakOf(graph).bytes)
      return;
    context.rewrite(info.name, nullptr, [&](Rewriter &rewriter) {
      rewriter.reorder(graph, order);
      return rewriter.done();
    });
  }
};

} // namespace

void registerSchedule(Registry &registry) { registry.addPass<Schedule>(); }

} // namespace onnxopt
