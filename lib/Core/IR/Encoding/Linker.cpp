#include "IR/Encoding/Linker.h"

#include "IR/Encoding/Scope.h"
#include "IR/Encoding/Wire.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

namespace onnxopt {

using wire::BadModel;

namespace {

/// Most operands are the result of one of the last few nodes, which are quicker to search than the scope.
ValueImpl *recentResult(const NodeImpl &reader, StringRef name) {
  constexpr int reach = 4;
  const NodeImpl *node = reader.preceding;
  for (int steps = 0; node && steps < reach; ++steps, node = node->preceding)
    if (const Value *result = node->result(); result && result->name() == name)
      return &impl(*result);
  return nullptr;
}

/// Moves each producer in front of its first reader, and leaves all other order as it is.
void sortNodes(GraphImpl &graph) {
  enum class State : uint8_t { Unseen, Open, Placed };
  llvm::DenseMap<Node *, State> states;
  std::vector<NodeImpl *> sorted, stack;
  for (Node &root : graph.nodes())
    for (stack.push_back(&impl(root)); !stack.empty();) {
      NodeImpl *node = stack.back();
      const State state = states.lookup(node);
      if (state != State::Unseen) {
        if (state == State::Open)
          sorted.push_back(node);
        states[node] = State::Placed;
        stack.pop_back();
        continue;
      }
      states[node] = State::Open;
      const auto firstRead = static_cast<ptrdiff_t>(stack.size());
      node->forEachRead([&](Value &read) {
        if (!read.producer() || &read.graph() != &graph)
          return;
        if (states.lookup(read.producer()) == State::Open)
          throw BadModel("the graph has a cycle: " + node->describe() + " reads " + quote(read.name()) +
                         ", which depends on it");
        stack.push_back(impl(read).producer);
      });
      std::reverse(stack.begin() + firstRead, stack.end());
    }
  for (NodeImpl *node : sorted) {
    graph.unlink(*node);
    graph.link(*node, nullptr);
  }
}

class GraphLinker {
public:
  GraphLinker(GraphImpl &graph, NameTable &table, const Scope *outer)
      : graph(graph), table(table), names(std::move(table[&graph])),
        scope(outer, graph.initializers.size() + names->inputs.size() + names->results.size()) {}

  void run() {
    define();
    resolveOperands();
    for (auto &[name, valueInfo] : names->outputs)
      graph.addOutput(resolve(name, [] { return "an output"; }), {valueInfo, name});
    attachValueInfos();
    attachAnnotations();
    for (NodeImpl *node : names->pinned) {
      keep(*node);
      node->forEachRead([](Value &read) { keep(read); });
    }
  }

private:
  void declare(ArrayRef<ValueImpl *> values) {
    const ValueImpl *refused = scope.add(values);
    if (refused && refused->name.empty())
      throw BadModel("an input or initializer of graph " + quote(graph.name) + " has no name");
    if (refused)
      throw BadModel(quote(refused->name) + " is defined twice in graph " + quote(graph.name));
  }

  void define() {
    declare(llvm::to_vector_of<ValueImpl *>(graph.initializers));
    for (auto &[name, valueInfo] : names->inputs) {
      ValueImpl *input = scope.findHere(name);
      if (!input || input->input) {
        input = &graph.addValue(graph.model.save(name));
        input->origin = input->name;
        declare(input);
      }
      input->input = true;
      asSource(*input).asInput = valueInfo;
      graph.inputs.push_back(input);
    }
    declare(std::exchange(names->results, {}));
  }

  ValueImpl &resolve(StringRef name, function_ref<std::string()> reader) const {
    if (ValueImpl *value = scope.find(name))
      return *value;
    std::vector<std::string> known = scope.visibleNames();
    llvm::sort(known);
    throw BadModel(reader() + " reads " + quote(name) + ", which is not defined" + didYouMean(name, known));
  }

  void resolveOperands() {
    StringRef fields = names->operands;
    bool sorted = true;
    for (NodeImpl *node = graph.first; node; node = node->following) {
      // In a nested graph, a name that is only defined further down means the outer one, if there is one.
      for (unsigned i = 0; i < node->operands.size(); ++i) {
        const StringRef name = wire::takeField(fields).bytes;
        if (name.empty())
          continue;
        ValueImpl *value = recentResult(*node, name);
        if (!value)
          value = &resolve(name, [&] { return node->describe(); });
        if (isLate(*value, *node) && scope.findOutside(name))
          value = scope.findOutside(name);
        node->setOperand(i, value);
      }
      for (Graph *body : node->bodies())
        GraphLinker(impl(*body), table, &scope).run();
      node->forEachRead([&](Value &read) { sorted &= !isLate(impl(read), *node); });
    }
    if (!sorted)
      sortNodes(graph);
  }

  bool isLate(const ValueImpl &value, const NodeImpl &reader) const {
    return value.graph == &graph && value.producer && !value.producer->isBefore(reader);
  }

  void attachValueInfos() {
    for (auto &[name, valueInfo] : names->infos) {
      ValueImpl *value = scope.findHere(name);
      if (value && !value->info)
        value->info = valueInfo;
      else
        graph.orphans.emplace_back(name, valueInfo);
    }
  }

  void attachAnnotations() {
    for (GraphNames::Annotated &entry : names->annotations) {
      if (!llvm::all_of(entry.names, [&](StringRef name) { return scope.find(name); })) {
        graph.otherFields = graph.model.save((graph.otherFields.text() + entry.encoded).str());
        continue;
      }
      entry.annotation.firstOperand = graph.annotated.operands.size();
      graph.annotations.push_back(entry.annotation);
      for (StringRef name : entry.names)
        graph.annotated.addOperand(scope.find(name));
    }
  }

  GraphImpl &graph;
  NameTable &table;
  std::unique_ptr<GraphNames> names;
  Scope scope;
};

/// How deeply graphs and calls nest below `graph`. A depth of 0 in `known` marks a function that is being measured.
unsigned depthOf(const Graph &graph, unsigned above, llvm::DenseMap<const Function *, unsigned> &known) {
  unsigned depth = 0;
  for (Node &node : graph.nodes()) {
    if (above + depth > maxNesting)
      break;
    for (Graph *body : node.bodies())
      depth = std::max(depth, depthOf(*body, above + 1, known));
    const Function *callee = node.callee();
    if (!callee)
      continue;
    if (known.try_emplace(callee, 0).second) {
      const unsigned below = depthOf(callee->body(), above + 1, known);
      known[callee] = below;
    }
    if (known[callee] == 0)
      throw BadModel("function " + quote(node.qualifiedOpType()) + " calls itself");
    depth = std::max(depth, known[callee]);
  }
  if (above + depth > maxNesting)
    throw BadModel("graphs and function calls nest more than " + Twine(maxNesting) + " deep");
  return depth + 1;
}

} // namespace

void linkGraph(GraphImpl &root, NameTable &names) { GraphLinker(root, names, nullptr).run(); }

void checkCalls(const Model &model) {
  llvm::DenseMap<const Function *, unsigned> known;
  for (const Function *function : model.functions())
    depthOf(function->body(), 0, known);
  if (!known.empty() || !model.functions().empty())
    depthOf(model.graph(), 0, known);
}

} // namespace onnxopt
