#include "onnxopt/Transforms/Pieces.h"

#include "Analysis/ShapeAnalysis.h"
#include "IR/Copies.h"
#include "onnxopt/Analysis/Cost.h"
#include "onnxopt/Ops/Operators.h"
#include "onnxopt/Transforms/Interface.h"
#include "onnxopt/Transforms/ValueInfo.h"

#include <llvm/ADT/SetVector.h>

namespace onnxopt::pieces {
namespace {

using NodeSet = llvm::DenseSet<const Node *>;

Side otherThan(Side side) { return side == Side::Cpu ? Side::Target : Side::Cpu; }

/// The nodes that belong with their readers: DequantizeLinear, and what is computed from weights alone.
NodeSet followersIn(const Graph &graph) {
  NodeSet constant, followers;
  for (const Node &node : graph.nodes()) {
    bool readsData = false;
    node.forEachRead(
        [&](Value &read) { readsData |= !read.isInitializer() && !constant.contains(read.producer()); });
    if (!readsData)
      constant.insert(&node);
    if (!readsData || isOp(node, "DequantizeLinear"))
      followers.insert(&node);
  }
  return followers;
}

/// The groups take turns, from `first` on. Each node goes into the earliest of its side that has what it reads.
std::vector<Group> inTurns(Graph &graph, const NodeSet &onCpu, Side first) {
  auto sideOfTurn = [&](size_t turn) { return turn % 2 == 0 ? first : otherThan(first); };
  const auto nodes = llvm::to_vector(llvm::make_pointer_range(graph.nodes()));
  llvm::DenseMap<const Node *, size_t> turns, firstRead;
  for (const Node *node : nodes) {
    size_t turn = 0;
    node->forEachRead([&](Value &read) { turn = std::max(turn, turns.lookup(read.producer())); });
    const bool isItsTurn = onCpu.contains(node) == (sideOfTurn(turn) == Side::Cpu);
    turns[node] = isItsTurn ? turn : turn + 1;
  }

  const NodeSet followers = followersIn(graph);
  std::vector<Group> groups;
  for (Node *node : llvm::reverse(nodes)) {
    size_t turn = turns.at(node);
    if (const auto wanted = firstRead.find(node); wanted != firstRead.end() && followers.contains(node))
      if (!onCpu.contains(node) || sideOfTurn(wanted->second) == Side::Cpu)
        turn = wanted->second;
    node->forEachRead([&](Value &read) {
      size_t &earliest = firstRead.try_emplace(read.producer(), turn).first->second;
      earliest = std::min(earliest, turn);
    });
    while (groups.size() <= turn)
      groups.push_back({sideOfTurn(groups.size())});
    groups[turn].nodes.push_back(node);
  }

  // The groups on both sides of an empty one become one.
  std::vector<Group> joined;
  for (const Group &group : groups) {
    if (!group.nodes.empty() && (joined.empty() || joined.back().side != group.side))
      joined.push_back({group.side});
    for (Node *node : llvm::reverse(group.nodes))
      joined.back().nodes.push_back(node);
  }
  return joined;
}

std::vector<Group> fewestGroups(Graph &graph, const NodeSet &onCpu) {
  auto costOf = [](const std::vector<Group> &groups) {
    return std::pair(groups.size(), std::ranges::count(groups, Side::Target, &Group::side));
  };
  return std::min(inTurns(graph, onCpu, Side::Cpu), inTurns(graph, onCpu, Side::Target),
                  [&](const auto &a, const auto &b) { return costOf(a) < costOf(b); });
}

/// The multiply-adds, and one for each element that is computed.
double workOf(const Group &group, AnalysisManager &analyses) {
  const auto sizes = analyses.get<TypicalSizes>();
  const auto costs = analyses.get<Costs>();
  double work = 0;
  for (const Node *node : group.nodes)
    for (const Dim &amount :
         {costs->of(*node).multiplyAdds, analyses.shapes().typeOf(node->result()).numElements()})
      work += static_cast<double>(sizes->valueOf(amount).value_or(1));
  return work;
}

Piece modelOf(const Node &call, Shapes &shapes) {
  const Graph &graph = call.graph();
  Excerpt excerpt(graph.model());
  auto addSource = [&](Value &value) {
    if (excerpt.copyOf(value))
      return;
    if (value.isInitializer() && !value.isInput())
      excerpt.addInitializer(value);
    else
      excerpt.addInput(value, typeAsOutput(value, shapes));
  };
  call.forEachRead(addSource);
  excerpt.addBodyOf(call);
  for (Value *result : call.results())
    if (!result->isOutput())
      excerpt.addOutput(*excerpt.copyOf(*result), typeAsOutput(*result, shapes));
  for (auto [index, output] : llvm::enumerate(graph.outputs())) {
    // Some piece must give an output that is a constant.
    const bool isOwn = output->producer() == &call || (output->isInitializer() && &call == graph.lastNode());
    if (!isOwn || (excerpt.copyOf(*output) && excerpt.copyOf(*output)->isOutput()))
      continue;
    addSource(*output);
    excerpt.addOutput(*excerpt.copyOf(*output),
                      bestType(graph.statedOutputType(index), shapes.typeOf(output), {true}));
  }
  excerpt.dropDomain(domain);
  return {sideOf(call).value_or(Side::Cpu), excerpt.model().clone()};
}

} // namespace

StringRef nameOf(Side side) { return side == Side::Cpu ? "cpu" : "target"; }

std::optional<Side> sideOf(const Node &node) {
  const Function *callee = node.domain() == domain ? node.callee() : nullptr;
  if (!callee || !node.attributes().empty())
    return std::nullopt;
  const Graph &body = callee->body();
  auto areAll = [](ArrayRef<Value *> given, ArrayRef<Value *> formal) {
    return given.size() == formal.size() && !llvm::is_contained(given, nullptr);
  };
  auto isComputedOnce = [&](const Value *output) {
    return output->producer() && llvm::count(body.outputs(), output) == 1;
  };
  if (!areAll(node.operands(), body.inputs()) || !areAll(node.results(), body.outputs()) ||
      !llvm::all_of(body.outputs(), isComputedOnce))
    return std::nullopt;
  return node.opType().ends_with(nameOf(Side::Cpu)) ? Side::Cpu : Side::Target;
}

bool isPartitioned(const Model &model) {
  return model.graph().numNodes() != 0 &&
         llvm::all_of(model.graph().nodes(), [](const Node &node) { return sideOf(node).has_value(); });
}

std::vector<Piece> modelsOf(const Model &partitioned) {
  partitioned.settleNames();
  ShapeAnalysis shapes(partitioned);
  std::vector<Piece> models;
  for (const Node &call : partitioned.graph().nodes())
    models.push_back(modelOf(call, shapes));
  return models;
}

Boundary boundaryOf(ArrayRef<Node *> nodes) {
  const NodeSet inside(nodes.begin(), nodes.end());
  auto isInside = [&](const Use &use) {
    const Node *user = use.user() ? use.user() : use.graph().parentNode();
    while (user && &user->graph() != &nodes.front()->graph())
      user = user->graph().parentNode();
    return inside.contains(user);
  };
  llvm::SetVector<Value *> inputs;
  SmallVector<Value *> outputs;
  for (const Node *node : nodes) {
    node->forEachRead([&](Value &read) {
      if (!inside.contains(read.producer()))
        inputs.insert(&read);
    });
    llvm::copy_if(node->results(), std::back_inserter(outputs),
                  [&](const Value *result) { return result && !llvm::all_of(result->uses(), isInside); });
  }
  return {inputs.takeVector(), std::move(outputs)};
}

std::vector<Group> plan(Graph &graph, function_ref<bool(const Node &)> needsCpu, double leastShare,
                        AnalysisManager &analyses) {
  NodeSet onCpu;
  for (const Node &node : graph.nodes())
    if (needsCpu(node))
      onCpu.insert(&node);
  const std::vector<Group> groups = fewestGroups(graph, onCpu);
  double total = 0, heaviest = 0;
  for (const Group &group : groups) {
    total += workOf(group, analyses);
    heaviest = std::max(heaviest, group.side == Side::Target ? workOf(group, analyses) : 0);
  }
  for (const Group &group : groups)
    if (workOf(group, analyses) < std::min(leastShare * total, heaviest))
      insertAll(onCpu, group.nodes);
  return fewestGroups(graph, onCpu);
}

} // namespace onnxopt::pieces
