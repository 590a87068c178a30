#include "IR/Bookkeeping.h"

#include "IR/Impl.h"

namespace onnxopt {
namespace {

void pin(NodeImpl &node) {
  node.kept = true;
  for (Value *result : node.results)
    if (result)
      impl(*result).kept = true;
}

void pinAncestors(GraphImpl &graph) {
  for (NodeImpl *node = graph.parent; node && !node->kept; node = node->graph->parent)
    pin(*node);
}

} // namespace

SourceFiles &sourceFilesOf(Model &model) { return impl(model).files; }
const SourceFiles &sourceFilesOf(const Model &model) { return impl(model).files; }

void restartOrigins(Model &model) {
  auto forgetTransposition = [](ValueInfoRef &valueInfo) {
    if (!valueInfo || valueInfo->transposition.empty())
      return;
    auto copy = makeValueInfo(*valueInfo);
    copy->transposition.clear();
    valueInfo = std::move(copy);
  };
  model.settleNames();
  model.walk([&](Graph &graph) {
    forEachImpl(graph, [&](ValueImpl &value) {
      value.origin = value.name;
      if (!value.producer)
        forgetTransposition(asSource(value).asInput);
    });
    for (size_t index = 0; index < graph.outputs().size(); ++index) {
      impl(graph).slots[index].origin = graph.outputs()[index]->name();
      forgetTransposition(impl(graph).slots[index].valueInfo);
    }
  });
}

void setOrigin(Value &value, StringRef origin) { impl(value).origin = impl(value).graph->model.save(origin); }

void setOutputOrigin(Graph &graph, size_t index, StringRef origin) {
  impl(graph).slots[index].origin = impl(graph).model.save(origin);
}

ArrayRef<int64_t> transpositionOfInput(const Value &input) { return asSource(input).asInput->transposition; }

ArrayRef<int64_t> transpositionOfOutput(const Graph &graph, size_t index) {
  return impl(graph).slots[index].valueInfo->transposition;
}

void keep(Node &node) {
  pinAncestors(*impl(node).graph);
  pin(impl(node));
  for (Graph *body : node.bodies())
    body->walk([](Graph &graph) {
      forEachImpl(graph, [](ValueImpl &value) { value.kept = true; });
      for (Node &inner : graph.nodes())
        impl(inner).kept = true;
    });
}

void keep(Value &value) {
  impl(value).kept = true;
  pinAncestors(*impl(value).graph);
  if (value.producer())
    pin(impl(*value.producer()));
}

void keepNothingIn(Graph &graph) {
  forEachImpl(graph, [](ValueImpl &value) { value.kept = false; });
  for (const Node &node : graph.nodes())
    impl(node).kept = false;
}

std::shared_ptr<Tracing> &tracingOf(Model &model) { return impl(model).tracing; }
const Tracing *tracingOf(const Model &model) { return impl(model).tracing.get(); }
const Marks *marksOf(const Node &node) { return impl(node).marks; }
void setMarks(Node &node, Marks marks) {
  impl(node).marks = impl(node).graph->model.tracing->intern(std::move(marks));
}

void handOnName(const Node &old, Node &heir, ArrayRef<Node *> others) {
  const NodeImpl &giver = impl(old);
  if (giver.name.empty() && giver.otherFields.empty())
    return;
  for (const Node *other : others)
    if (other->name() == giver.name && impl(*other).otherFields == giver.otherFields.text())
      impl(*other).name = impl(*other).otherFields = {};
  impl(heir).name = giver.name;
  impl(heir).otherFields = giver.otherFields;
}

const std::shared_ptr<const ops::Rows> &pluginRowsOf(const Model &model) { return impl(model).pluginRows; }
void setPluginRows(Model &model, std::shared_ptr<const ops::Rows> rows) {
  impl(model).pluginRows = std::move(rows);
}
const void *&operatorCacheOf(const Node &node) { return impl(node).operatorCache; }

const Type *typeInValueInfo(const Value &value) { return impl(value).info ? &impl(value).info->type : nullptr; }
bool hasTrustedType(const Value &value) { return impl(value).info && impl(value).info->trusted; }

} // namespace onnxopt
