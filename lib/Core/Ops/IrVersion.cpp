#include "onnxopt/Ops/IrVersion.h"

#include "IO/DataLayout.h"

#include <onnx/onnx_pb.h>

namespace onnxopt::ops {
namespace {

using google::protobuf::FieldDescriptor, google::protobuf::Message;

struct NewField {
  StringRef name;
  int64_t irVersion;
  StringRef description;
};

/// The fields that came after IR version 3.
constexpr NewField newFields[] = {
    {"onnx.GraphProto.quantization_annotation", 5, "a quantization annotation"},
    {"onnx.GraphProto.sparse_initializer", 6, "a sparse initializer"},
    {"onnx.AttributeProto.sparse_tensor", 6, "a sparse attribute"},
    {"onnx.AttributeProto.sparse_tensors", 6, "a sparse attribute"},
    {"onnx.TypeProto.sequence_type", 6, "a sequence"},
    {"onnx.ModelProto.training_info", 7, "a training graph"},
    {"onnx.ModelProto.functions", 8, "a local function"},
    {"onnx.TypeProto.optional_type", 8, "an optional"},
    {"onnx.TypeProto.sparse_tensor_type", 8, "a sparse tensor type"},
    {"onnx.AttributeProto.tp", 8, "a type as an attribute"},
    {"onnx.AttributeProto.type_protos", 8, "a type as an attribute"},
    {"onnx.FunctionProto.attribute_proto", 9, "a function's default attribute"},
    {"onnx.FunctionProto.overload", 10, "an overloaded function"},
    {"onnx.FunctionProto.value_info", 10, "a type stated inside a function"},
    {"onnx.ModelProto.configuration", 11, "a device configuration"},
    {"onnx.NodeProto.device_configurations", 11, "a device configuration"},
};

class Finder {
public:
  void visit(const Message &message) {
    const auto &reflection = *message.GetReflection();
    std::vector<const FieldDescriptor *> fields;
    reflection.ListFields(message, &fields);
    for (const FieldDescriptor *field : fields) {
      const bool isBlank = field->type() == FieldDescriptor::TYPE_STRING && !field->is_repeated() &&
                           reflection.GetString(message, field).empty();
      for (const NewField &known : newFields)
        if (known.name == StringRef(field->full_name()) && !isBlank)
          note(known.irVersion, known.description);
      if (field->type() == FieldDescriptor::TYPE_INT32 &&
          (field->name() == "elem_type" || field->name() == "data_type"))
        noteType(static_cast<ElementType>(reflection.GetInt32(message, field)));
      if (field->type() != FieldDescriptor::TYPE_MESSAGE)
        continue;
      if (!field->is_repeated())
        visit(reflection.GetMessage(message, field));
      else
        for (int index = 0; index < reflection.FieldSize(message, field); ++index)
          visit(reflection.GetRepeatedMessage(message, field, index));
    }
  }

  void note(int64_t irVersion, const Twine &description) {
    if (irVersion > newest.irVersion)
      newest = {irVersion, description.str()};
  }

  IrFeature newest;

private:
  void noteType(ElementType type) { note(types::irVersionOf(type), "the type " + nameOf(type)); }
};

} // namespace

IrFeature newestIrFeatureOf(const Model &model) {
  Finder finder;
  model.walk([&](Graph &graph) {
    for (const Value *value : graph.initializers())
      if (!value->isInput())
        finder.note(4, "the initializer " + quote(value->name()));
  });
  DataLayout layout("#weights", {});
  onnx::ModelProto proto;
  if (proto.ParseFromString(encodeModel(model, &layout).str()))
    finder.visit(proto);
  return finder.newest;
}

} // namespace onnxopt::ops
