// Doc strings and metadata lie among the fields that the IR keeps encoded, so only this layer can remove them.
#include "IO/Wire.h"
#include "IR/AttributeData.h"
#include "IR/Journal.h"
#include "IR/TensorData.h"
#include "onnxopt/IR/Editor.h"

namespace onnxopt {
namespace {

/// The numbers of doc_string and metadata_props in one kind of message.
struct Numbers {
  unsigned docString, metadata;
};
constexpr Numbers inModel{6, 14}, inGraph{10, 16}, inNode{6, 9}, inAttribute{13, 13}, inValueInfo{3, 4},
    inTensor{12, 16}, inFunction{8, 14};

std::string without(StringRef fields, Numbers numbers) {
  return wire::readFields(
      fields, [&](const wire::Field &f) { return f.number == numbers.docString || f.number == numbers.metadata; });
}

struct Eraser {
  void clean(StringRef &fields, Numbers numbers) {
    if (const std::string rest = without(fields, numbers); rest.size() != fields.size())
      journal.assign(fields, journal.model.save(rest));
  }

  void clean(StatementRef &statement) {
    if (!statement || without(statement->otherFields, inValueInfo) == statement->otherFields)
      return;
    auto copy = std::make_shared<Statement>(*statement);
    copy->otherFields = journal.model.save(without(statement->otherFields, inValueInfo));
    journal.assign<StatementRef>(statement, std::move(copy));
  }

  /// Returns whether there was anything to remove.
  static bool cleanCopy(Tensor &tensor) {
    if (!tensor || without(tensor.data().form.otherFields, inTensor) == tensor.data().form.otherFields)
      return false;
    auto copy = std::make_shared<detail::TensorData>(tensor.data());
    copy->form.otherFields = without(copy->form.otherFields, inTensor);
    tensor = Tensor(std::move(copy));
    return true;
  }

  void clean(NodeImpl &node) {
    clean(node.otherFields, inNode);
    for (Attribute &attribute : node.attributes) {
      auto copy = std::make_shared<detail::AttributeData>(attribute.data());
      copy->otherFields = without(copy->otherFields, inAttribute);
      bool changed = copy->otherFields != attribute.data().otherFields;
      for (Tensor &tensor : copy->tensors)
        changed |= cleanCopy(tensor);
      for (SparseTensor &sparse : copy->sparseTensors)
        changed |= cleanCopy(sparse.values);
      if (changed)
        journal.assign(attribute, Attribute(std::move(copy)));
    }
  }

  void clean(GraphImpl &graph) {
    clean(graph.otherFields, inGraph);
    for (Node &node : graph.nodes())
      clean(impl(node));
    for (OutputSlot &slot : graph.slots)
      clean(slot.statement);
    for (auto &orphan : graph.orphans)
      clean(orphan.second);
    forEachValue(graph, [&](ValueImpl &value) {
      clean(value.info);
      clean(value.asInput);
      if (Tensor tensor = value.tensor; cleanCopy(tensor))
        journal.assign(value.tensor, tensor);
      if (auto sparse = value.sparse ? std::make_shared<SparseTensor>(*value.sparse) : nullptr;
          sparse && cleanCopy(sparse->values))
        journal.assign<std::shared_ptr<const SparseTensor>>(value.sparse, sparse);
    });
  }

  Journal &journal;
};

} // namespace

void Editor::eraseDocumentation() {
  Eraser eraser{journal};
  eraser.clean(journal.model.otherFields, inModel);
  for (Function *function : model().functions()) {
    eraser.clean(impl(*function).otherFields, inFunction);
    eraser.clean(*impl(*function).defaultsHolder);
  }
  model().walk([&](Graph &graph) { eraser.clean(impl(graph)); });
}

} // namespace onnxopt
