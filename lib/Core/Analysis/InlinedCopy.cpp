#include "Analysis/InlinedCopy.h"

#include "IR/Bookkeeping.h"
#include "onnxopt/IR/Counterparts.h"
#include "onnxopt/IR/Editor.h"

namespace onnxopt {
namespace {

constexpr int64_t maxNewNodes = 1 << 17;

/// Makes one rewrite, and returns its new nodes. Nothing if it had to be undone.
std::optional<std::vector<Node *>> tryEdit(Journal &journal, Node *anchor, function_ref<void(Editor &)> edit) {
  journal.begin(anchor);
  Editor editor(journal);
  edit(editor);
  journal.sweep();
  if (!journal.refusal && journal.fault.empty())
    return journal.commit().created;
  journal.rollBack();
  return std::nullopt;
}

/// Also inlines the calls that come to light. Appends the nodes that are left in the call's place.
void inlineAll(Node &call, Journal &journal, int64_t &nodesLeft, std::vector<Node *> &nodes) {
  const auto created =
      tryEdit(journal, &call, [&](Editor &editor) { editor.replace(call, editor.inlineCall(call)); });
  if (!created) {
    nodes.push_back(&call);
    return;
  }
  nodesLeft -= std::ssize(*created) + 1;
  for (Node *node : *created) {
    if (node->isErased())
      continue;
    if (node->callee() && nodesLeft > 0)
      inlineAll(*node, journal, nodesLeft, nodes);
    else
      nodes.push_back(node);
  }
}

void freezeDefaults(Model &model, Journal &journal) {
  std::vector<Editor::Port> inputs = portsOf(model.graph().inputs());
  if (std::erase_if(inputs, [](const Editor::Port &port) { return port.value->isInitializer(); }) == 0)
    return;
  tryEdit(journal, nullptr, [&](Editor &editor) { editor.setInterface(&inputs, nullptr); });
}

} // namespace

InlinedCopy::InlinedCopy(const Model &model) : copy(model.clone()), analysis(inlineCalls(model)) {}

const Model &InlinedCopy::inlineCalls(const Model &original) {
  const Counterparts twins(original, *copy);
  Journal journal(*copy);
  int64_t nodesLeft = maxNewNodes;
  copy->graph().walk(keepNothingIn);
  original.graph().walk([&](Graph &graph) {
    for (const Node &node : graph.nodes())
      if (node.callee() && nodesLeft > 0 && !twins[node].isErased())
        inlineAll(twins[node], journal, nodesLeft, bodies[&node]);
  });
  freezeDefaults(*copy, journal);
  // A later call may have left some unused, and those do not outlive the journal.
  for (auto &[call, nodes] : bodies)
    std::erase_if(nodes, std::mem_fn(&Node::isErased));
  return *copy;
}

ArrayRef<Node *> InlinedCopy::nodesOf(const Node &call) const {
  const auto found = bodies.find(&call);
  return found == bodies.end() ? ArrayRef<Node *>() : ArrayRef(found->second);
}

} // namespace onnxopt
