// Asks libonnx for the types of a node's results.
#include "IR/Encoding/Binary.h"
#include "IR/Encoding/TypeProto.h"
#include "Ops/Schema.h"
#include "Ops/SchemaTable.h"
#include "Support/CrashRecovery.h"
#include "onnxopt/Ops/Specification.h"

#include <llvm/ADT/STLExtras.h>
#include <onnx/defs/schema.h>
#include <onnx/shape_inference/implementation.h>

namespace onnxopt {
namespace {

/// libonnx indexes and divides by attributes without looking at them first.
bool hasSaneAttributes(const Node &node) {
  return llvm::all_of(node.attributes(), [](const Attribute &attribute) {
    const StringRef name = attribute.name();
    const bool isCount = name.ends_with("num_heads") ||
                         llvm::is_contained({"group", "strides", "dilations", "blocksize", "kernel_shape"}, name);
    constexpr int64_t maxRank = 64;
    return llvm::all_of(attribute.ints(), [&](int64_t value) {
      if (isCount)
        return value > 0 && value <= INT32_MAX;
      return name != "batch_dims" || (value >= 0 && value < maxRank);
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
  std::string message;
  const bool survived = runSafely([&] {
    try {
      definitionOf(node)->schema->GetTypeAndShapeInferenceFunction()(context);
      definitionOf(node)->schema->CheckInputOutputType(context);
    } catch (const std::exception &error) {
      message = StringRef(error.what()).split('\n').first.str();
    }
  });
  if (!message.empty())
    return fail(StringRef(message).starts_with("[") ? StringRef(message).split("] ").second : StringRef(message));
  for (size_t i = 0; survived && i < context.getNumOutputs(); ++i)
    results.push_back(fromProto(*context.getOutputType(i), [&](StringRef name) {
      size_t index = 0;
      return name.getAsInteger(10, index) || index >= symbols.size() ? Dim() : symbols[index];
    }));
  return results;
}

SmallVector<Type> ops::guessResultTypes(const Node &node, ArrayRef<Type> operands, ArrayRef<Tensor> contents) {
  ONNXOPT_REQUIRE(operands.size() == node.operands().size() && contents.size() == operands.size(),
                  node.describe() + " needs a type and a tensor, which may be null, for each operand");
  if (!fitsSchema(node) || !node.bodies().empty())
    return {};
  return llvm::expectedToOptional(inferWithLibonnx(node, operands, contents)).value_or(SmallVector<Type>());
}

} // namespace onnxopt
