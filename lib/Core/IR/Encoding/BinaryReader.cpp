#include "IR/AttributeData.h"
#include "IR/Encoding/Binary.h"
#include "IR/Encoding/Fields.h"
#include "IR/Encoding/Linker.h"
#include "IR/Encoding/TensorReader.h"
#include "IR/Encoding/TypeProto.h"
#include "IR/Impl.h"
#include "Support/Interruption.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>
#include <onnx/onnx_pb.h>

#include <bit>
#include <cstring>

namespace onnxopt {

using wire::BadModel;
using wire::Field;
using wire::readFields;

namespace {

void collectNames(const onnx::GraphProto &graph, llvm::StringMap<bool> &names) {
  for (const onnx::ValueInfoProto &output : graph.output())
    names[output.name()];
  for (const onnx::NodeProto &node : graph.node()) {
    for (const std::string &input : node.input())
      names[input];
    for (const onnx::AttributeProto &attribute : node.attribute())
      collectNames(attribute.g(), names);
  }
}

class Reader {
public:
  Reader(const std::shared_ptr<Buffer> &source, StringRef path, bool withoutExternalData)
      : source(*source), tensors(source, path) {
    tensors.skipsExternalData = withoutExternalData;
  }

  std::unique_ptr<Model> read(StringRef message) {
    SmallVector<StringRef> training;
    model->otherFields = save(readFields(message, [&](const Field &f) {
      if (f.is(field::model::TrainingInfo))
        training.push_back(f.bytes);
      if (f.is(field::model::IrVersion, wire::Varint) && f.value != 0)
        model->irVersion = static_cast<int64_t>(f.value);
      else if (f.is(field::model::OpsetImport))
        model->opsets.add(readOpset(f.bytes));
      else if (f.is(field::model::Functions))
        readFunction(f.bytes);
      else if (f.is(field::model::Graph) && model->main)
        throw BadModel("the file holds two graphs; are two models joined in it?");
      else if (f.is(field::model::Graph))
        model->main = readGraph(f.bytes, nullptr);
      else
        return false;
      return true;
    }));
    if (!model->main)
      throw BadModel("not an ONNX model, or a truncated one: it has no graph");
    if (model->opsets.entries().empty() && model->irVersion >= 3)
      throw BadModel("the model imports no opset; the file may be truncated");
    linkGraph(*model->main, names);
    checkCalls(*model);
    for (StringRef info : training)
      keepTrainedValues(info);
    model->files.data = std::move(tensors.dataPaths);
    model->files.lacksData = tensors.skippedBytes != 0;
    model->files.bytes = tensors.skippedBytes;
    return std::move(model);
  }

private:
  SavedText save(StringRef text) { return model->save(text); }

  /// For strings that repeat, such as operator types.
  SavedText intern(StringRef text) {
    if (text.empty())
      return {};
    if (const auto found = interned.find(text); found != interned.end())
      return found->second;
    const SavedText saved = save(text);
    return interned[saved] = saved;
  }

  /// The last occurrence counts. An empty one is declined, so that it is written back among the other fields.
  template <typename Text> bool takeText(const Field &f, unsigned number, Text &text, bool repeats = false) {
    if (!f.is(number))
      return false;
    text = repeats ? intern(f.bytes) : save(f.bytes);
    return !text.empty();
  }

  OpsetEntry readOpset(StringRef message) {
    OpsetEntry entry;
    entry.encoded = save(message);
    readFields(entry.encoded, [&](const Field &f) {
      if (f.is(field::opset::Domain))
        entry.domain = canonicalDomain(f.bytes);
      if (f.is(field::opset::Version, wire::Varint))
        entry.version = static_cast<int64_t>(f.value);
      return true;
    });
    return entry;
  }

  std::pair<StringRef, ValueInfoRef> readInfo(StringRef message, unsigned position = UINT32_MAX) {
    StringRef name;
    auto valueInfo = makeValueInfo();
    valueInfo->position = position;
    valueInfo->otherFields = save(readFields(message, [&](const Field &f) {
      if (f.is(field::info::Name))
        name = save(f.bytes);
      // Protobuf merges a message that occurs twice, which is the same as joining its parts.
      if (f.is(field::info::Type)) {
        valueInfo->encodedType =
            valueInfo->hadType ? intern((valueInfo->encodedType + f.bytes).str()) : intern(f.bytes);
        valueInfo->hadType = true;
      }
      return f.is(field::info::Name) || f.is(field::info::Type);
    }));
    auto [known, isNew] = types.try_emplace(valueInfo->encodedType);
    if (isNew) {
      auto type = decodeType(valueInfo->encodedType);
      if (!type)
        throw BadModel("the type of " + quote(name) + " is damaged");
      known->second = *type;
    }
    valueInfo->type = known->second;
    return {name, std::move(valueInfo)};
  }

  void readAttributeValue(const Field &f, detail::AttributeData &data, NodeImpl &owner) {
    using namespace field::attribute;
    // Of a number or a string that occurs twice the last counts. Two messages would have to be merged.
    if (f.number == I || f.number == F || f.number == S) {
      data.ints.clear();
      data.floats.clear();
      data.strings.clear();
    }
    if (data.statesValue && (f.is(T) || f.is(G) || f.is(Tp) || f.is(field::attribute::SparseTensor)))
      throw BadModel("an attribute holds its tensor, graph or type twice");
    if (f.is(I))
      throw wire::BadEncoding(f.encoded.data(), false);
    if (f.takeIntegers(I, data.ints) || f.takeIntegers(Ints, data.ints))
      return;
    if (f.kind == wire::Fixed32 && (f.number == F || f.number == Floats)) {
      data.floats.push_back(std::bit_cast<float>(static_cast<uint32_t>(f.value)));
    } else if (f.is(Floats) && f.bytes.size() % 4 == 0) {
      for (size_t at = 0; at < f.bytes.size(); at += 4)
        std::memcpy(&data.floats.emplace_back(), f.bytes.data() + at, 4);
    } else if (f.is(S) || f.is(Strings)) {
      data.strings.push_back(f.bytes.str());
    } else if (f.is(T) || f.is(Tensors)) {
      data.tensors.push_back(tensors.read(f.bytes));
    } else if (f.is(G) || f.is(Graphs)) {
      data.graphs.push_back(readGraph(f.bytes, &owner).release());
    } else if (f.is(field::attribute::SparseTensor) || f.is(SparseTensors)) {
      data.sparseTensors.push_back(tensors.readSparse(f.bytes));
    } else if (f.is(Tp) || f.is(TypeProtos)) {
      data.encodedTypes.push_back(f.bytes.str());
    } else {
      throw wire::BadEncoding(f.encoded.data(), false);
    }
  }

  /// Most attributes are like many others in the model, so equal ones share their data.
  void readAttribute(StringRef message, NodeImpl &owner) {
    constexpr size_t maxSharedBytes = 128;
    if (message.size() > maxSharedBytes)
      return decodeAttribute(message, owner);
    if (const auto found = sharedAttributes.find(message); found != sharedAttributes.end())
      return owner.attributes.push_back(found->second);
    decodeAttribute(message, owner);
    const Attribute &attribute = owner.attributes.back();
    if (attribute.graphs().empty() && llvm::all_of(attribute.tensors(), std::mem_fn(&Tensor::isReadable)))
      sharedAttributes.try_emplace(message, attribute);
  }

  void decodeAttribute(StringRef message, NodeImpl &owner) {
    using Kind = Attribute::Kind;
    // The node owns the graphs from the start, so that a failure leaks none.
    auto data = std::make_shared<detail::AttributeData>();
    owner.attributes.emplace_back(data);
    uint64_t stated = 0, implied = 0;
    readFields(message, [&](const Field &f) {
      if (const auto *kind = llvm::find(field::ofAttributeKind, f.number); kind != std::end(field::ofAttributeKind))
        implied = kind - field::ofAttributeKind;
      stated = f.is(field::attribute::Type, wire::Varint) ? f.value : stated;
      return true;
    });
    data->statesKind = stated != 0 && stated < std::size(field::ofAttributeKind);
    if (stated == 0)
      data->kind = static_cast<Kind>(implied);
    else
      data->kind = static_cast<Kind>(data->statesKind ? stated : 0);
    data->statesValue = false;
    data->otherFields = readFields(message, [&](const Field &f) {
      if (f.number == field::ofAttributeKind[static_cast<int>(data->kind)]) {
        readAttributeValue(f, *data, owner);
        data->statesValue = true;
        return true;
      }
      if (f.is(field::attribute::Name) || f.is(field::attribute::Reference)) {
        (f.is(field::attribute::Name) ? data->name : data->reference) = f.bytes.str();
        return !f.bytes.empty();
      }
      return data->statesKind && f.is(field::attribute::Type, wire::Varint);
    });
    if (data->statesValue || !data->reference.empty())
      return;
    data->ints.resize(data->kind == Kind::Int ? 1 : 0);
    data->floats.resize(data->kind == Kind::Float ? 1 : 0);
    data->strings.resize(data->kind == Kind::String ? 1 : 0);
  }

  void readNode(StringRef message, GraphImpl &graph, GraphNames &references) {
    allowInterruption();
    NodeImpl &node = *model->nodePool.make();
    graph.link(node, nullptr);
    node.otherFields = intern(readFields(message, [&](const Field &f) {
      if (f.is(field::node::DeviceConfigurations))
        references.pinned.push_back(&node);
      if (f.is(field::node::Input)) {
        node.addOperand(nullptr);
        references.operands.append(f.encoded);
      } else if (f.is(field::node::Output)) {
        if (ValueImpl *result = node.addResult(f.bytes.empty())) {
          result->origin = result->name = save(f.bytes);
          references.results.push_back(result);
        }
      } else if (f.is(field::node::Attribute)) {
        readAttribute(f.bytes, node);
      } else {
        return takeText(f, field::node::Name, node.name) || takeText(f, field::node::OpType, node.opType, true) ||
               takeText(f, field::node::Domain, node.domain, true) ||
               takeText(f, field::node::Overload, node.overload, true);
      }
      return true;
    }));
    constexpr size_t releaseInterval = 8 << 20;
    if ((nodeBytesSinceRelease += message.size()) > releaseInterval) {
      source.release(source.bytes());
      nodeBytesSinceRelease = 0;
    }
  }

  GraphNames::Annotated readAnnotation(const Field &whole) {
    GraphNames::Annotated entry{{}, {""}, whole.encoded};
    entry.annotation.otherFields = save(readFields(whole.bytes, [&](const Field &f) {
      if (f.is(field::annotation::TensorName))
        entry.names[0] = f.bytes;
      if (f.is(field::annotation::Parameters)) {
        auto [key, name] = readEntry(f.bytes);
        entry.annotation.keys.push_back(intern(key));
        entry.names.push_back(name);
      }
      return f.is(field::annotation::TensorName) || f.is(field::annotation::Parameters);
    }));
    return entry;
  }

  SourceImpl &addInitializer(GraphImpl &graph, const Tensor &named) {
    SourceImpl &value = graph.addValue(save(named.data().form.name));
    value.origin = value.name;
    graph.listInitializer(value);
    return value;
  }

  GraphNames &startNames(const Graph &graph) { return *(names[&graph] = std::make_unique<GraphNames>()); }

  std::unique_ptr<GraphImpl> readGraph(StringRef message, NodeImpl *parent) {
    using namespace field::graph;
    if (++depth > maxNesting)
      throw BadModel("graphs nest more than " + Twine(maxNesting) + " deep");
    auto graph = std::make_unique<GraphImpl>(*model);
    graph->parent = parent;
    GraphNames &references = startNames(*graph);
    graph->otherFields = save(readFields(message, [&](const Field &f) {
      if (f.is(field::graph::Node)) {
        readNode(f.bytes, *graph, references);
      } else if (f.is(Initializer)) {
        const Tensor tensor = tensors.read(f.bytes);
        addInitializer(*graph, tensor).tensor = tensor;
      } else if (f.is(SparseInitializer)) {
        auto sparse = std::make_shared<SparseTensor>(tensors.readSparse(f.bytes));
        addInitializer(*graph, sparse->values).sparse = sparse;
      } else if (f.is(Input) || f.is(Output)) {
        (f.is(Input) ? references.inputs : references.outputs).push_back(readInfo(f.bytes));
      } else if (f.is(ValueInfos)) {
        references.infos.push_back(readInfo(f.bytes, references.infos.size()));
      } else if (f.is(field::graph::Annotation)) {
        references.annotations.push_back(readAnnotation(f));
      } else {
        return takeText(f, Name, graph->name);
      }
      return true;
    }));
    --depth;
    return graph;
  }

  void readFunction(StringRef message) {
    using namespace field::function;
    auto function = std::make_unique<FunctionImpl>();
    function->body = std::make_unique<GraphImpl>(*model);
    function->body->owner = function.get();
    function->defaultsHolder = std::make_unique<NodeImpl>();
    function->defaultsHolder->graph = function->body.get();
    GraphNames &references = startNames(*function->body);
    function->otherFields = save(readFields(message, [&](const Field &f) {
      if (f.is(field::function::Node))
        readNode(f.bytes, *function->body, references);

      else if (f.is(Input) || f.is(Output))
        (f.is(Input) ? references.inputs : references.outputs).emplace_back(save(f.bytes), untyped);
      else if (f.is(field::function::Attribute))
        function->parameters.push_back(save(f.bytes));
      else if (f.is(AttributeProto))
        readAttribute(f.bytes, *function->defaultsHolder);
      else if (f.is(OpsetImport))
        function->opsets.add(readOpset(f.bytes));
      else if (f.is(ValueInfos))
        references.infos.push_back(readInfo(f.bytes, references.infos.size()));
      else
        return takeText(f, Name, function->name) || takeText(f, Domain, function->domain) ||
               takeText(f, Overload, function->overload);
      return true;
    }));
    function->body->name = function->name;
    linkGraph(*function->body, names);
    for (Graph *graph : function->defaultsHolder->bodies())
      linkGraph(impl(*graph), names);
    const StringRef name = function->name;
    if (!model->addFunction(std::move(function)))
      throw BadModel("function " + quote(name) + " is defined twice");
  }

  /// Training graphs pass through encoded, so the values that they mention must stay as they are.
  void keepTrainedValues(StringRef message) {
    onnx::TrainingInfoProto info;
    if (!info.ParseFromString(std::string(message)))
      throw BadModel("the training info is damaged");
    llvm::StringMap<bool> mentioned;
    for (const onnx::GraphProto *graph : {&info.initialization(), &info.algorithm()}) {
      collectNames(*graph, mentioned);
      for (const onnx::TensorProto &tensor : graph->initializer())
        if (tensor.data_location() == onnx::TensorProto::EXTERNAL)
          throw BadModel("external data in a training graph is not supported");
    }
    for (const auto *bindings : {&info.initialization_binding(), &info.update_binding()})
      for (const onnx::StringStringEntryProto &binding : *bindings)
        mentioned[binding.key()] = mentioned[binding.value()];
    model->training = true;
    forEachImpl(*model->main, [&](ValueImpl &value) {
      if (mentioned.contains(value.name))
        keep(value);
    });
  }

  const Buffer &source;
  std::unique_ptr<ModelImpl> model = std::make_unique<ModelImpl>();
  TensorReader tensors;
  NameTable names;
  llvm::DenseMap<StringRef, SavedText> interned;
  llvm::StringMap<Attribute> sharedAttributes; ///< By their encoding.
  size_t nodeBytesSinceRelease = 0;
  llvm::DenseMap<StringRef, Type> types;
  ValueInfoRef untyped = makeValueInfo();
  unsigned depth = 0;
};

} // namespace

Expected<std::unique_ptr<Model>> readBinary(const std::shared_ptr<Buffer> &source, StringRef path,
                                            bool withoutExternalData) {
  const StringRef bytes = source->bytes();
  try {
    auto model = Reader(source, path, withoutExternalData).read(bytes);
    source->release(bytes);
    return model;
  } catch (const BadModel &bad) {
    return fail(bad.what(), bad.note);
  } catch (const wire::BadEncoding &bad) {
    const std::string where = std::to_string(std::clamp(bad.position, bytes.begin(), bytes.end()) - bytes.begin());
    if (!bytes.starts_with("\x08"))
      return fail("not an ONNX model: byte " + where + " starts no valid protobuf field",
                  "the format follows the extension: .onnx, .onnxtxt, .textproto or .json");
    if (bad.truncated)
      return fail("the file is truncated or damaged: the field at byte " + where + " runs past its end");
    return fail("the file is damaged at byte " + where);
  }
}

} // namespace onnxopt
