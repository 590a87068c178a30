#include "onnxopt/Ops/Specification.h"

#include "IO/DataLayout.h"
#include "IR/Encoding/TypeProto.h"
#include "Ops/Schema.h"
#include "Ops/SchemaTable.h"
#include "Support/CrashRecovery.h"
#include "onnxopt/IO/ModelIO.h"
#include "onnxopt/Ops/Operators.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>
#include <onnx/checker.h>
#include <onnx/defs/schema.h>

// Its header holds the whole converter, which takes long to compile.
namespace onnx::version_conversion {
ModelProto ConvertVersion(const ModelProto &model, int targetVersion);
}

namespace onnxopt {
namespace {

Error guarded(function_ref<void()> work) {
  std::string message;
  const bool survived = runSafely([&] {
    try {
      work();
    } catch (const std::exception &error) {
      // Assertions start with a place in libonnx's sources.
      message = llvm::Regex("^.*Assertion `.*` failed: ").sub("", error.what());
      std::ranges::replace(message, '\n', ' ');
    }
  });
  if (!survived)
    return fail("ONNX's library crashed on it");
  return message.empty() ? Error::success() : fail(StringRef(message).trim());
}

onnx::ModelProto loneModel(const Node &node, ArrayRef<Type> operands) {
  onnx::ModelProto model;
  if (!model.ParseFromString(encodeLoneNodeModel(node, operands, node.graph().opset(), newestIrVersion())))
    model.mutable_graph()->add_node();
  return model;
}

/// Gives the graph one input for each operand, omitted ones too, and reads it.
Expected<std::shared_ptr<const Model>> finish(onnx::ModelProto &model, const Node &node) {
  onnx::GraphProto &graph = *model.mutable_graph();
  graph.clear_input();
  graph.clear_value_info();
  for (size_t i = 0; i < node.operands().size(); ++i)
    graph.add_input()->set_name("i" + std::to_string(i));
  return parseModel(model.SerializeAsString(), Format::Binary);
}

/// Puts the names and attributes of `call` into the nodes of its function.
void instantiate(onnx::GraphProto &graph, const std::map<std::string, std::string> &names,
                 const std::map<std::string, const onnx::AttributeProto *> &given) {
  for (onnx::NodeProto &node : *graph.mutable_node()) {
    for (auto *list : {node.mutable_input(), node.mutable_output()})
      for (std::string &name : *list)
        if (!name.empty())
          name = names.contains(name) ? names.at(name) : (Twine(".") + name).str();
    const auto attributes = node.attribute();
    node.clear_attribute();
    for (const onnx::AttributeProto &attribute : attributes) {
      if (!attribute.ref_attr_name().empty() && !given.contains(attribute.ref_attr_name()))
        continue;
      onnx::AttributeProto &copy = *node.add_attribute();
      copy = attribute.ref_attr_name().empty() ? attribute : *given.at(attribute.ref_attr_name());
      copy.set_name(attribute.name());
      if (!attribute.has_g())
        continue;
      for (auto *list : {copy.mutable_g()->mutable_input(), copy.mutable_g()->mutable_output()})
        for (onnx::ValueInfoProto &value : *list)
          value.set_name("." + value.name());
      instantiate(*copy.mutable_g(), names, given);
    }
  }
}

void addDefinition(onnx::ModelProto &model, const onnx::OpSchema &schema, ArrayRef<Type> operands) {
  onnx::NodeProto call = model.graph().node(0);
  std::map<std::string, const onnx::AttributeProto *> given;
  for (const auto &[name, formal] : schema.attributes())
    if (formal.default_value.has_type())
      given[name] = &formal.default_value;
  for (const onnx::AttributeProto &attribute : call.attribute())
    given[attribute.name()] = &attribute;

  const auto opset = static_cast<int>(model.opset_import(0).version());
  onnx::FunctionProto function;
  if (const onnx::FunctionProto *fixed = schema.HasFunction() ? schema.GetFunction(opset) : nullptr) {
    function = *fixed;
  } else {
    std::vector<onnx::TypeProto> types(operands.size());
    for (auto [type, proto] : llvm::zip(operands, types))
      toProto(type, proto, [](const Dim &) { return ""; });
    if (!schema.HasContextDependentFunction())
      throw std::runtime_error("ONNX does not define it by other operators");
    if (!schema.BuildContextDependentFunction(onnx::FunctionBodyBuildContextImpl(call, types), function, opset))
      throw std::runtime_error("its definition needs types that are not known, or other attributes");
  }
  std::map<std::string, std::string> names;
  for (int i = 0; i < function.input_size(); ++i)
    names[function.input(i)] = i < call.input_size() ? call.input(i) : "";
  for (int i = 0; i < std::min(function.output_size(), call.output_size()); ++i)
    if (!call.output(i).empty())
      names[function.output(i)] = call.output(i);
  *model.mutable_graph()->mutable_node() = function.node();
  instantiate(*model.mutable_graph(), names, given);
  for (const onnx::OperatorSetIdProto &imported : function.opset_import())
    if (imported.domain().empty())
      model.mutable_opset_import(0)->set_version(imported.version());
}

/// Attributes that say only the default need no counterpart in the other opset. Those that refer to a function's
/// parameter have no value to convert.
void dropIdleAttributes(onnx::NodeProto &node, const onnx::OpSchema &from, const onnx::OpSchema *to) {
  auto &attributes = *node.mutable_attribute();
  attributes.erase(llvm::remove_if(attributes,
                                   [&](const onnx::AttributeProto &attribute) {
                                     if (!from.attributes().contains(attribute.name()))
                                       return false;
                                     const auto &fallback = from.attributes().at(attribute.name()).default_value;
                                     const bool isDefault = fallback.has_type() && fallback.i() == attribute.i() &&
                                                            fallback.f() == attribute.f() &&
                                                            fallback.s() == attribute.s();
                                     return !attribute.ref_attr_name().empty() ||
                                            (to && to->SinceVersion() < from.SinceVersion() && isDefault &&
                                             !to->attributes().contains(attribute.name()));
                                   }),
                   attributes.end());
}

std::string essenceOf(const onnx::NodeProto &node) {
  std::string text = node.op_type() + llvm::join(node.input(), ",") + llvm::join(node.output(), ",");
  for (const onnx::AttributeProto &attribute : node.attribute())
    text += attribute.ref_attr_name().empty() ? attribute.SerializeAsString() : "";
  return text;
}

/// The converter knows fewer ways down than up. A node that it would bring up from `opset` as it is means the same
/// there.
bool isSameInOlder(onnx::ModelProto model, int64_t opset) {
  const int64_t own = model.opset_import(0).version();
  const onnx::NodeProto node = model.graph().node(0);
  const onnx::OpSchema *older = findSchema("", node.op_type(), opset);
  model.mutable_opset_import(0)->set_version(opset);
  if (!older || llvm::errorToBool(guarded([&] { model = onnx::version_conversion::ConvertVersion(model, own); })) ||
      model.graph().node_size() != 1)
    return false;
  dropIdleAttributes(*model.mutable_graph()->mutable_node(0), *findSchema("", node.op_type(), own), older);
  return essenceOf(model.graph().node(0)) == essenceOf(node);
}

} // namespace

Expected<Expansion> Expansion::ofDefinition(const Node &node, ArrayRef<Type> operands) {
  if (standardOp(node).empty())
    return fail("it is no standard operator, is a version that ONNX has deprecated, or has an attribute that is a "
                "function's parameter");
  onnx::ModelProto model = loneModel(node, operands);
  const onnx::OpSchema &schema = *findSchema("", node.opType(), node.graph().opset());
  Expansion expansion;
  if (Error error = guarded([&] { addDefinition(model, schema, operands); }))
    return error;
  if (Error error = finish(model, node).moveInto(expansion.body))
    return error;
  for (const Node &inner : expansion.body->graph().nodes())
    if (!meansSameAt(inner, node.graph().opset()) && !(expansion.body->graph().opset() < node.graph().opset()))
      return fail("its definition is written for opset " + Twine(expansion.body->graph().opset()));
  return expansion;
}

bool ops::hasDefinition(const Node &node) {
  const onnx::OpSchema *schema =
      standardOp(node).empty() ? nullptr : findSchema("", node.opType(), node.graph().opset());
  return schema && (schema->HasFunction() || schema->HasContextDependentFunction());
}

bool ops::definesAttribute(int64_t opset, StringRef opType, StringRef attribute) {
  const onnx::OpSchema *schema = findSchema("", opType, opset);
  return schema && schema->attributes().contains(attribute.str());
}

bool ops::hasFunctionInItsOpset(const Node &node) {
  if (standardOp(node).empty())
    return false;
  const auto opset = static_cast<int>(node.graph().opset());
  const onnx::OpSchema &schema = *findSchema("", node.opType(), opset);
  const std::vector<int> versions = schema.context_dependent_function_opset_versions();
  if (!versions.empty())
    return versions.front() <= opset;
  return schema.GetFunction(opset, /*validate=*/true) != nullptr;
}

Expected<Expansion> Expansion::inOpset(const Node &node, ArrayRef<Type> operands, int64_t opset) {
  if (!fitsSchema(node))
    return fail("it does not fit its operator's schema");
  // Lengths matter only to the broadcasts of early opsets, and without them more nodes are alike.
  const bool needsLengths = std::min(opset, node.graph().opset()) < 8 || node.opType() == "GroupNormalization";
  auto types = llvm::map_to_vector(operands, [&](const Type &type) {
    return type.hasRank() && !needsLengths ? type.withShape(Shape(type.rank())) : type;
  });
  for (auto [type, operand] : llvm::zip(types, node.operands()))
    type = operand && !type.isKnown() ? Type::tensor(ElementType::Float) : type;
  onnx::ModelProto model = loneModel(node, types);
  onnx::NodeProto &lone = *model.mutable_graph()->mutable_node(0);
  lone.clear_name();
  lone.clear_doc_string();
  lone.clear_metadata_props();
  const std::string before = essenceOf(lone);
  dropIdleAttributes(lone, *findSchema("", lone.op_type(), node.graph().opset()),
                     findSchema("", lone.op_type(), opset));

  // Setting the converter up takes milliseconds.
  static thread_local std::map<std::pair<std::string, int64_t>, Expansion> answers;
  auto key = std::pair(before + model.SerializeAsString(), opset);
  if (auto known = answers.find(key); known != answers.end())
    return known->second;
  if (!(opset < node.graph().opset() && isSameInOlder(model, opset)))
    if (Error error = guarded([&] { model = onnx::version_conversion::ConvertVersion(model, opset); }))
      return error;
  Expansion expansion;
  if (model.graph().node_size() != 1 || essenceOf(model.graph().node(0)) != before)
    if (Error error = finish(model, node).moveInto(expansion.body))
      return error;
  return answers[std::move(key)] = expansion;
}

SmallVector<Value *> Expansion::build(Editor &editor, const Node &node) const {
  if (!body)
    return SmallVector<Value *>(editor.recreate(node, node.operands()).results());
  const SmallVector<Value *> outputs = editor.inlineGraph(body->graph(), node.operands());
  Value *const *next = outputs.begin();
  return llvm::map_to_vector(node.results(), [&](Value *result) { return result ? *next++ : nullptr; });
}

int64_t newestOpset() { return onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map().at("").second; }

int64_t newestIrVersion() { return onnx::IR_VERSION; }

bool opsetDefines(int64_t opset, StringRef opType) {
  const onnx::OpSchema *schema = findSchema("", opType, opset);
  return schema && !schema->Deprecated();
}

bool isOnnxOperator(StringRef opType) { return findSchema("", opType, INT64_MAX) != nullptr; }

Error checkSpecification(const Model &model) {
  // The checker does not look for external data whose location starts with '#'.
  DataLayout layout("#weights", {});
  onnx::ModelProto proto;
  if (!proto.ParseFromString(encodeModel(model, &layout).str()))
    return fail("protobuf cannot hold the model");
  return guarded([&] { onnx::checker::check_model(proto, true); });
}

} // namespace onnxopt
