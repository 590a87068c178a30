// Looks nodes up in the operator table, and finds constants.
#include "IR/Bookkeeping.h"
#include "Ops/Schema.h"
#include "Ops/SchemaTable.h"
#include "Table/Rows.h"

#include "onnxopt/Support/Debug.h"
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

namespace onnxopt {
namespace {

/// `constantIntegers` is for axes, shapes and short lists of indices.
constexpr int64_t maxListedIntegers = 1 << 16;

/// No schema vouches for a custom node, so this is all that rewrites can rely on.
bool fitsRow(const Node &node, const ops::Row &row) {
  const bool isVariadic = row.roles.empty() || row.has(ops::Property::Variadic);
  if (!node.result() || !node.bodies().empty() || (!isVariadic && node.operands().size() > row.roles.size()))
    return false;
  if (row.roleOf(0) == ops::Role::Data && !node.operand(0))
    return false;
  if (row.isElementwise() && node.results().size() != 1)
    return false;
  return row.kind != ops::Kind::Broadcasting || !llvm::is_contained(node.operands(), nullptr);
}

bool mayDropAtRandom(const Node &dropout) {
  if (dropout.graph().opset() < 7)
    return dropout.intAttribute("is_test", 0) == 0;
  return dropout.operand(2) && constantSplat(dropout.operand(2)) != 0 && constantSplat(dropout.operand(1)) != 0;
}

bool isPureWithin(const Node &node, llvm::DenseSet<const Function *> &seen) {
  auto graphs = node.bodies();
  if (const Function *callee = node.callee()) {
    if (seen.insert(callee).second) {
      graphs.push_back(&callee->body());
      llvm::append_range(graphs, callee->defaultGraphs());
    }
  } else {
    const Definition *definition = definitionOf(node);
    const ops::Row *row = definition ? definition->row : customRowOf(node);
    if (!row || row->has(ops::Property::Random) ||
        (definition && node.opType() == "Dropout" && mayDropAtRandom(node)))
      return false;
  }
  return llvm::all_of(graphs, [&](Graph *graph) {
    return llvm::all_of(graph->nodes(), [&](Node &inner) { return isPureWithin(inner, seen); });
  });
}

/// The numbers or strings of an attribute, as a tensor.
Tensor listedIn(const Attribute &attribute) {
  using Kind = Attribute::Kind;
  const Kind kind = attribute.kind();
  SmallVector<int64_t, 1> dims;
  if (kind == Kind::Ints || kind == Kind::Floats || kind == Kind::Strings)
    dims.push_back(
        static_cast<int64_t>(attribute.ints().size() + attribute.floats().size() + attribute.strings().size()));
  if (kind == Kind::Int || kind == Kind::Ints)
    return Tensor::ofIntegers(ElementType::Int64, dims, attribute.ints());
  if (kind == Kind::Float || kind == Kind::Floats)
    return Tensor::ofReals(ElementType::Float, dims, SmallVector<double>(attribute.floats()));
  if (kind == Kind::String || kind == Kind::Strings)
    return Tensor::ofStrings(dims, attribute.strings());
  return {};
}

} // namespace

const ops::Row *customRowOf(const Node &node) {
  if (fitsSchema(node) || node.callee())
    return nullptr;
  // A node that breaks the schema of one of ONNX's own operators is not a custom one.
  const int64_t opset = node.graph().opset(node.domain());
  if (isNewerThanKnown({node.domain().str(), opset}) || findDefinition(node.domain(), node.opType(), opset))
    return nullptr;
  if (const auto &pluginRows = pluginRowsOf(node.graph().model()))
    if (const ops::Row *row = pluginRows->find(node.domain(), node.opType()))
      return row;
  return ops::findVendorRow(node.domain(), node.opType());
}

const ops::Row *ops::rowOf(const Node &node) {
  if (const Definition *standard = standardDefinitionOf(node))
    return standard->row;
  if (refersToParameter(node))
    return nullptr;
  if (const Definition *definition = definitionOf(node))
    return node.domain().empty() ? nullptr : definition->row;
  const Row *row = customRowOf(node);
  return row && fitsRow(node, *row) ? row : nullptr;
}

ops::Kind ops::kindOf(const Node &node) {
  const Row *row = rowOf(node);
  return row ? row->kind : Kind::Other;
}

bool ops::has(const Node &node, Property property) {
  const Row *row = rowOf(node);
  return row && row->has(property);
}

bool ops::rearranges(const Node &node) {
  const Row *row = rowOf(node);
  return row && row->rearranges();
}

bool ops::hasRole(const Node &node, size_t operand, Role role) {
  const Row *row = rowOf(node);
  return row && row->roleOf(operand) == role;
}

bool ops::commutes(const Node &node) { return node.operands().size() == 2 && has(node, Property::Commutative); }

bool ops::isElementwise(const Node &node) {
  const Row *row = rowOf(node);
  if (!row || !row->isElementwise())
    return false;
  // A bias must stay a vector, so it does not broadcast as other operands do.
  const auto bias = row->operandWith(Role::Bias);
  return !bias || !node.operand(*bias);
}

Node *ops::knownProducerOf(const Value *value) {
  Node *node = value ? value->producer() : nullptr;
  return node && !node->isKept() && !node->isErased() && rowOf(*node) ? node : nullptr;
}

Node *producerOf(const Value *value, StringRef opType) {
  Node *node = value ? value->producer() : nullptr;
  const bool isOfType = node && (opType.empty() || node->opType() == opType);
  if (isOfType && !node->isKept() && !node->isErased() && !standardOp(*node).empty())
    return node;
  if (!opType.empty())
    ONNXOPT_DEBUG("expected " + opType + ", but found " + describeOrigin(value));
  return nullptr;
}

std::string describeOrigin(const Value *value) {
  if (!value)
    return "nothing";
  if (const Tensor tensor = constantOf(value)) {
    const std::optional<double> number = tensor.numElements() == 1 ? tensor.splat() : std::nullopt;
    return number ? "the number " + spellNumber(*number, 7) : "a constant " + tensor.type().str();
  }
  const Node *node = value->producer();
  if (!node)
    return (value->isInput() ? "the input " : "the kept initializer ") + quote(value->name());
  if (node->isKept())
    return node->describe() + ", which is kept";
  const bool isMalformed = node->domain().empty() && !ops::rowOf(*node) && !node->callee();
  return node->describe() + (isMalformed ? ", which does not fit its opset" : "");
}

bool isPure(const Node &node) {
  llvm::DenseSet<const Function *> seen;
  return isPureWithin(node, seen);
}

const Tensor &borrowConstant(const Value *value, Tensor &scratch) {
  scratch = {};
  if (!value || value->isInput() || value->isKept())
    return scratch;
  const Tensor *tensor = &value->initializer();
  const Node *producer = value->producer();
  if (producer && producer->operands().empty() && producerOf(value, "Constant") &&
      producer->attributes().size() == 1) {
    const Attribute &attribute = producer->attributes()[0];
    if (attribute.kind() != Attribute::Kind::Tensor)
      return scratch = listedIn(attribute);
    tensor = attribute.tensors().data();
  }
  return *tensor && tensor->isReadable() ? *tensor : scratch;
}

Tensor constantOf(const Value *value) {
  Tensor scratch;
  return borrowConstant(value, scratch);
}

std::optional<SmallVector<int64_t>> constantIntegers(const Value *value) {
  Tensor scratch;
  const Tensor &tensor = borrowConstant(value, scratch);
  if (!tensor || !isSignedInteger(tensor.elementType()) || tensor.numElements() > maxListedIntegers)
    return std::nullopt;
  return llvm::to_vector(tensor.integers());
}

std::optional<double> constantSplat(const Value *value) {
  Tensor scratch;
  const Tensor &tensor = borrowConstant(value, scratch);
  return tensor ? tensor.splat() : std::nullopt;
}

} // namespace onnxopt
