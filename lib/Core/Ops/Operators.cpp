// Facts about operators that their schemas do not state.
#include "Ops/Schema.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>

namespace onnxopt {
namespace {

unsigned traitsOf(StringRef opType) {
  static const auto table = [] {
    const std::pair<Trait, StringRef> lists[] = {
        {Trait::Unary,
         "Abs Acos Acosh Asin Asinh Atan Atanh BitwiseNot Cast Ceil Celu Clip Cos Cosh Elu Erf Exp Floor "
         "Gelu HardSigmoid HardSwish IsInf IsNaN LeakyRelu Log Mish Neg Not Reciprocal Relu Round Selu "
         "Shrink Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Swish Tan Tanh ThresholdedRelu"},
        {Trait::Broadcasting,
         "Add And BitShift BitwiseAnd BitwiseOr BitwiseXor Div Equal Greater GreaterOrEqual Less "
         "LessOrEqual Max Mean Min Mod Mul Or Pow Sub Sum Where Xor"},
        {Trait::Commutative, "Add And BitwiseAnd BitwiseOr BitwiseXor Equal Mul Or Xor"},
        {Trait::Predicate, "And Equal Greater GreaterOrEqual IsInf IsNaN Less LessOrEqual Not Or Xor"},
        {Trait::Reduction,
         "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd "
         "ReduceSum ReduceSumSquare"},
        {Trait::Reshaping, "Flatten Reshape Squeeze Unsqueeze"},
        {Trait::Random, "Bernoulli Multinomial RandomNormal RandomNormalLike RandomUniform RandomUniformLike"},
        {Trait::Quantization, "DequantizeLinear DynamicQuantizeLinear QuantizeLinear"},
        {Trait::Selecting, "Compress NonMaxSuppression NonZero Squeeze StringNormalizer StringSplit Unique"},
        {Trait::Idempotent, "Abs Ceil Floor Relu Round Sign"},
        {Trait::Rearranging,
         "DepthToSpace Expand Flatten Gather GatherElements GatherND Reshape Slice SpaceToDepth "
         "Split Squeeze Tile Transpose Unsqueeze"},
    };
    llvm::StringMap<unsigned> traits;
    for (auto [trait, names] : lists)
      for (StringRef name : llvm::split(names, ' '))
        traits[name] |= static_cast<unsigned>(trait);
    return traits;
  }();
  return table.lookup(opType);
}

bool mayDropAtRandom(const Node &dropout) {
  if (dropout.graph().opset() < 7)
    return dropout.intAttribute("is_test", 0) == 0;
  return dropout.operand(2) && constantSplat(dropout.operand(2)) != 0 && constantSplat(dropout.operand(1)) != 0;
}

bool isPureWithin(const Node &node, function_ref<bool(const Node &)> isCustomPure,
                  llvm::DenseSet<const Function *> &seen) {
  auto graphs = node.bodies();
  if (const Function *callee = node.callee()) {
    if (seen.insert(callee).second) {
      graphs.push_back(&callee->body());
      llvm::append_range(graphs, callee->defaultGraphs());
    }
  } else if (!fitsSchema(node)) {
    if (!isCustomPure(node))
      return false;
  } else if ((traitsOf(node.opType()) & static_cast<unsigned>(Trait::Random)) != 0 ||
             (node.opType() == "Dropout" && mayDropAtRandom(node))) {
    return false;
  }
  return llvm::all_of(graphs, [&](Graph *graph) {
    return llvm::all_of(graph->nodes(), [&](Node &inner) { return isPureWithin(inner, isCustomPure, seen); });
  });
}

Tensor tensorIn(const Attribute &attribute) {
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
  return kind == Kind::Tensor ? attribute.tensors()[0] : Tensor();
}

} // namespace

bool hasTrait(const Node &node, Trait trait) {
  return (traitsOf(standardOp(node)) & static_cast<unsigned>(trait)) != 0;
}

Node *producerOf(const Value *value, StringRef opType) {
  Node *node = value ? value->producer() : nullptr;
  if (!node || node->isKept() || node->isErased() || (!opType.empty() && node->opType() != opType))
    return nullptr;
  return standardOp(*node).empty() ? nullptr : node;
}

bool isPure(const Node &node, function_ref<bool(const Node &)> isCustomPure) {
  llvm::DenseSet<const Function *> seen;
  return isPureWithin(node, isCustomPure, seen);
}

Tensor constantOf(const Value *value) {
  if (!value || value->isInput() || value->isKept())
    return {};
  Tensor tensor = value->initializer();
  if (const Node *node = producerOf(value, "Constant"); node && node->attributes().size() == 1)
    tensor = tensorIn(node->attributes()[0]);
  return tensor && tensor.isReadable() ? tensor : Tensor();
}

std::optional<SmallVector<int64_t>> constantIntegers(const Value *value) {
  const Tensor tensor = constantOf(value);
  if (!tensor || !isSignedInteger(tensor.elementType()) || tensor.numElements() > (1 << 16))
    return std::nullopt;
  return llvm::to_vector(tensor.integers());
}

std::optional<double> constantSplat(const Value *value) {
  const Tensor tensor = constantOf(value);
  return tensor ? tensor.splat() : std::nullopt;
}

} // namespace onnxopt
