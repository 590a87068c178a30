// Rotates the two halves x1 and x2 of each head, spelt in either of two ways:
//   x * cos + Concat(-x2, x1) * sin,  where both halves of cos and of sin are the same
//   Concat(x1 * cos - x2 * sin, x2 * cos + x1 * sin)
// The angles must be the same for all heads. Rotations of neighbouring pairs stay as they are.
#include "Transformers/Heads.h"

namespace onnxopt {

using namespace matchers;

namespace {

constexpr int maxStepsToAngles = 12;

struct Rotation {
  Value *x, *cos, *sin;
};

bool isAlongLast(const Node &node, Rewriter &rewriter) {
  return axisOf(node, 0, rewriter) == rewriter.rankOf(node.operand(0)) - 1;
}

/// The value of which `half` is the first or second half along the last axis.
Value *wholeOf(const Value *half, int which, Rewriter &rewriter) {
  Node *node = producerOf(half);
  if (!node || node->operands().empty())
    return nullptr;
  const Type &whole = rewriter.typeOf(node->operand(0));
  const Dim length = rewriter.typeOf(half).dim(-1);
  if (!length.isConstant() || !provablyEqual(whole.dim(-1), length * 2))
    return nullptr;
  if (node->opType() == "Split") {
    const bool isThatHalf =
        node->results().size() == 2 && node->result(which) == half && isAlongLast(*node, rewriter);
    return isThatHalf ? node->operand(0) : nullptr;
  }
  const auto ranges = node->opType() == "Slice" ? rewriter.shapes().rangesOf(*node) : std::nullopt;
  const bool fits = ranges && llvm::all_of(*ranges, [](const SliceRange &range) { return range.step == 1; }) &&
                    provablyEqual(ranges->back().start, length * which) &&
                    provablyEqual(whole.shape().drop_back(), rewriter.typeOf(half).shape().drop_back());
  return fits ? node->operand(0) : nullptr;
}

bool hasEqualHalves(const Value *value, Rewriter &rewriter, int depth = 0) {
  const Type &type = rewriter.typeOf(value);
  if (type.rank() == 0 || type.dim(-1).is(1))
    return true;
  if (const Tensor tensor = constantOf(value); tensor && tensor.isNumeric() && tensor.numElements() != 0) {
    const Tensor::View view(tensor);
    const size_t half = tensor.byteSize() / tensor.numElements() * (tensor.dims().back() / 2);
    for (StringRef rest = view.bytes(); !rest.empty(); rest = rest.substr(2 * half))
      if (rest.take_front(half) != rest.substr(half, half))
        return false;
    return true;
  }
  Node *node = depth < maxStepsToAngles ? producerOf(value) : nullptr;
  if (!node)
    return false;
  auto holdsOf = [&](const Value *operand) { return !operand || hasEqualHalves(operand, rewriter, depth + 1); };
  if (node->opType() == "Concat" && isAlongLast(*node, rewriter))
    return node->operands().size() == 2 && node->operand(0) == node->operand(1);
  if (ops::isElementwise(*node) || node->opType() == "Concat")
    return llvm::all_of(node->operands(), holdsOf);
  const auto transpose = ops::Transpose::match(*node);
  const auto perm = transpose ? transpose->perm(type.rank()) : std::nullopt;
  const bool keepsRows =
      hasTrait(*node, Trait::Reshaping) || node->opType() == "Expand" || node->opType() == "Slice" ||
      (node->opType() == "Gather" && !isAlongLast(*node, rewriter)) || (perm && perm->back() == type.rank() - 1);
  return keepsRows && provablyEqual(type.dim(-1), rewriter.typeOf(node->operand(0)).dim(-1)) &&
         holdsOf(node->operand(0));
}

std::optional<Rotation> asSum(const Node &add, Rewriter &rewriter) {
  Rotation rotation{};
  Value *second = nullptr;
  Node *concat = nullptr;
  const auto firstHalf = m_Where([&](const Value *first) {
    rotation.x = wholeOf(first, 0, rewriter);
    return rotation.x && rotation.x == wholeOf(second, 1, rewriter) && isAlongLast(*concat, rewriter);
  });
  const auto turned = m_Node(concat, m_Op("Concat", m_Op("Neg", m_Value(second)), firstHalf));
  if (matches(add,
              m_Add(m_Mul(turned, m_Value(rotation.sin)), m_Mul(m_Deferred(rotation.x), m_Value(rotation.cos)))))
    return rotation;
  return std::nullopt;
}

std::optional<Rotation> asHalves(const Node &concat, Rewriter &rewriter) {
  Rotation rotation{};
  Value *first = nullptr, *second = nullptr;
  const auto firstHalf = m_Value(first, m_Where([&](const Value *half) {
                                   rotation.x = wholeOf(half, 0, rewriter);
                                   return rotation.x != nullptr;
                                 }));
  const auto secondHalf =
      m_Value(second, m_Where([&](const Value *half) { return wholeOf(half, 1, rewriter) == rotation.x; }));
  const auto front = m_Sub(m_Mul(firstHalf, m_Value(rotation.cos)), m_Mul(secondHalf, m_Value(rotation.sin)));
  const auto back = m_Add(m_Mul(m_Deferred(second), m_Deferred(rotation.cos)),
                          m_Mul(m_Deferred(first), m_Deferred(rotation.sin)));
  if (matches(concat, m_Op("Concat", front, back)) && isAlongLast(concat, rewriter))
    return rotation;
  return std::nullopt;
}

/// The operator wants the angles as [batch, position, features / 2], with nothing left to broadcast.
Value *buildAngles(Value *angles, int64_t headAxis, const Heads &x, Rewriter &rewriter) {
  const int64_t half = x.dim(3).lowerBound() / 2, rank = rewriter.rankOf(angles);
  if (rank < 4)
    angles = ops::Unsqueeze::build(rewriter, angles, allAxes(4 - rank));
  angles = ops::Slice::build(rewriter, ops::Squeeze::build(rewriter, angles, headAxis), {{2, 0, half, 1}});
  Value *shape =
      rewriter.create("Concat", {x.buildLength(0, rewriter), x.buildLength(2, rewriter), rewriter.int64s(half)},
                      Attribute::ofInt("axis", 0));
  return rewriter.create("Expand", {angles, shape});
}

} // namespace

Outcome fuseRotaryEmbedding(Node &root, Rewriter &rewriter) {
  const bool isSum = root.opType() == "Add";
  const auto rotation = isSum ? asSum(root, rewriter) : asHalves(root, rewriter);
  if (!rotation)
    return rewriter.noMatch();
  const Type type = rewriter.typeOf(rotation->x), result = rewriter.typeOf(root.result());
  if (!canFuseInto("RotaryEmbedding", type.elementType(), rewriter))
    return rewriter.decline("RotaryEmbedding needs opset 23, and a real type of at most 32 bits");
  if (type.rank() != 4 || result.rank() != 4 ||
      !llvm::all_of(allAxes(4), [&](int64_t axis) { return provablyEqual(type.dim(axis), result.dim(axis)); }))
    return rewriter.decline("the heads are not of rank 4, or the angles may widen them");
  if (isSum && !(hasEqualHalves(rotation->cos, rewriter) && hasEqualHalves(rotation->sin, rewriter)))
    return rewriter.decline("the two halves may turn by different angles");
  auto isShared = [&](int64_t axis) {
    return type.dim(axis).isConstant() &&
           llvm::all_of(std::array{rotation->cos, rotation->sin}, [&](Value *angles) {
             return rewriter.rankOf(angles) < 4 - axis || rewriter.typeOf(angles).dim(axis - 4).is(1);
           });
  };
  if (!isShared(1) && !isShared(2))
    return rewriter.decline("the angles differ from head to head");
  const int64_t headAxis = isShared(1) ? 1 : 2;
  const Heads x = Heads::of(rotation->x, {0, headAxis, 3 - headAxis, 3}, rewriter);
  Value *cos = buildAngles(rotation->cos, headAxis, x, rewriter),
        *sin = buildAngles(rotation->sin, headAxis, x, rewriter);
  Value *turned = x.isPacked() ? rewriter.create("RotaryEmbedding", {x.buildPacked(rewriter), cos, sin},
                                                 Attribute::ofInt("num_heads", x.dim(1).lowerBound()))
                               : rewriter.create("RotaryEmbedding", {x.build(rewriter), cos, sin});
  if (x.isPacked())
    turned = unpack(turned, x.dim(1).lowerBound(), x.dim(3).lowerBound(), rewriter);
  return rewriter.replaceWith(
      x.isPacked() == (headAxis == 1) ? ops::Transpose::build(rewriter, turned, {0, 2, 1, 3}) : turned);
}

} // namespace onnxopt
