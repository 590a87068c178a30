// Turns the hints that edits leave behind into names that are unique in their scope.
#include "IR/Impl.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

namespace onnxopt {
namespace {

class Namer {
public:
  explicit Namer(Graph &root) : model(impl(root).model) {
    SmallVector<Graph *> defaults;
    if (root.function())
      defaults = root.function()->defaultGraphs();
    auto noteNames = [&](Graph &graph) {
      forEachValue(graph, [&](ValueImpl &value) { borne.insert(value.name); });
    };
    root.walk(noteNames);
    for (Graph *graph : defaults)
      graph->walk(noteNames);
    root.walk([&](Graph &graph) {
      // Such an entry may be stale, and could come to describe another value.
      llvm::erase_if(impl(graph).orphans, [&](const auto &orphan) { return borne.contains(orphan.first); });
      for (const auto &orphan : impl(graph).orphans)
        borne.insert(orphan.first);
    });
    settle(root);
    for (Graph *graph : defaults)
      settle(*graph);
  }

private:
  StringRef freshName(StringRef stem) {
    unsigned &counter = counters[stem];
    std::string name;
    do
      name = (stem + "_" + Twine(++counter)).str();
    while (borne.contains(name));
    return *borne.insert(model.save(name)).first;
  }

  static std::string stemOf(const ValueImpl &value) {
    if (!value.name.empty())
      return value.name.str();
    return value.producer ? value.producer->opType.lower() : "const";
  }

  void settle(Graph &graph) {
    std::vector<StringRef> declared;
    auto declare = [&](ValueImpl &value) {
      if (value.name.empty() || !visible.insert(value.name).second) {
        value.name = freshName(stemOf(value));
        visible.insert(value.name);
      }
      declared.push_back(value.name);
    };
    // Those with the best claim to their names go first.
    auto isFixed = [](const ValueImpl &value) { return value.input || value.isOutput(); };
    auto declareThose = [&](function_ref<bool(const ValueImpl &)> isDue) {
      forEachValue(graph, [&](ValueImpl &value) {
        if (isDue(value))
          declare(value);
      });
    };
    declareThose(isFixed);
    declareThose([&](const ValueImpl &value) { return !isFixed(value) && value.kept; });
    declareThose([&](const ValueImpl &value) { return !isFixed(value) && !value.kept; });

    settleNodeNames(graph);
    for (Node &node : graph.nodes())
      for (Graph *body : node.bodies())
        settle(*body);
    if (graph.parentNode())
      for (StringRef name : declared)
        visible.erase(name);
  }

  /// ONNX Runtime refuses two nodes of one name in a graph, which inlining would make.
  void settleNodeNames(Graph &graph) {
    llvm::DenseSet<StringRef> taken;
    SmallVector<Node *> clashing;
    for (Node &node : graph.nodes())
      if (!node.name().empty() && !taken.insert(node.name()).second)
        clashing.push_back(&node);
    for (Node *node : clashing) {
      const StringRef stem = node->name();
      do
        impl(*node).name = freshName(stem);
      while (!taken.insert(node->name()).second);
    }
  }

  ModelImpl &model;
  llvm::DenseSet<StringRef> borne, visible;
  llvm::StringMap<unsigned> counters;
};

} // namespace

void Model::settleNames() const {
  if (std::exchange(impl(*this).namesSettled, true))
    return;
  const Namer main(graph());
  for (Function *function : functions())
    const Namer body(function->body());
}

} // namespace onnxopt
