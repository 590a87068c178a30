// Rotates the two halves x1 and x2 of each head, spelt in either of two ways:
//   x * cos + Concat(-x2, x1) * sin,  where both halves of cos and of sin are the same
//   Concat(x1 * cos - x2 * sin, x2 * cos + x1 * sin)
// Or it rotates neighbouring pairs: x1 and x2 are then the even and the odd features, and are woven together where
// halves are joined. The angles must be the same for all heads.
#include "Transformers/RotaryEmbedding.h"
#include "Transformers/Heads.h"

namespace onnxopt {

using namespace matchers;

namespace {

constexpr int maxStepsToAngles = 12;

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

/// Whether `pairs` has the shape of `whole`, with the last axis cut into rows of two.
bool isInPairs(const Type &pairs, const Type &whole) {
  return whole.rank() > 0 && pairs.rank() == whole.rank() + 1 && pairs.dim(-1).is(2) &&
         provablyEqual(pairs.shape().drop_back(2), whole.shape().drop_back());
}

/// The value of which `part` holds the even features, or the odd ones.
Value *wholeOfAlternate(const Value *part, int which, Rewriter &rewriter) {
  Node *node = producerOf(part);
  if (node && node->opType() == "Gather") {
    const Node *reshape = producerOf(node->operand(0), "Reshape");
    const bool fits = reshape && isAlongLast(*node, rewriter) && rewriter.rankOf(node->operand(1)) == 0 &&
                      scalarOf(node->operand(1)) == which &&
                      isInPairs(rewriter.typeOf(reshape->result()), rewriter.typeOf(reshape->operand(0)));
    return fits ? reshape->operand(0) : nullptr;
  }
  const auto ranges = node && node->opType() == "Slice" ? rewriter.shapes().rangesOf(*node) : std::nullopt;
  if (!ranges || ranges->empty())
    return nullptr;
  const Type &whole = rewriter.typeOf(node->operand(0));
  const SliceRange &last = ranges->back();
  const bool fits =
      last.step == 2 && last.start.is(which) && last.length.isConstant() &&
      provablyEqual(whole.dim(-1), last.length * 2) &&
      llvm::all_of(llvm::drop_end(*ranges), [](const SliceRange &range) { return range.step == 1; }) &&
      provablyEqual(whole.shape().drop_back(), rewriter.typeOf(part).shape().drop_back());
  return fits ? node->operand(0) : nullptr;
}

/// The two values that make up the features of another: side by side, or woven together.
struct Parts {
  static std::optional<Parts> of(const Value *value, Rewriter &rewriter) {
    Node *node = producerOf(value);
    const bool areWoven =
        node && node->opType() == "Reshape" && isInPairs(rewriter.typeOf(node->operand(0)), rewriter.typeOf(value));
    const Node *concat = areWoven ? producerOf(node->operand(0)) : node;
    if (!concat || concat->opType() != "Concat" || concat->operands().size() != 2 ||
        !isAlongLast(*concat, rewriter))
      return std::nullopt;
    Parts parts{concat->operand(0), concat->operand(1), areWoven};
    if (!areWoven)
      return parts;
    for (Value **part : {&parts.first, &parts.second}) {
      const Node *unsqueeze = producerOf(*part);
      if (!unsqueeze || !ops::is(*unsqueeze, ops::Kind::Reshaping) || !rewriter.typeOf(*part).dim(-1).is(1) ||
          !provablyEqual(rewriter.typeOf(*part).shape().drop_back(),
                         rewriter.typeOf(unsqueeze->operand(0)).shape()))
        return std::nullopt;
      *part = unsqueeze->operand(0);
    }
    return parts;
  }

  /// The value that `part` is the first or second part of, if it is taken apart as these are joined.
  Value *sourceOf(const Value *part, int which, Rewriter &rewriter) const {
    return areWoven ? wholeOfAlternate(part, which, rewriter) : wholeOf(part, which, rewriter);
  }

  Value *first, *second;
  bool areWoven;
};

bool repeatsPartners(const Tensor &tensor, bool areNeighbours) {
  const Tensor::View view(tensor);
  const size_t run = tensor.byteSize() / tensor.numElements() * (areNeighbours ? 1 : tensor.dims().back() / 2);
  for (StringRef rest = view.bytes(); !rest.empty(); rest = rest.substr(2 * run))
    if (rest.take_front(run) != rest.substr(run, run))
      return false;
  return true;
}

/// Whether the node gives each element twice in a row.
bool doublesElements(Node &node, Rewriter &rewriter) {
  if (node.opType() == "Gather" && isAlongLast(node, rewriter)) {
    const Tensor indices = constantOf(node.operand(1));
    return indices && indices.rank() == 1 && indices.numElements() > 0 && repeatsPartners(indices, true);
  }
  const Node *source = ops::is(node, ops::Kind::Reshaping) ? producerOf(node.operand(0)) : nullptr;
  if (!source || !rewriter.typeOf(node.operand(0)).dim(-1).is(2))
    return false;
  const bool repeats = source->opType() == "Expand" || source->opType() == "Tile" ||
                       (source->opType() == "Concat" && llvm::all_equal(source->operands()));
  return repeats && rewriter.typeOf(source->operand(0)).dim(-1).is(1);
}

/// Whether the two features that turn together have the same element.
bool hasEqualPartners(const Value *value, bool areNeighbours, Rewriter &rewriter, int depth = 0) {
  const Type &type = rewriter.typeOf(value);
  if (type.rank() == 0 || type.dim(-1).is(1))
    return true;
  if (const Tensor tensor = constantOf(value); tensor && tensor.isNumeric() && tensor.numElements() != 0)
    return repeatsPartners(tensor, areNeighbours);
  Node *node = depth < maxStepsToAngles ? producerOf(value) : nullptr;
  if (!node)
    return false;
  auto holdsOf = [&](const Value *operand) {
    return !operand || hasEqualPartners(operand, areNeighbours, rewriter, depth + 1);
  };
  if (areNeighbours && doublesElements(*node, rewriter))
    return true;
  if (node->opType() == "Concat" && isAlongLast(*node, rewriter))
    return !areNeighbours && node->operands().size() == 2 && node->operand(0) == node->operand(1);
  if (ops::isElementwise(*node) || node->opType() == "Concat")
    return llvm::all_of(node->operands(), holdsOf);
  const auto transpose = ops::Transpose::match(*node);
  const auto perm = transpose ? transpose->perm(type.rank()) : std::nullopt;
  const bool keepsRows =
      ops::is(*node, ops::Kind::Reshaping) || node->opType() == "Expand" || node->opType() == "Slice" ||
      (node->opType() == "Gather" && !isAlongLast(*node, rewriter)) || (perm && perm->back() == type.rank() - 1);
  return keepsRows && provablyEqual(type.dim(-1), rewriter.typeOf(node->operand(0)).dim(-1)) &&
         holdsOf(node->operand(0));
}

std::optional<Rotation> asSum(const Node &add, Rewriter &rewriter) {
  Rotation rotation{};
  const auto turned = m_Where([&](const Value *value) {
    const auto parts = Parts::of(value, rewriter);
    const Node *negation = parts ? producerOf(parts->first, "Neg") : nullptr;
    if (!negation)
      return false;
    rotation.isOfNeighbours = parts->areWoven;
    rotation.x = parts->sourceOf(parts->second, 0, rewriter);
    return rotation.x && rotation.x == parts->sourceOf(negation->operand(0), 1, rewriter);
  });
  if (matches(add,
              m_Add(m_Mul(turned, m_Value(rotation.sin)), m_Mul(m_Deferred(rotation.x), m_Value(rotation.cos)))))
    return rotation;
  return std::nullopt;
}

std::optional<Rotation> asParts(const Node &root, Rewriter &rewriter) {
  const auto parts = Parts::of(root.result(), rewriter);
  if (!parts)
    return std::nullopt;
  Rotation rotation{nullptr, nullptr, nullptr, parts->areWoven};
  Value *first = nullptr, *second = nullptr;
  const auto firstPart = m_Value(first, m_Where([&](const Value *part) {
                                   rotation.x = parts->sourceOf(part, 0, rewriter);
                                   return rotation.x != nullptr;
                                 }));
  const auto secondPart =
      m_Value(second, m_Where([&](const Value *part) { return parts->sourceOf(part, 1, rewriter) == rotation.x; }));
  const auto front = m_Sub(m_Mul(firstPart, m_Value(rotation.cos)), m_Mul(secondPart, m_Value(rotation.sin)));
  const auto back = m_Add(m_Mul(m_Deferred(second), m_Deferred(rotation.cos)),
                          m_Mul(m_Deferred(first), m_Deferred(rotation.sin)));
  return matches(parts->first, front) && matches(parts->second, back) ? std::optional(rotation) : std::nullopt;
}

/// The operator wants the angles as [batch, position, features / 2], with nothing left to broadcast.
Value *buildAngles(Value *angles, int64_t step, int64_t headAxis, const Heads &x, Rewriter &rewriter) {
  const int64_t half = x.dim(3).lowerBound() / 2, rank = rewriter.rankOf(angles);
  if (rank < 4)
    angles = ops::Unsqueeze::build(rewriter, angles, allAxes(4 - rank));
  angles =
      ops::Slice::build(rewriter, ops::Squeeze::build(rewriter, angles, headAxis), {{2, 0, half * step, step}});
  Value *shape =
      rewriter.create("Concat", {x.buildLength(0, rewriter), x.buildLength(2, rewriter), rewriter.int64s(half)},
                      Attribute::ofInt("axis", 0));
  return rewriter.create("Expand", {angles, shape});
}

} // namespace

std::optional<Rotation> rotationOf(const Value &turned, Rewriter &rewriter) {
  const Node *root = producerOf(&turned);
  if (!root)
    return std::nullopt;
  return root->opType() == "Add" ? asSum(*root, rewriter) : asParts(*root, rewriter);
}

Outcome fuseRotaryEmbedding(Node &root, Rewriter &rewriter) {
  const bool isSum = root.opType() == "Add";
  const auto rotation = rotationOf(*root.result(), rewriter);
  if (!rotation)
    return rewriter.noMatch();
  const Type type = rewriter.typeOf(rotation->x), result = rewriter.typeOf(root.result());
  if (!canFuseInto("RotaryEmbedding", type.elementType(), rewriter))
    return rewriter.decline("RotaryEmbedding needs opset 23, and a float type of at most 32 bits");
  if (type.rank() != 4 || result.rank() != 4 ||
      !llvm::all_of(allAxes(4), [&](int64_t axis) { return provablyEqual(type.dim(axis), result.dim(axis)); }))
    return rewriter.decline("the heads are not of rank 4, or the angles may widen them");
  auto turnsAsOne = [&](const Value *angles) {
    return hasEqualPartners(angles, rotation->isOfNeighbours, rewriter);
  };
  if (isSum && !(turnsAsOne(rotation->cos) && turnsAsOne(rotation->sin)))
    return rewriter.decline(Twine(rotation->isOfNeighbours ? "two neighbours" : "the two halves") +
                            " may turn by different angles");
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
  const int64_t step = isSum && rotation->isOfNeighbours ? 2 : 1;
  Value *cos = buildAngles(rotation->cos, step, headAxis, x, rewriter),
        *sin = buildAngles(rotation->sin, step, headAxis, x, rewriter);
  SmallVector<Attribute> attributes;
  if (x.isPacked())
    attributes.push_back(Attribute::ofInt("num_heads", x.dim(1).lowerBound()));
  if (rotation->isOfNeighbours)
    attributes.push_back(Attribute::ofInt("interleaved", 1));
  Value *turned = rewriter.create(
      "RotaryEmbedding", {x.isPacked() ? x.buildPacked(rewriter) : x.build(rewriter), cos, sin}, attributes);
  if (x.isPacked())
    turned = unpack(turned, x.dim(1).lowerBound(), x.dim(3).lowerBound(), rewriter);
  return rewriter.replaceWith(
      x.isPacked() == (headAxis == 1) ? ops::Transpose::build(rewriter, turned, {0, 2, 1, 3}) : turned);
}

} // namespace onnxopt
