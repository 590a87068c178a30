// Estimates of size in a file, by which rewrites are kept from growing a model.
#include "IR/AttributeData.h"
#include "IR/Impl.h"
#include "IR/TensorData.h"

#include <llvm/Support/LEB128.h>

namespace onnxopt {
namespace {

/// A field's tag and length.
constexpr uint64_t framing = 2;

uint64_t sizeOfName(const Value *value) { return value ? encodedNameSize(value->name()) : framing; }

uint64_t sizeOf(const Tensor &tensor) {
  if (!tensor)
    return 0;
  const detail::TensorData::Form &form = tensor.data().form;
  return (3 + tensor.rank()) * framing + form.otherFields.size() +
         (form.varints ? form.varints : tensor).byteSize();
}

uint64_t sizeOf(const SparseTensor &sparse) { return sizeOf(sparse.values) + sizeOf(sparse.indices); }

uint64_t sizeOf(const Attribute &attribute) {
  uint64_t size = 3 * framing + 1 + attribute.name().size() + attribute.reference().size() +
                  attribute.data().otherFields.size() + 5 * attribute.floats().size();
  for (int64_t value : attribute.ints())
    size += 1 + llvm::getULEB128Size(value);
  for (const std::string &value : attribute.strings())
    size += framing + value.size();
  for (const Tensor &value : attribute.tensors())
    size += sizeOf(value);
  for (const SparseTensor &value : attribute.sparseTensors())
    size += sizeOf(value);
  for (const Graph *value : attribute.graphs())
    size += encodedSize(*value);
  return size;
}

} // namespace

uint64_t encodedSize(const Node &node) {
  uint64_t size = 2 * framing + node.name().size() + node.domain().size() + node.opType().size() +
                  impl(node).otherFields.size();
  for (const Value *value : node.operands())
    size += sizeOfName(value);
  for (const Value *value : node.results())
    size += sizeOfName(value);
  for (const Attribute &attribute : node.attributes())
    size += sizeOf(attribute);
  return size;
}

uint64_t encodedSize(const Value &initializer) {
  const SparseTensor *sparse = initializer.sparseInitializer();
  return sizeOfName(&initializer) + (sparse ? sizeOf(*sparse) : sizeOf(initializer.initializer()));
}

uint64_t encodedSize(const Graph &graph) {
  uint64_t size = 2 * framing + graph.name().size() + impl(graph).otherFields.size();
  for (ArrayRef<Value *> values : {graph.inputs(), graph.outputs()})
    for (const Value *value : values)
      size += sizeOfName(value);
  for (const Value *value : graph.initializers())
    size += encodedSize(*value);
  for (const Node &node : graph.nodes())
    size += encodedSize(node);
  return size;
}

uint64_t encodedSize(const Model &model) {
  uint64_t size = impl(model).otherFields.size() + encodedSize(model.graph());
  for (const Function *function : model.functions())
    size += impl(*function).otherFields.size() + encodedSize(function->body());
  return size;
}

} // namespace onnxopt
