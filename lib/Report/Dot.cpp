#include "Report/Dot.h"

#include "Analysis/ShapeAnalysis.h"
#include "Report/Console.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Format.h>
#include <llvm/Support/FormatVariadic.h>

namespace onnxopt {
namespace {

constexpr size_t maxLabel = 48, maxConstantLines = 6;
/// Past this many nodes, Graphviz is told to hurry.
constexpr size_t manyNodes = 300;

/// The end of a long text, cut between two characters.
std::string shortened(StringRef text) {
  constexpr StringRef ellipsis = "...";
  if (text.size() <= maxLabel)
    return text.str();
  const auto continuesCharacter = [](char byte) { return (byte & 0xC0) == 0x80; };
  return (ellipsis + text.take_back(maxLabel - ellipsis.size()).drop_while(continuesCharacter)).str();
}

/// A line of a label. Graphviz reads backslashes and HTML entities in it.
std::string escaped(StringRef text) {
  std::string result;
  for (char c : escapeForDisplay(shortened(text))) {
    if (c == '"' || c == '\\')
      result += '\\';
    result += c;
    if (c == '&')
      result += "amp;";
  }
  return result;
}

bool isConstant(const Value &value) {
  return value.isInitializer() ||
         (value.producer() && value.producer()->opType() == "Constant" && !value.isOutput());
}

class Printer {
public:
  Printer(const Model &model, llvm::raw_ostream &out) : model(model), shapes(model), out(out) {}

  Error limitTo(StringRef name, unsigned radius) {
    std::vector<std::string> names;
    SmallVector<const Node *> layer;
    auto addEnds = [&](const Value &value, SmallVector<const Node *> &into) {
      for (const Use &use : isConstant(value) && value.name() != name ? ArrayRef<Use>() : value.uses())
        into.push_back(use.user());
      into.push_back(value.producer());
    };
    model.walk([&](Graph &graph) {
      forEachValue(graph, [&](Value &value) {
        if (names.emplace_back(value.name()) == name)
          addEnds(value, layer);
      });
      for (const Node &node : graph.nodes())
        if (names.emplace_back(node.name()) == name)
          layer.push_back(&node);
    });
    if (layer.empty())
      return failAt("--dot-around",
                    "no node or value of the result is named " + quote(name) + didYouMean(name, names));
    shown.emplace();
    for (unsigned step = 0; step <= radius && !layer.empty(); ++step)
      for (const Node *node : std::exchange(layer, {}))
        if (node && shown->insert(node).second)
          for (const Value *value : llvm::concat<Value *const>(node->operands(), node->results()))
            if (value)
              addEnds(*value, layer);
    return Error::success();
  }

  void print() {
    size_t count = 0;
    model.walk([&](Graph &graph) {
      count += llvm::count_if(graph.nodes(), [&](const Node &node) { return isShown(&node); });
    });
    isLarge = count > manyNodes;
    out << "digraph model {\n  graph [fontname=Helvetica, fontsize=10, ranksep=0.3, newrank=true"
        << (isLarge ? ", splines=line, nslimit=1, nslimit1=1, mclimit=0.1" : "") << "];\n"
        << "  node [fontname=Helvetica, fontsize=10, shape=box, style=\"rounded,filled\", fillcolor=\"#e8effc\"];\n"
        << "  edge [fontname=Helvetica, fontsize=8, color=\"#626c7d\", fontcolor=\"#626c7d\"];\n";
    printGraph(model.graph());
    for (const Function *function : model.functions())
      printCluster(function->body(), ("function " + function->name()).str());
    // An edge inside a cluster would draw its other end into it.
    out << edges << "}\n";
  }

private:
  bool isShown(const Node *node) const {
    return node && (!shown || shown->contains(node)) && !(node->result() && isConstant(*node->result()));
  }

  std::string idOf(const void *part) {
    return "n" + std::to_string(ids.try_emplace(part, ids.size()).first->second);
  }

  void addEdge(const Value &value, const std::string &to) {
    const Type &type = shapes.typeOf(&value);
    const auto dims =
        llvm::map_to_vector(type.shape(), [](const Dim &dim) { return dim.isNameable() ? dim.str() : "?"; });
    const std::string label = type.hasRank() ? "[" + llvm::join(dims, ",") + "]" : "";
    // A plain label doubles the ranks that the layout has to order.
    edges +=
        llvm::formatv("  {0} -> {1} [{2}=\" {3}\"];\n", value.producer() ? idOf(value.producer()) : idOf(&value),
                      to, isLarge ? "headlabel" : "label", escaped(label));
  }

  void printPort(const std::string &id, const Value &value, const Type &type) {
    out << "  " << id << " [shape=ellipse, style=filled, fillcolor=\"#fdf0d9\", label=\"" << escaped(value.name())
        << "\\n"
        << escaped(type.str()) << "\"];\n";
  }

  std::string describeConstant(const Value &value) {
    const Tensor tensor = constantOf(&value);
    if (!tensor || !tensor.isNumeric() || tensor.numElements() > 6)
      return shapes.typeOf(&value).str();
    const auto numbers = llvm::map_to_vector(
        tensor.reals(), [](double number) { return llvm::formatv("{0}", llvm::format("%g", number)).str(); });
    return tensor.rank() == 0 ? numbers[0] : "[" + llvm::join(numbers, ", ") + "]";
  }

  void printNode(const Node &node) {
    out << "  " << idOf(&node) << " [label=\"" << escaped(node.qualifiedOpType());
    if (!node.name().empty())
      out << "\\n" << escaped(node.name());
    size_t lines = 0;
    for (const Value *operand : node.operands()) {
      if (operand && isConstant(*operand) && ++lines <= maxConstantLines)
        out << "\\n" << escaped(describeConstant(*operand));
      else if (operand && !isConstant(*operand) && (!operand->producer() || isShown(operand->producer())))
        addEdge(*operand, idOf(&node));
    }
    out << "\"];\n";
  }

  void printCluster(const Graph &graph, const std::string &title) {
    out << "  subgraph cluster_" << idOf(&graph) << " {\n  label=\"" << escaped(title) << "\"; style=dashed;\n";
    printGraph(graph);
    out << "  }\n";
  }

  void printGraph(const Graph &graph) {
    for (const Value *input : graph.inputs())
      if (!isConstant(*input) && (!shown || llvm::any_of(input->uses(), [&](const Use &use) {
            return isShown(use.user()) || use.isOutput();
          })))
        printPort(idOf(input), *input, input->statedType());
    for (const Node &node : graph.nodes()) {
      if (isShown(&node))
        printNode(node);
      for (const Attribute &attribute : node.attributes())
        for (const Graph *body : attribute.graphs())
          printCluster(*body, (node.opType() + ": " + attribute.name()).str());
    }
    for (auto [index, output] : llvm::enumerate(graph.outputs())) {
      if (shown && !isShown(output->producer()))
        continue;
      const std::string id = idOf(static_cast<const void *>(&graph.outputs()[index]));
      printPort(id, *output, graph.statedOutputType(index));
      if (!isConstant(*output))
        addEdge(*output, id);
      if (isShown(graph.parentNode()))
        edges += "  " + id + " -> " + idOf(graph.parentNode()) + " [style=dashed];\n";
    }
  }

  const Model &model;
  ShapeAnalysis shapes;
  llvm::raw_ostream &out;
  std::optional<llvm::DenseSet<const Node *>> shown;
  llvm::DenseMap<const void *, size_t> ids;
  std::string edges;
  bool isLarge = false;
};

} // namespace

Error printDot(const Model &model, StringRef around, unsigned radius, llvm::raw_ostream &out) {
  model.settleNames();
  Printer printer(model, out);
  if (Error error = around.empty() ? Error::success() : printer.limitTo(around, radius))
    return error;
  printer.print();
  return Error::success();
}

} // namespace onnxopt
