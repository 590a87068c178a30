// Doc strings and metadata lie among the fields that the IR keeps encoded, so only this layer can reach them.
#include "IR/AttributeData.h"
#include "IR/Encoding/Fields.h"
#include "IR/Encoding/Wire.h"
#include "IR/Impl.h"
#include "IR/Journal.h"
#include "IR/TensorData.h"
#include "onnxopt/IR/Editor.h"

namespace onnxopt {
namespace {

/// The numbers of doc_string and metadata_props in one kind of message; 0 for none.
struct Numbers {
  unsigned docString, metadata;
};
constexpr Numbers inModel{6, 14}, inGraph{10, 16}, inNode{6, 9}, inAttribute{13, 0}, inValueInfo{3, 4},
    inTensor{12, 16}, inFunction{8, 14};

/// Before this IR version only the model itself has metadata.
constexpr int64_t irVersionWithInnerMetadata = 10;

/// Removes the metadata of all that lies within a model, and on request the doc strings.
struct Eraser {
  std::string without(StringRef fields, Numbers numbers) const {
    return wire::readFields(fields, [&](const wire::Field &f) {
      return f.number == numbers.metadata || (erasesDocStrings && f.number == numbers.docString);
    });
  }

  void clean(SavedText &fields, Numbers numbers) {
    if (const std::string rest = without(fields, numbers); rest.size() != fields.size())
      journal.assign(fields, journal.model.save(rest));
  }

  void clean(ValueInfoRef &valueInfo) {
    if (!valueInfo || without(valueInfo->otherFields, inValueInfo) == valueInfo->otherFields)
      return;
    auto copy = makeValueInfo(*valueInfo);
    copy->otherFields = journal.model.save(without(valueInfo->otherFields, inValueInfo));
    journal.assign<ValueInfoRef>(valueInfo, std::move(copy));
  }

  /// Returns whether there was anything to remove.
  bool cleanCopy(Tensor &tensor) const {
    if (!tensor || without(tensor.data().form.otherFields, inTensor) == tensor.data().form.otherFields)
      return false;
    auto copy = std::make_shared<detail::TensorData>(tensor.data());
    copy->form.otherFields = without(copy->form.otherFields, inTensor);
    tensor = Tensor(std::move(copy));
    return true;
  }

  bool cleanCopy(SparseTensor &sparse) const {
    const bool cleansValues = cleanCopy(sparse.values), cleansIndices = cleanCopy(sparse.indices);
    return cleansValues || cleansIndices;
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
        changed |= cleanCopy(sparse);
      if (changed)
        journal.assign(attribute, Attribute(std::move(copy)));
    }
  }

  void clean(GraphImpl &graph) {
    clean(graph.otherFields, inGraph);
    for (Node &node : graph.nodes())
      clean(impl(node));
    for (OutputSlot &slot : graph.slots)
      clean(slot.valueInfo);
    for (auto &orphan : graph.orphans)
      clean(orphan.second);
    forEachImpl(graph, [&](ValueImpl &value) {
      clean(value.info);
      if (value.producer)
        return;
      SourceImpl &source = asSource(value);
      clean(source.asInput);
      if (Tensor tensor = source.tensor; cleanCopy(tensor))
        journal.assign(source.tensor, tensor);
      if (auto sparse = source.sparse ? std::make_shared<SparseTensor>(*source.sparse) : nullptr;
          sparse && cleanCopy(*sparse))
        journal.assign<std::shared_ptr<const SparseTensor>>(source.sparse, sparse);
    });
  }

  void cleanAll() {
    const auto cleanGraph = [&](Graph &graph) { clean(impl(graph)); };
    journal.model.walk(cleanGraph);
    for (Function *function : journal.model.Model::functions()) {
      clean(impl(*function).otherFields, inFunction);
      clean(*impl(*function).defaultsHolder);
      for (Graph *body : impl(*function).defaultsHolder->bodies())
        body->walk(cleanGraph);
    }
  }

  Journal &journal;
  bool erasesDocStrings;
};

using documentation::Notes;

Notes decode(StringRef fields, Numbers numbers) {
  Notes notes;
  wire::readFields(fields, [&](const wire::Field &f) {
    if (f.is(numbers.docString))
      notes.docString = f.bytes.str();
    if (!f.is(numbers.metadata))
      return true;
    auto &entry = notes.metadata.emplace_back();
    wire::readFields(f.bytes, [&](const wire::Field &part) {
      if (part.is(field::entry::Key) || part.is(field::entry::Value))
        (part.is(field::entry::Key) ? entry.first : entry.second) = part.bytes.str();
      return true;
    });
    return true;
  });
  return notes;
}

/// `fields`, with `notes` in the place of those that it holds.
SavedText encode(Journal &journal, StringRef fields, Numbers numbers, const Notes &notes) {
  wire::Encoder encoder;
  encoder.raw(Eraser{journal, true}.without(fields, numbers));
  encoder.text(numbers.docString, notes.docString);
  for (const auto &entry : notes.metadata)
    encoder.message(numbers.metadata, [&] {
      encoder.bytes(field::entry::Key, entry.first);
      encoder.bytes(field::entry::Value, entry.second);
    });
  return journal.model.save(encoder.str());
}

ValueInfoRef &valueInfoOfPort(const Value &port) {
  ONNXOPT_REQUIRE(port.graph().isMain() && (port.isInput() || port.isOutput()),
                  quote(port.name()) + " is no input or output, so it has no documentation");
  if (port.isInput())
    return asSource(port).asInput;
  const ArrayRef<Value *> outputs = port.graph().outputs();
  return impl(port.graph()).slots[llvm::find(outputs, &port) - outputs.begin()].valueInfo;
}

/// Of a subject that is no value.
std::pair<SavedText &, Numbers> fieldsOf(documentation::Subject subject) {
  if (const auto *model = std::get_if<const Model *>(&subject))
    return {impl(**model).otherFields, inModel};
  if (const auto *graph = std::get_if<const Graph *>(&subject))
    return {impl(**graph).otherFields, inGraph};
  return {impl(*std::get<const Node *>(subject)).otherFields, inNode};
}

} // namespace

Notes documentation::notesOf(Subject subject) {
  try {
    if (const auto *port = std::get_if<const Value *>(&subject))
      return decode(valueInfoOfPort(**port)->otherFields, inValueInfo);
    const auto [fields, numbers] = fieldsOf(subject);
    return decode(fields, numbers);
  } catch (const wire::BadEncoding &) {
    // The reader passes entries of metadata on without looking into them.
    return {};
  }
}

void Editor::setDocumentation(documentation::Subject subject, const Notes &notes) {
  if (notes == documentation::notesOf(subject))
    return;
  if (!notes.metadata.empty() && !std::holds_alternative<const Model *>(subject))
    setIrVersion(std::max(journal.model.irVersion, irVersionWithInnerMetadata));
  if (const auto *port = std::get_if<const Value *>(&subject)) {
    auto valueInfo = makeValueInfo(*valueInfoOfPort(**port));
    valueInfo->otherFields = encode(journal, valueInfo->otherFields, inValueInfo, notes);
    journal.assign<ValueInfoRef>(valueInfoOfPort(**port), std::move(valueInfo));
    return;
  }
  const auto [fields, numbers] = fieldsOf(subject);
  journal.assign(fields, encode(journal, fields, numbers, notes));
}

void Editor::eraseDocumentation() {
  Eraser eraser{journal, true};
  eraser.clean(journal.model.otherFields, inModel);
  eraser.cleanAll();
}

void Editor::setIrVersion(int64_t version) {
  if (version == journal.model.irVersion)
    return;
  if (version < irVersionWithInnerMetadata && version < journal.model.irVersion)
    Eraser{journal, false}.cleanAll();
  journal.assign(journal.model.irVersion, version);
}

std::string Model::producer() const {
  constexpr unsigned producerName = 2, producerVersion = 3;
  std::string name, version;
  wire::readFields(impl(*this).otherFields, [&](const wire::Field &f) {
    if (f.is(producerName))
      name = f.bytes.str();
    else if (f.is(producerVersion))
      version = f.bytes.str();
    return true;
  });
  return StringRef(name + " " + version).trim().str();
}

} // namespace onnxopt
