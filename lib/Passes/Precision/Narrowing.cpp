// A node stays in float32 if its values may not fit the narrow type, or if a later node needs all of their digits.
#include "Precision/Narrowing.h"

#include "Precision/Magnitudes.h"

#include <llvm/ADT/SetVector.h>

#include <cmath>

namespace onnxopt {
namespace {

using ops::Kind, ops::Property, ops::Range, ops::Role;

bool onlyMovesData(const Node &node) {
  const ops::Row *row = ops::rowOf(node);
  return row && (row->rearranges() || row->kind == Kind::Joining) && node.results().size() == 1;
}

bool holdsPositions(const Node &node, size_t operand) {
  return ops::hasRole(node, operand, Role::Sizes) || ops::hasRole(node, operand, Role::Coordinates) ||
         ops::hasRole(node, operand, Role::Indices);
}

/// Whether the node rounds its operand to whole numbers, or takes a remainder or a phase of it.
bool readsLowDigits(Node &node) {
  if (const auto cast = ops::Cast::match(node))
    return isInteger(cast->to);
  const ops::Row *row = ops::rowOf(node);
  if (!row || !row->isElementwise())
    return false;
  return row->has(Property::Periodic) || (row->has(Property::Discontinuous) && row->range == Range::NoLarger);
}

/// Whether the digits of the result come from those of the operands, rather than from a layer or a curve.
bool passesDigitsOn(const Node &node) {
  constexpr int64_t maxElementsOfTable = 1024;
  const ops::Row *row = ops::rowOf(node);
  if (!row || row->range == Range::Bounded)
    return false;
  auto isNoWeight = [](const Value *operand) {
    const Tensor tensor = constantOf(operand);
    return !tensor || tensor.numElements() <= maxElementsOfTable;
  };
  const bool isProduct = row->axes == ops::AxisRule::MatMul || row->axes == ops::AxisRule::Einsum;
  const bool isSimple = row->isElementwise() || row->rearranges() || row->kind == Kind::Joining ||
                        row->kind == Kind::Reduction || row->kind == Kind::Cumulative;
  return (isSimple || isProduct) && llvm::all_of(node.operands(), isNoWeight);
}

/// A logarithm tells apart numbers near its pole that float16 rounds onto it, as in Log(1 - Sigmoid(x)).
bool hasPole(const Node &node) {
  const ops::Row *row = ops::rowOf(node);
  return row && row->kind == Kind::Unary && row->range == Range::Logarithmic;
}

} // namespace

Narrowing::Narrowing(ElementType type, const Peaks &peaks, PassContext &context,
                     function_ref<bool(const Node &)> isKeptWide)
    : type(type), context(context) {
  context.model().graph().walk([&](Graph &graph) {
    auto note = [&](const Value *value) {
      if (const Type &own = context.shapes().typeOf(value);
          own.isTensor() && own.elementType() == ElementType::Float)
        floats.insert(value);
    };
    for (const Node &node : graph.nodes())
      llvm::for_each(llvm::concat<Value *const>(node.operands(), node.results()), note);
    llvm::for_each(llvm::concat<Value *const>(graph.inputs(), graph.outputs()), note);
  });
  const Magnitudes magnitudes(type, peaks, context);
  const llvm::DenseSet<const Node *> exact = nodesThatNeedAllDigits();
  context.model().graph().walk([&](Graph &graph) {
    for (const Node &node : graph.nodes()) {
      if (node.opType() == "Constant")
        continue;
      if (!magnitudes.fits(node))
        context.remark(node, "its values may not fit " + nameOf(type));
      else if (exact.contains(&node))
        context.remark(node, "a position, a size, a phase or a logarithm needs all of its digits");
      else if (!node.isKept() && !isKeptWide(node) && canBeNarrow(node) && keepsKernel(node))
        narrow.insert(&node);
    }
    if (type == ElementType::Float16 && context.target().has(targets::Quirk::CrashesOnTransposedHalves))
      for (const Node &node : graph.nodes())
        for (const Node *transpose : targets::riskyTransposesBefore(node, context.shapes()))
          narrow.erase(transpose);
    keepMovesWide(graph);
    keepQuantizersWithReaders(graph);
  });
  warnOfUnknownTypes();
}

llvm::DenseSet<const Node *> Narrowing::nodesThatNeedAllDigits() const {
  llvm::DenseSet<const Node *> nodes;
  llvm::SetVector<const Value *> values, nearPoles;
  auto needOperandsOf = [&](const Node &node) {
    for (const Value *operand : node.operands())
      if (isFloat(operand)) {
        values.insert(operand);
        nodes.insert(&node);
      }
  };
  context.model().graph().walk([&](Graph &graph) {
    for (Node &node : graph.nodes()) {
      if (readsLowDigits(node))
        needOperandsOf(node);
      if (type == ElementType::Float16 && hasPole(node) && isFloat(node.operand(0))) {
        nodes.insert(&node);
        nearPoles.insert(node.operand(0));
      }
      for (auto [index, operand] : llvm::enumerate(node.operands()))
        if (holdsPositions(node, index) && isFloat(operand))
          values.insert(operand);
    }
  });
  for (size_t next = 0; next != values.size(); ++next)
    if (const Node *producer = values[next]->producer(); producer && passesDigitsOn(*producer)) {
      nodes.insert(producer);
      needOperandsOf(*producer);
    }
  // The way to a pole also includes the curve with which it starts.
  for (size_t next = 0; next != nearPoles.size(); ++next) {
    const Node *producer = ops::knownProducerOf(nearPoles[next]);
    if (producer && passesDigitsOn(*producer))
      insertAll(nearPoles,
                llvm::make_filter_range(producer->operands(), [&](const Value *each) { return isFloat(each); }));
    if (producer && (passesDigitsOn(*producer) || ops::rowOf(*producer)->range == Range::Bounded))
      nodes.insert(producer);
  }
  return nodes;
}

void Narrowing::warnOfUnknownTypes() const {
  auto isUntyped = [&](const Value *value) { return value && !context.shapes().typeOf(value).isKnown(); };
  auto lacksElementType = [&](const Value *value) {
    const Type &own = context.shapes().typeOf(value);
    return isUntyped(value) || (own.isTensor() && own.elementType() == ElementType::Unknown);
  };
  context.model().graph().walk([&](Graph &graph) {
    for (const Node &node : graph.nodes()) {
      const bool isRead = llvm::any_of(node.results(), [&](const Value *result) {
        return lacksElementType(result) && llvm::any_of(result->uses(), [](const Use &use) { return use.user(); });
      });
      if (isRead && llvm::none_of(node.operands(), lacksElementType))
        context.warn("the type that " + node.qualifiedOpType() +
                     " gives is unknown, so what follows it stays in float32");
    }
  });
}

/// Whether the operator takes the narrow type there, and the operand can afford it.
bool Narrowing::takesNarrow(const Node &node, size_t operand) const {
  const bool scalesCache = ops::is(node, Kind::Attention) && ops::hasRole(node, operand, Role::QuantizationScale);
  if (holdsPositions(node, operand) || scalesCache)
    return false;
  if (standardOp(node).empty())
    return ops::rowOf(node) && ops::rowOf(node)->range != Range::Unknown;
  return constraintAllows(node, operandConstraint(node, operand), type);
}

/// For a target that wants them so, quantizers work on float16 if that holds their scales exactly.
bool Narrowing::isHalfQuantizer(const Node &node) const {
  if (!context.target().quantization().wantsHalves || type != ElementType::Float16 ||
      !(isOp(node, "QuantizeLinear") || isOp(node, "DequantizeLinear")) || node.attribute("output_dtype") ||
      !isFloat(node.operand(1)) || !takesNarrow(node, 1))
    return false;
  const Tensor scales = constantOf(node.operand(1));
  return scales && Tensor::ofReals(type, scales.dims(), scales.reals()).reals() == scales.reals();
}

/// A Cast between a quantizer and its layer would keep the runtime from fusing the two.
void Narrowing::keepQuantizersWithReaders(Graph &graph) {
  auto isWide = [&](const Use &use) { return use.user() && !isNarrow(*use.user()); };
  const auto nodes = llvm::to_vector(llvm::make_pointer_range(graph.nodes()));
  for (const Node *node : llvm::reverse(nodes))
    if (isNarrow(*node) && isHalfQuantizer(*node) && llvm::any_of(node->result()->uses(), isWide))
      narrow.erase(node);
}

bool Narrowing::canBeNarrow(const Node &node) const {
  if (isHalfQuantizer(node))
    return true;
  const ops::Row *row = ops::rowOf(node);
  if (!row || row->range == Range::Unknown)
    return false;
  auto isTypedTensor = [&](const Value *value) {
    const Type &own = context.shapes().typeOf(value);
    return !value || (own.isTensor() && own.elementType() != ElementType::Unknown);
  };
  auto reachesKept = [](const Value *result) {
    return result &&
           llvm::any_of(result->uses(), [](const Use &use) { return use.user() && use.user()->isKept(); });
  };
  if (!llvm::all_of(node.operands(), isTypedTensor) || !llvm::all_of(node.results(), isTypedTensor) ||
      llvm::any_of(node.results(), reachesKept))
    return false;
  // Operands of one type change together. Without a schema, that is all of them.
  llvm::SmallDenseSet<StringRef> narrowed, wide;
  for (size_t index = 0; index < node.operands().size(); ++index)
    if (isFloat(node.operand(index)))
      (takesNarrow(node, index) ? narrowed : wide).insert(operandConstraint(node, index));
  if (llvm::any_of(wide, [&](StringRef constraint) { return narrowed.contains(constraint); }))
    return false;
  if (standardOp(node).empty())
    return !narrowed.empty();
  const StringRef constraint = resultConstraint(node, 0);
  if (!node.bodies().empty() || isOp(node, "Cast") || isOp(node, "ConstantOfShape"))
    return constraintAllows(node, constraint, type);
  return !isFloat(node.result()) || narrowed.contains(constraint);
}

/// A model in bfloat16 is meant for another runtime than the default target, which has few kernels for it.
bool Narrowing::keepsKernel(const Node &node) const {
  targets::Signature signature = targets::signatureOf(node, context.shapes());
  if (type == ElementType::BFloat16 || !context.target().runs(signature))
    return true;
  for (auto [index, operand] : llvm::enumerate(signature.operands))
    if (operand == ElementType::Float && takesNarrow(node, index))
      operand = type;
  signature.results.clear();
  return context.target().runs(signature);
}

/// Data that only moves between two float32 nodes is not cast there and back.
void Narrowing::keepMovesWide(Graph &graph) {
  llvm::DenseSet<const Node *> leadsToWide;
  auto readsWide = [&](const Use &use) {
    return !use.user() || leadsToWide.contains(use.user()) || wantsNarrow(*use.user(), use.index()) != true;
  };
  const auto nodes = llvm::to_vector(llvm::make_pointer_range(graph.nodes()));
  for (const Node *node : llvm::reverse(nodes))
    if (onlyMovesData(*node) && isNarrow(*node) && isFloat(node->result()) &&
        llvm::all_of(node->result()->uses(), readsWide))
      leadsToWide.insert(node);
  for (const Node *node : nodes) {
    const Node *source = leadsToWide.contains(node) ? node->operand(0)->producer() : nullptr;
    if (source && source->opType() != "Constant" && !isNarrow(*source))
      narrow.erase(node);
  }
}

std::optional<bool> Narrowing::wantsNarrow(const Node &node, size_t operand) const {
  const bool takes = takesNarrow(node, operand);
  const bool onlyReadsShape = ops::kindOf(node) == Kind::Generator && !isFloat(node.result());
  if (takes && !node.isKept() &&
      (onlyReadsShape || (isOp(node, "Cast") && (isNarrow(node) || !isFloat(node.result())))))
    return std::nullopt;
  return takes && isNarrow(node);
}

bool Narrowing::yieldsNarrow(const Node &node, size_t result) const {
  if (!isNarrow(node))
    return false;
  // Of the further results of an operator without a schema, statistics stay float32.
  if (standardOp(node).empty())
    return result == 0 || ops::kindOf(node) != Kind::Normalization || result > 2;
  const StringRef constraint = resultConstraint(node, result);
  auto isNarrowedAlike = [&](size_t operand) {
    return takesNarrow(node, operand) && operandConstraint(node, operand) == constraint;
  };
  // A state that no operand brings in has the type of the data.
  const bool isFreshState =
      ops::kindOf(node) == Kind::Attention && llvm::none_of(llvm::seq(node.operands().size()), [&](size_t operand) {
        return node.operand(operand) && operandConstraint(node, operand) == constraint;
      });
  return constraint == resultConstraint(node, 0) || isFreshState ||
         llvm::any_of(llvm::seq(node.operands().size()), isNarrowedAlike);
}

Tensor Narrowing::narrowed(const Tensor &tensor) const {
  ONNXOPT_ASSERT(tensor.elementType() == ElementType::Float);
  const bool isHalf = type == ElementType::Float16;
  const double largest = isHalf ? largestHalf : 0x1.FEp127;
  // Three quarters of the range leave room for a score to be added.
  const double far = isHalf ? 0x1.8p15 : 0x1.8p127;
  return Tensor::computed(type, tensor.dims(), [=](int64_t first, llvm::MutableArrayRef<double> values) {
    tensor.readReals(first, values);
    for (double &value : values)
      if (std::abs(value) > largest && std::isfinite(value)) [[unlikely]]
        value = std::copysign(far, value);
  });
}

} // namespace onnxopt
