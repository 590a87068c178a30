// Normalizations that are spelt out, where the model's opset has an operator for them.
#include "Patterns/Families.h"

namespace onnxopt {

using namespace builders;
using namespace matchers;

namespace {

/// A mean that keeps its axes, which are the last ones.
struct TrailingMean {
  Value *data;
  int64_t axis; ///< The first of them, counted from the end.
};

std::optional<TrailingMean> trailingMeanOf(const Value *value, Rewriter &rewriter) {
  const auto mean = producerOf<ops::Reduce>(value);
  if (!mean || mean->node->opType() != "ReduceMean" || !mean->keepDims)
    return std::nullopt;
  const int64_t rank = rewriter.rankOf(mean->data());
  const auto axes = mean->axes(rank);
  if (!axes || axes->empty() || axes->front() + std::ssize(*axes) != rank)
    return std::nullopt;
  return TrailingMean{mean->data(), -std::ssize(*axes)};
}

/// x - mean(x), as that mean.
std::optional<TrailingMean> centringOf(const Value *value, Rewriter &rewriter) {
  const Node *sub = producerOf(value, "Sub");
  const auto mean = sub ? trailingMeanOf(sub->operand(1), rewriter) : std::nullopt;
  return mean && mean->data == sub->operand(0) ? mean : std::nullopt;
}

/// Whether `value` varies only along the normalized axes, and has their full lengths.
bool fitsAxes(const Value *value, const Type &data, int64_t axis, Rewriter &rewriter) {
  const Type &type = rewriter.typeOf(value);
  return type.rank() >= -axis && type.rank() <= data.rank() && product(type.shape().drop_back(-axis)).is(1) &&
         provablyEqual(type.shape().take_back(-axis), data.shape().take_back(-axis));
}

// d / Sqrt(mean(d * d) + epsilon) -> RMSNormalization(d), or LayerNormalization(x) where d is x - mean(x).
// The scale and the bias that follow are taken in.
Outcome fuseNormalization(Node &div, Rewriter &rewriter) {
  Value *variance = nullptr;
  double epsilon = 0;
  if (!matches(div.operand(1), m_Op("Sqrt", m_Add(m_Value(variance), m_Scalar(epsilon)))))
    return rewriter.noMatch();
  const Node *meanOfSquares = producerOf(variance, "ReduceMean");
  if (!meanOfSquares || squaredValue(meanOfSquares->operand(0), rewriter) != div.operand(0))
    return rewriter.noMatch();
  const auto mean = trailingMeanOf(variance, rewriter), centring = centringOf(div.operand(0), rewriter);
  if (!mean)
    return rewriter.decline("the mean is not over the last axes, or drops them");
  const bool isLayerNorm = centring && centring->axis == mean->axis;
  const StringRef op = isLayerNorm ? "LayerNormalization" : "RMSNormalization";
  Value *x = isLayerNorm ? centring->data : div.operand(0);
  const Type type = rewriter.typeOf(x);
  if (!opsetHas(div.graph(), op, type.elementType()))
    return rewriter.decline("the opset lacks " + op);
  if (type.elementType() == ElementType::Double)
    return rewriter.decline(op + " computes in float");
  if (!targetRuns(op, type.elementType(), rewriter))
    return rewriter.decline(rewriter.target().name() + " cannot run " + op + " on that type");
  const auto dims = constants(type.shape().take_back(-mean->axis));
  if (!dims || llvm::is_contained(*dims, 0) || !sameShape(type, rewriter.typeOf(div.result())))
    return rewriter.decline("the normalized axes are dynamic, or a constant widens the shape");

  Node *last = &div;
  auto takeNext = [&](StringRef opType) -> Value * {
    Node *user = last->result()->soleUser();
    Value *other = user && isOp(*user, opType) && !user->isKept() ? otherOperand(user, last->result()) : nullptr;
    if (!other || !fitsAxes(other, type, mean->axis, rewriter))
      return nullptr;
    last = user;
    rewriter.insertBefore(*user);
    const Tensor tensor = constantOf(other);
    return tensor && tensor.rank() != -mean->axis ? rewriter.constant(tensor.reshaped(*dims)) : other;
  };
  Value *scale = takeNext("Mul"), *bias = isLayerNorm ? takeNext("Add") : nullptr;
  if (!scale) {
    const Attribute one = Attribute::ofTensor("value", Tensor::ofReals(type.elementType(), 1, 1.0));
    scale = rewriter.create("ConstantOfShape", rewriter.int64s(*dims), one);
  }
  rewriter.replace(*last, rewriter.create(op, {x, scale, bias},
                                          {Attribute::ofInt("axis", mean->axis),
                                           Attribute::ofFloat("epsilon", static_cast<float>(epsilon))}));
  return rewriter.doneIfSmaller();
}

// Exp(x - max(x)) / sum(Exp(x - max(x))) -> Softmax(x) along one axis.
Outcome fuseSoftmax(Node &div, Rewriter &rewriter) {
  Value *x = nullptr, *largest = nullptr;
  if (!matches(div.operand(0), m_Op("Exp", m_Sub(m_Value(x), m_Value(largest)))))
    return rewriter.noMatch();
  const int64_t rank = rewriter.rankOf(x);
  auto axesOf = [&](Value *value, StringRef opType, const Value *data) {
    const auto reduce = producerOf<ops::Reduce>(value);
    const bool fits = reduce && reduce->node->opType() == opType && reduce->keepDims && reduce->data() == data;
    return fits ? reduce->axes(rank) : std::nullopt;
  };
  const auto axes = axesOf(div.operand(1), "ReduceSum", div.operand(0));
  if (!axes || axes != axesOf(largest, "ReduceMax", x) || axes->size() != 1)
    return rewriter.noMatch();
  Value *softmax = ops::Softmax::build(rewriter, "Softmax", x, axes->front(), rank);
  if (!softmax)
    return rewriter.decline("before opset 13 Softmax spans all axes from the given one on");
  return rewriter.replaceIfSmaller(softmax);
}

} // namespace

Patterns normalizationPatterns() {
  return {
      {"fuse-normalization", "Recognise LayerNormalization and RMSNormalization", "Div",
       unlessRoundingMatters(fuseNormalization)},
      {"fuse-softmax", "Recognise Softmax", "Div", unlessRoundingMatters(fuseSoftmax)},
  };
}

} // namespace onnxopt
