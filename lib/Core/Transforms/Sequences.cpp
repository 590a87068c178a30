#include "onnxopt/Transforms/ControlFlow.h"

namespace onnxopt {

using namespace builders;
using namespace matchers;

namespace {

constexpr int64_t maxElements = 1024;

using Elements = SmallVector<Value *>;

std::optional<int64_t> integerOf(const Value *value) {
  const auto numbers = constantIntegers(value);
  return numbers && numbers->size() == 1 ? std::optional(numbers->front()) : std::nullopt;
}

/// The elements of a sequence that is built from known ones.
std::optional<Elements> elementsOf(const Value *sequence) {
  if (const Node *construct = producerOf(sequence, "SequenceConstruct"))
    return Elements(construct->operands());
  return producerOf(sequence, "SequenceEmpty") ? std::optional(Elements()) : std::nullopt;
}

/// The position that a SequenceAt, SequenceInsert or SequenceErase means, among `count` elements.
std::optional<int64_t> positionOf(const Node &node, int64_t count) {
  const bool inserts = node.opType() == "SequenceInsert";
  const int64_t last = inserts ? count : count - 1;
  const Value *given = node.operand(inserts ? 2 : 1);
  const auto written = given ? integerOf(given) : last;
  if (!written)
    return std::nullopt;
  return inserts && written == count ? written : normalizeAxis(*written, count);
}

} // namespace

Outcome constructSplitSequence(Node &node, Rewriter &rewriter) {
  const auto axis = axisOf(node, 0, rewriter);
  auto sizes = node.operand(1) ? constantIntegers(node.operand(1)) : Integers{1};
  if (!axis || !sizes || sizes->empty())
    return rewriter.decline({Refusal::Cause::Dynamic, "the pieces are not known"});
  if (!node.operand(1) || rewriter.rankOf(node.operand(1)) == 0) {
    const int64_t length = rewriter.typeOf(node.operand(0)).dim(*axis).constant().value_or(0),
                  chunk = sizes->front();
    if (length < 1 || chunk < 1 || length / chunk > maxElements)
      return rewriter.decline({Refusal::Cause::Dynamic, "the pieces are not known"});
    sizes->assign(length / chunk, chunk);
    if (length % chunk != 0)
      sizes->push_back(length % chunk);
  }
  // The specification ignores keepdims beside `split`.
  const bool dropsAxis = node.intAttribute("keepdims", 1) == 0;
  if (dropsAxis && node.operand(1) && rewriter.target().has(targets::Quirk::SplitToSequenceSqueezes))
    return rewriter.decline("runtimes differ on keepdims with a split operand");
  const bool squeezes = dropsAxis && !node.operand(1);

  Elements pieces(ops::Split::build(rewriter, node.operand(0), *axis, *sizes).results());
  for (Value *&piece : pieces)
    piece = squeezes ? ops::Squeeze::build(rewriter, piece, *axis) : piece;
  return rewriter.replaceWith(rewriter.create("SequenceConstruct", pieces));
}

Outcome resolveKnownSequence(Node &node, Rewriter &rewriter) {
  auto elements = elementsOf(node.operand(0));
  if (!elements || std::ssize(*elements) > maxElements)
    return rewriter.noMatch();
  const StringRef op = node.opType();
  const int64_t count = std::ssize(*elements);
  if (op == "SequenceLength")
    return rewriter.replaceWith(rewriter.constant(Tensor::ofIntegers(ElementType::Int64, {}, count)));
  if (op == "ConcatFromSequence") {
    const int64_t axis = node.intAttribute("axis", 0);
    if (count == 0)
      return rewriter.noMatch();
    for (Value *&element : *elements)
      element = node.intAttribute("new_axis", 0) != 0 ? ops::Unsqueeze::build(rewriter, element, axis) : element;
    return rewriter.replaceWith(rewriter.create("Concat", *elements, Attribute::ofInt("axis", axis)));
  }
  const auto position = positionOf(node, count);
  if (!position)
    return rewriter.decline({Refusal::Cause::Dynamic, "the position is not a constant in range"});
  if (op == "SequenceAt")
    return rewriter.replaceWith((*elements)[*position]);
  if (op == "SequenceInsert")
    elements->insert(elements->begin() + *position, node.operand(1));
  else
    elements->erase(elements->begin() + *position);
  return elements->empty() ? rewriter.noMatch()
                           : rewriter.replaceWith(rewriter.create("SequenceConstruct", *elements));
}

Outcome resolveOptional(Node &node, Rewriter &rewriter) {
  const Node *wrapper = producerOf(node.operand(0), "Optional");
  const Type::Kind kind = rewriter.typeOf(node.operand(0)).kind();
  if (node.operand(0) && !wrapper && kind != Type::Kind::Tensor && kind != Type::Kind::Sequence)
    return rewriter.noMatch();
  Value *element = wrapper ? wrapper->operand(0) : node.operand(0);
  if (node.opType() == "OptionalHasElement")
    return rewriter.replaceWith(scalar(rewriter, ElementType::Bool, element ? 1 : 0));
  return element ? rewriter.replaceWith(element) : rewriter.noMatch();
}

} // namespace onnxopt
