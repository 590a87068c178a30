#include "IR/AttributeData.h"
#include "IR/Encoding/Binary.h"
#include "IR/Encoding/Fields.h"
#include "IR/Encoding/ShapeOperands.h"
#include "IR/Encoding/TypeProto.h"
#include "IR/Impl.h"
#include "IR/TensorData.h"

#include <llvm/ADT/STLExtras.h>

namespace onnxopt {
namespace {

/// Leftovers that a loader might prefer to the external data that is written now.
std::string withoutData(StringRef tensorFields) {
  using namespace field::tensor;
  constexpr unsigned numbers[] = {FloatData,   Int32Data,  StringData, Int64Data,
                                  RawData,     DoubleData, UInt64Data, field::tensor::ExternalData,
                                  DataLocation};
  return wire::readFields(tensorFields,
                          [&](const wire::Field &f) { return llvm::is_contained(numbers, f.number); });
}

class Writer {
public:
  explicit Writer(DataPlacer *placer = nullptr) : placer(placer) {}

  void writeModel(const ModelImpl &model) {
    // Tools tell a model by its first field.
    if (model.irVersion != 0)
      out.integer(field::model::IrVersion, model.irVersion);
    out.raw(model.otherFields);
    out.message(field::model::Graph, [&] { writeGraph(*model.main); });
    writeOpsets(field::model::OpsetImport, model.opsets.entries());
    for (const Function *function : model.Model::functions())
      out.message(field::model::Functions, [&] { writeFunction(impl(*function)); });
  }

  void writeOpsets(unsigned number, ArrayRef<OpsetEntry> opsets) {
    for (const OpsetEntry &entry : opsets)
      out.message(number, [&] {
        if (!entry.encoded.empty())
          return out.raw(entry.encoded);
        out.bytes(field::opset::Domain, entry.domain);
        out.integer(field::opset::Version, entry.version);
      });
  }

  void writeNode(const NodeImpl &node, bool numbered = false) {
    out.raw(node.otherFields);
    auto writeNames = [&](unsigned number, ArrayRef<Value *> values, const char *prefix) {
      for (auto [index, value] : llvm::enumerate(values))
        if (value && numbered)
          out.bytes(number, prefix + std::to_string(index));
        else
          out.bytes(number, value ? value->name() : "");
    };
    writeNames(field::node::Input, node.operands, "i");
    writeNames(field::node::Output, node.results, "o");
    out.text(field::node::Name, node.name);
    out.text(field::node::OpType, node.opType);
    for (const Attribute &attribute : node.attributes)
      out.message(field::node::Attribute,
                  [&] { writeAttribute(attribute.data(), node.opType == "Constant" ? node.result() : nullptr); });
    out.text(field::node::Domain, numbered ? canonicalDomain(node.domain) : node.domain);
    out.text(field::node::Overload, node.overload);
  }

  void writeInfo(unsigned number, StringRef name, const ValueInfo &valueInfo) {
    out.message(number, [&] {
      out.bytes(field::info::Name, name);
      if (valueInfo.typeChanged && valueInfo.type.isKnown())
        out.bytes(field::info::Type, typeOf(valueInfo));
      else if (!valueInfo.typeChanged && valueInfo.hadType)
        out.bytes(field::info::Type, valueInfo.encodedType);
      out.raw(valueInfo.otherFields);
    });
  }

  /// `holder` is the value that the tensor is, if any.
  void writeTensor(const Tensor &tensor, StringRef name, const Value *holder = nullptr) {
    using namespace field::tensor;
    const detail::TensorData::Form &form = tensor.data().form;
    const bool isExternal = placer && placer->wants(tensor) && tensor.elementType() != ElementType::String &&
                            (tensor.isReadable() || form.field == RawData) &&
                            !(holder && isReadByShapeInference(*holder, tensor));
    const bool hasBytes = tensor.elementType() != ElementType::String && form.field != 0;
    out.raw(isExternal ? withoutData(form.otherFields) : form.otherFields);
    // These two come back as other fields, so they stand with those, and writing again gives the same bytes.
    if (form.wasExternal && !isExternal)
      out.integer(DataLocation, 0); // As `onnx.load` leaves it.
    if (form.field == RawData && hasBytes && tensor.byteSize() == 0)
      out.bytes(RawData, "");
    for (int64_t dim : tensor.dims())
      out.integer(Dims, dim);
    out.integer(DataType, static_cast<int64_t>(tensor.elementType()));
    out.text(Name, name);
    for (const std::string &value : tensor.strings())
      out.bytes(StringData, value);
    if (isExternal)
      writeExternal(tensor);
    else if (hasBytes && tensor.byteSize() != 0)
      out.contents(form.field, form.varints ? form.varints : tensor);
  }

  wire::Encoder out;

private:
  /// Encoded. Neighbours often have the same.
  StringRef typeOf(const ValueInfo &valueInfo) {
    if (!valueInfo.encodedType.empty() || !valueInfo.type.saysSameAs(lastStated)) {
      lastType = encodeType(valueInfo.type, valueInfo.encodedType);
      lastStated = valueInfo.encodedType.empty() ? valueInfo.type : Type();
    }
    return lastType;
  }

  void writeEntry(unsigned number, StringRef key, StringRef value) {
    out.message(number, [&] {
      out.bytes(field::entry::Key, key);
      out.bytes(field::entry::Value, value);
    });
  }

  void writeExternal(const Tensor &tensor) {
    const DataPlace place = placer->place(tensor);
    writeEntry(field::tensor::ExternalData, "location", place.location);
    writeEntry(field::tensor::ExternalData, "offset", std::to_string(place.offset));
    writeEntry(field::tensor::ExternalData, "length", std::to_string(tensor.byteSize()));
    out.integer(field::tensor::DataLocation, 1);
  }

  void writeSparse(const SparseTensor &sparse, StringRef name) {
    // ONNX's own loader does not look for the external data of sparse tensors.
    DataPlacer *const outer = std::exchange(placer, nullptr);
    out.raw(sparse.otherFields);
    out.message(field::sparse::Values, [&] { writeTensor(sparse.values, name); });
    if (sparse.indices)
      out.message(field::sparse::Indices, [&] { writeTensor(sparse.indices, sparse.indices.data().form.name); });
    for (int64_t dim : sparse.dims)
      out.integer(field::sparse::Dims, dim);
    placer = outer;
  }

  void writeAttribute(const detail::AttributeData &data, const Value *holder = nullptr) {
    out.raw(data.otherFields);
    out.text(field::attribute::Name, data.name);
    if (const unsigned number = field::ofAttributeKind[static_cast<int>(data.kind)]; data.statesValue) {
      for (int64_t value : data.ints)
        out.integer(number, value);
      for (float value : data.floats)
        out.float32(number, value);
      for (const std::string &value : llvm::concat<const std::string>(data.strings, data.encodedTypes))
        out.bytes(number, value);
      for (const Tensor &value : data.tensors)
        out.message(number, [&] { writeTensor(value, value.data().form.name, holder); });
      for (const SparseTensor &value : data.sparseTensors)
        out.message(number, [&] { writeSparse(value, value.values.data().form.name); });
      for (const Graph *value : data.graphs)
        out.message(number, [&] { writeGraph(impl(*value)); });
    }
    if (data.statesKind)
      out.integer(field::attribute::Type, static_cast<int>(data.kind));
    out.text(field::attribute::Reference, data.reference);
  }

  void writeNodes(unsigned number, const GraphImpl &graph) {
    for (const Node &node : graph.nodes())
      out.message(number, [&] { writeNode(impl(node)); });
  }

  void writeValueInfos(unsigned number, const GraphImpl &graph) {
    for (const auto &[name, valueInfo] : valueInfos(graph))
      writeInfo(number, name, *valueInfo);
  }

  void writeGraph(const GraphImpl &graph) {
    using namespace field::graph;
    out.raw(graph.otherFields);
    writeNodes(field::graph::Node, graph);
    out.text(Name, graph.name);
    // ONNX's own loader does not look for the external data of initializers within functions.
    DataPlacer *const outer = std::exchange(placer, graph.Graph::function() ? nullptr : placer);
    for (const Value *value : graph.Graph::initializers())
      if (const auto &sparse = asSource(*value).sparse)
        out.message(SparseInitializer, [&] { writeSparse(*sparse, value->name()); });
      else
        out.message(Initializer, [&] { writeTensor(value->initializer(), value->name(), value); });
    placer = outer;
    for (const Value *input : graph.inputs)
      writeInfo(Input, input->name(), *asSource(*input).asInput);
    for (auto [output, slot] : llvm::zip(graph.outputs(), graph.slots))
      writeInfo(Output, output->name(), *slot.valueInfo);
    writeValueInfos(ValueInfos, graph);
    for (const onnxopt::Annotation &annotation : graph.annotations)
      out.message(field::graph::Annotation, [&] {
        out.raw(annotation.otherFields);
        Value *const *value = &graph.annotated.operands[annotation.firstOperand];
        out.bytes(field::annotation::TensorName, (*value)->name());
        for (StringRef key : annotation.keys)
          writeEntry(field::annotation::Parameters, key, (*++value)->name());
      });
  }

  void writeFunction(const FunctionImpl &function) {
    using namespace field::function;
    out.raw(function.otherFields);
    out.text(Name, function.name);
    for (const Value *input : function.body->inputs)
      out.bytes(Input, input->name());
    for (const Value *output : function.body->outputs())
      out.bytes(Output, output->name());
    for (StringRef parameter : function.parameters)
      out.bytes(field::function::Attribute, parameter);
    writeNodes(field::function::Node, *function.body);
    writeOpsets(OpsetImport, function.opsets.entries());
    out.text(Domain, function.domain);
    // ONNX's own loader does not look for the external data of defaults.
    DataPlacer *const outer = std::exchange(placer, nullptr);
    for (const onnxopt::Attribute &attribute : function.defaultsHolder->attributes)
      out.message(AttributeProto, [&] { writeAttribute(attribute.data()); });
    placer = outer;
    writeValueInfos(ValueInfos, *function.body);
    out.text(Overload, function.overload);
  }

  DataPlacer *placer;
  Type lastStated;
  std::string lastType;
};

} // namespace

wire::Encoder encodeModel(const Model &model, DataPlacer *placer) {
  model.settleNames();
  Writer writer(placer);
  writer.writeModel(impl(model));
  return std::move(writer.out);
}

std::string encodeTensor(const Tensor &tensor, StringRef name) {
  Writer writer;
  writer.writeTensor(tensor, name);
  return writer.out.str();
}

std::string encodeLoneNode(const Node &node) {
  Writer writer;
  writer.writeNode(impl(node), true);
  return writer.out.str();
}

std::string encodeLoneNodeModel(const Node &node, ArrayRef<Type> operandTypes, int64_t opset, int64_t irVersion) {
  Writer writer;
  writer.out.integer(field::model::IrVersion, irVersion);
  writer.out.message(field::model::Graph, [&] {
    writer.out.message(field::graph::Node, [&] { writer.writeNode(impl(node), true); });
    writer.out.text(field::graph::Name, "node");
    ValueInfo valueInfo;
    valueInfo.typeChanged = true;
    for (auto [index, result] : llvm::enumerate(node.results()))
      if (result)
        writer.writeInfo(field::graph::Output, "o" + std::to_string(index), valueInfo);
    for (auto [index, type] : llvm::enumerate(operandTypes))
      if (type.isKnown()) {
        valueInfo.type = type;
        writer.writeInfo(field::graph::Input, "i" + std::to_string(index), valueInfo);
      }
  });
  writer.writeOpsets(field::model::OpsetImport, OpsetEntry{node.domain(), opset, {}});
  return writer.out.str();
}

} // namespace onnxopt
