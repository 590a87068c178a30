#include "Ops/Schema.h"

#include "IO/Binary.h"
#include "IO/TypeProto.h"
#include "Ops/SchemaTable.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/CrashRecoveryContext.h>
#include <onnx/defs/schema.h>
#include <onnx/shape_inference/implementation.h>

namespace onnxopt {

using onnx::OpSchema;

namespace {

const OpSchema *lookUp(StringRef domain, StringRef opType, int64_t opset) {
  if (opset <= 0 || (!domain.empty() && domain != "ai.onnx.ml") || isNewerThanKnown({domain.str(), opset}))
    return nullptr;
  const OpSchema *schema = findSchema(domain, opType, opset);
  return schema && !schema->Deprecated() ? schema : nullptr;
}

bool fitsParameters(ArrayRef<Value *> values, ArrayRef<OpSchema::FormalParameter> formals, int least, int most,
                    bool variadicMayBeOmitted) {
  if (std::cmp_less(values.size(), least) || std::cmp_greater(values.size(), most))
    return false;
  for (auto [index, value] : llvm::enumerate(values)) {
    const auto option = formals[std::min(index, formals.size() - 1)].GetOption();
    if (!value && option != OpSchema::Optional && !(option == OpSchema::Variadic && variadicMayBeOmitted))
      return false;
  }
  return true;
}

bool fits(const Node &node, const OpSchema &schema) {
  if (!fitsParameters(node.operands(), schema.inputs(), schema.min_input(), schema.max_input(), false) ||
      !fitsParameters(node.results(), schema.outputs(), schema.min_output(), schema.max_output(),
                      !node.bodies().empty()))
    return false;
  for (const Attribute &attribute : node.attributes()) {
    auto formal = schema.attributes().find(attribute.name().str());
    if (formal == schema.attributes().end() || formal->second.type != static_cast<int>(attribute.kind()) ||
        node.attribute(attribute.name()) != &attribute)
      return false;
    const bool holdsNothing = attribute.tensors().empty() && attribute.graphs().empty();
    if (holdsNothing && attribute.reference().empty() &&
        (attribute.kind() == Attribute::Kind::Tensor || attribute.kind() == Attribute::Kind::Graph))
      return false;
  }
  return llvm::all_of(schema.attributes(),
                      [&](const auto &formal) { return !formal.second.required || node.attribute(formal.first); });
}

const OpSchema *schemaOf(const Node &node) {
  static const char none = 0;
  const void *&cached = impl(node).operatorCache;
  if (!cached) {
    const OpSchema *schema = lookUp(node.domain(), node.opType(), node.graph().opset(node.domain()));
    cached = schema && !node.callee() && fits(node, *schema) ? static_cast<const void *>(schema) : &none;
  }
  return cached == &none ? nullptr : static_cast<const OpSchema *>(cached);
}

bool allows(const OpSchema::FormalParameter &formal, ElementType type) {
  const std::string wanted = ("tensor(" + nameOf(type) + ")").str();
  return llvm::any_of(formal.GetTypes(), [&](const std::string *allowed) { return *allowed == wanted; });
}

StringRef constraintAt(ArrayRef<OpSchema::FormalParameter> formals, size_t index) {
  return formals.empty() ? StringRef() : formals[std::min(index, formals.size() - 1)].GetTypeStr();
}

bool refersToParameter(const Node &node) {
  return llvm::any_of(node.attributes(), [](const Attribute &each) { return !each.reference().empty(); });
}

/// libonnx indexes and divides by attributes without looking at them first.
bool hasSaneAttributes(const Node &node) {
  return llvm::all_of(node.attributes(), [](const Attribute &attribute) {
    const StringRef name = attribute.name();
    const bool isCount = name.ends_with("num_heads") ||
                         llvm::is_contained({"group", "strides", "dilations", "blocksize", "kernel_shape"}, name);
    return llvm::all_of(attribute.ints(), [&](int64_t value) {
      return isCount ? value > 0 && value <= INT32_MAX : name != "batch_dims" || (value >= 0 && value < 64);
    });
  });
}

onnx::TensorProto toProto(const Tensor &tensor) {
  onnx::TensorProto proto;
  proto.set_data_type(static_cast<int32_t>(tensor.elementType()));
  proto.mutable_dims()->Add(tensor.dims().begin(), tensor.dims().end());
  proto.set_raw_data(Tensor::View(tensor).bytes().str());
  return proto;
}

} // namespace

bool fitsSchema(const Node &node) { return schemaOf(node) != nullptr; }
int64_t sinceVersion(const Node &node) { return schemaOf(node)->SinceVersion(); }

bool isNewerThanKnown(const Opset &opset) {
  const auto &ranges = onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map();
  auto range = ranges.find(opset.domain);
  return range != ranges.end() && opset.version > range->second.second;
}

StringRef standardOp(const Node &node) {
  if (!node.domain().empty() || !schemaOf(node) || refersToParameter(node))
    return "";
  // Before opset 7 broadcasting and many attributes worked otherwise.
  if (sinceVersion(node) < 7 && node.graph().opset() < 7 && node.opType() != "Constant" &&
      node.opType() != "Identity")
    return "";
  return node.opType();
}

bool opsetHas(const Graph &graph, StringRef opType, ElementType type) {
  const OpSchema *schema = lookUp("", opType, graph.opset());
  if (!schema || schema->inputs().empty())
    return schema != nullptr;
  return allows(schema->inputs()[0], type);
}

std::optional<Attribute> defaultAttribute(const Node &node, StringRef name) {
  if (!schemaOf(node) || !schemaOf(node)->attributes().contains(name.str()))
    return std::nullopt;
  const onnx::AttributeProto &value = schemaOf(node)->attributes().at(name.str()).default_value;
  if (value.has_i() || value.has_f())
    return value.has_i() ? Attribute::ofInt(name, value.i()) : Attribute::ofFloat(name, value.f());
  if (value.has_s())
    return Attribute::ofString(name, value.s());
  return value.ints().empty() ? std::nullopt
                              : std::optional(Attribute::ofInts(
                                    name, {value.ints().data(), value.ints().data() + value.ints_size()}));
}

StringRef operandConstraint(const Node &node, size_t index) {
  return schemaOf(node) ? constraintAt(schemaOf(node)->inputs(), index) : "";
}

StringRef resultConstraint(const Node &node, size_t index) {
  return schemaOf(node) ? constraintAt(schemaOf(node)->outputs(), index) : "";
}

bool constraintAllows(const Node &node, StringRef constraint, ElementType type) {
  const OpSchema *schema = schemaOf(node);
  auto isMet = [&](const auto &formal) { return formal.GetTypeStr() == constraint && allows(formal, type); };
  return schema && (llvm::any_of(schema->inputs(), isMet) || llvm::any_of(schema->outputs(), isMet));
}

bool meansSameAt(const Node &node, int64_t opset) {
  return opset == node.graph().opset(node.domain()) || node.callee() ||
         (schemaOf(node) && schemaOf(node) == lookUp(node.domain(), node.opType(), opset));
}

bool isOptionalResult(const Node &node, size_t index) {
  const OpSchema *schema = schemaOf(node);
  return schema && index < schema->outputs().size() && schema->outputs()[index].GetOption() == OpSchema::Optional;
}

Expected<SmallVector<Type>> inferWithLibonnx(const Node &node, ArrayRef<Type> operands, ArrayRef<Tensor> data) {
  SmallVector<Type> results;
  onnx::NodeProto proto;
  if (refersToParameter(node) || !hasSaneAttributes(node) || !proto.ParseFromString(encodeLoneNode(node)))
    return results;

  // A symbolic dim travels through libonnx under its index in `symbols`.
  Shape symbols;
  auto nameOfDim = [&](const Dim &dim) {
    const size_t index =
        llvm::find_if(symbols, [&](const Dim &s) { return provablyEqual(s, dim); }) - symbols.begin();
    if (index == symbols.size())
      symbols.push_back(dim);
    return dim.isKnown() ? std::to_string(index) : "";
  };
  std::vector<onnx::TypeProto> types(operands.size());
  std::vector<onnx::TensorProto> tensors(operands.size());
  std::unordered_map<std::string, onnx::TypeProto *> typesByName;
  std::unordered_map<std::string, const onnx::TensorProto *> tensorsByName;
  for (int i = 0; i < proto.input_size(); ++i) {
    if (!node.operand(i))
      continue;
    if (!operands[i].isKnown() || (operands[i].isTensor() && nameOf(operands[i].elementType()).empty()))
      return results;
    toProto(operands[i], *(typesByName[proto.input(i)] = &types[i]), nameOfDim);
    if (data[i] && data[i].isNumeric())
      tensorsByName[proto.input(i)] = &(tensors[i] = toProto(data[i]));
  }

  const onnx::ShapeInferenceOptions options;
  onnx::shape_inference::InferenceContextImpl context(proto, typesByName, tensorsByName, {}, options);
  std::string complaint;
  const bool survived = llvm::CrashRecoveryContext().RunSafely([&] {
    try {
      schemaOf(node)->GetTypeAndShapeInferenceFunction()(context);
      schemaOf(node)->CheckInputOutputType(context);
    } catch (const std::exception &error) {
      complaint = StringRef(error.what()).split('\n').first.str();
    }
  });
  if (!complaint.empty())
    return fail(StringRef(complaint).starts_with("[") ? StringRef(complaint).split("] ").second
                                                      : StringRef(complaint));
  for (size_t i = 0; survived && i < context.getNumOutputs(); ++i)
    results.push_back(fromProto(*context.getOutputType(i), [&](StringRef name) {
      size_t index = 0;
      return name.getAsInteger(10, index) || index >= symbols.size() ? Dim() : symbols[index];
    }));
  return results;
}

} // namespace onnxopt
