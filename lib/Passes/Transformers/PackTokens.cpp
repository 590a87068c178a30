// Leaves the padding of a batch out of the layers that treat each token by itself. They run on [1, tokens,
// features] of the tokens that count, and a Gather spreads those out again where attention needs its rows.
//
// Which tokens count is found in each run: the first of each row, those that some mask of attention lets through,
// and those that a pooling mask does not zero. That is legal for values of which no output needs another token. So
// a classifier or a pooled embedding gains, and a model that gives all its positions stays as it is.
#include "Transformers/Heads.h"
#include "Transformers/Mask.h"

#include <llvm/ADT/SetVector.h>

namespace onnxopt {

using namespace builders;
using namespace matchers;
using enum ElementType;

namespace {

/// A key whose mask is so far below the highest of its row gets no weight at all. Masks go down to -10,000 or
/// further.
constexpr double hidingDistance = 5000;

/// Where a value has its batch and its tokens.
struct Axes {
  bool operator==(const Axes &) const = default;
  int64_t batch, tokens;
};

constexpr Axes inFront = {0, 1};

/// A Softmax over keys that a mask hides.
std::optional<AttentionScores> maskedScoresOf(const Node *softmax, Rewriter &rewriter) {
  if (!softmax || !isOp(*softmax, "Softmax") || rewriter.rankOf(softmax->result()) != 4 ||
      !isAlongLastAxis(*softmax, rewriter) || !softmax->operand(0)->hasOneUse())
    return std::nullopt;
  auto scores = AttentionScores::of(softmax->operand(0), /*masksFit=*/false, rewriter);
  auto reshapes = [](const AttentionScores::Step &step) { return ops::is(*step.node, ops::Kind::Reshaping); };
  auto masks = [](const AttentionScores::Step &step) {
    return isOp(*step.node, "Add") || isOp(*step.node, "Where");
  };
  if (!scores || scores->refusal || llvm::any_of(scores->steps, reshapes) || llvm::none_of(scores->steps, masks) ||
      rewriter.rankOf(scores->product->operand(1)) != 4)
    return std::nullopt;
  return scores;
}

bool isMaskedAttention(const Node &node) {
  return isOp(node, "Attention") && node.operands().size() == 4 && node.results().size() == 1 && node.operand(3) &&
         node.intAttribute("is_causal", 0) == 0 && node.intAttribute("left_window_size", -1) < 0 &&
         node.intAttribute("right_window_size", -1) < 0;
}

/// The Softmax that gives these weights, perhaps through Where(IsNaN(w), 0, w).
const Node *softmaxBehind(const Value *weights) {
  const Node *guard = producerOf(weights, "Where");
  return producerOf(guard && fillOf(guard->operand(1)) == 0 ? guard->operand(2) : weights, "Softmax");
}

bool takesOnlyFirst(Node &node, Rewriter &rewriter) {
  if (const auto slice = ops::Slice::match(node))
    return slice->ranges.size() == 1 && slice->ranges[0].axis == 1 && slice->ranges[0].start == 0 &&
           slice->ranges[0].end == 1 && slice->ranges[0].step == 1;
  return isOp(node, "Gather") && axisOf(node, 0, rewriter) == 1 && scalarOf(node.operand(1)) == 0;
}

bool isGivenMask(const Value *value) {
  while (producerOf(value) && (isOp(*value->producer(), "Cast") || ops::rearranges(*value->producer())))
    value = value->producer()->operand(0);
  return value->isInput() && kindOfInput(value->name(), value->statedType()) == InputKind::Mask;
}

/// 1 for each key that some query may see, as [batch, keys] or what broadcasts to that.
Term visibleKeys(const Term &given) {
  const Term mask = given.unsqueeze(allAxes(4 - given.rank()));
  const Term isVisible = mask.element() == Bool ? mask : ~(mask < mask.reduce("ReduceMax", 3) - hidingDistance);
  return isVisible.cast(Float).reduce("ReduceMax", {1, 2}, false);
}

/// Finds the values of which only the tokens that count are needed, from the outputs back.
class Needs {
public:
  Needs(const Dim &batch, const Dim &length, Rewriter &rewriter)
      : batch(batch), length(length), rewriter(rewriter) {
    const auto nodes = llvm::to_vector(llvm::make_pointer_range(rewriter.graph().nodes()));
    for (Node *node : llvm::reverse(nodes)) {
      rewriter.insertBefore(*node);
      noteWhatItIgnores(*node);
      followOperands(*node);
    }
  }

  /// In the order of the graph, backwards.
  std::vector<Node *> packable;
  /// Each is above 0 for some tokens that count.
  llvm::SetVector<Value *> flags;

private:
  bool hasTokens(const Value *value, Axes axes) const {
    const Type &type = rewriter.typeOf(value);
    return type.rank() > std::max(axes.batch, axes.tokens) && provablyEqual(type.dim(axes.batch), batch) &&
           provablyEqual(type.dim(axes.tokens), length);
  }

  bool markUse(const Node &node, unsigned operand, Axes axes) {
    if (!hasTokens(node.operand(operand), axes))
      return false;
    sparingUses.try_emplace({&node, operand}, axes);
    return true;
  }

  void noteWhatItIgnores(Node &node) {
    const Site site(node, rewriter);
    if (const auto scores = maskedScoresOf(&node, rewriter); scores && markUse(*scores->product, 1, {0, 3}))
      flags.insert(visibleKeys(site.term(scores->buildMask(nullptr, rewriter))).value());
    const auto mixed =
        isOp(node, "MatMul") ? maskedScoresOf(softmaxBehind(node.operand(0)), rewriter) : std::nullopt;
    if (mixed && hasTokens(mixed->product->operand(1), {0, 3}) && rewriter.rankOf(node.operand(1)) == 4)
      markUse(node, 1, {0, 2});
    if (isMaskedAttention(node) && provablyEqual(byNames(site[3].length(-1).dim), byNames(length)) &&
        markUse(node, 1, {0, site[1].rank() - 2})) {
      markUse(node, 2, {0, site[2].rank() - 2});
      flags.insert(visibleKeys(site[3]).value());
    }
    if (takesOnlyFirst(node, rewriter))
      markUse(node, 0, inFront);
    for (const unsigned side : {0, 1})
      if (isOp(node, "Mul") && isGivenMask(node.operand(side)) && rewriter.rankOf(node.operand(side)) == 3 &&
          rewriter.rankOf(node.operand(1 - side)) == 3 && markUse(node, 1 - side, inFront))
        flags.insert(op("Abs", site[side].cast(Float)).reduce("ReduceMax", 2, false).value());
  }

  /// Those that all uses of the value agree on.
  std::optional<Axes> sparedAxesOf(const Value *value) const {
    std::optional<Axes> common;
    for (const Use &use : value->uses()) {
      if (use.user() && isOp(*use.user(), "Shape"))
        continue;
      const auto found = sparingUses.find({use.user(), use.index()});
      if (found == sparingUses.end() || common.value_or(found->second) != found->second)
        return std::nullopt;
      common = found->second;
    }
    return common;
  }

  void followOperands(Node &node) {
    const std::optional<Axes> axes =
        node.result() && !node.result()->isKept() ? sparedAxesOf(node.result()) : std::nullopt;
    const auto batches = axes ? operandAxesAlong(node, axes->batch, false, rewriter) : std::nullopt;
    const auto tokens = batches ? operandAxesAlong(node, axes->tokens, false, rewriter) : std::nullopt;
    if (!tokens)
      return;
    auto hasFeatures = [&](const Value *value) {
      return rewriter.rankOf(value) == 3 && rewriter.typeOf(value).dim(2).lowerBound() > 0 &&
             rewriter.typeOf(value).dim(2).isConstant();
    };
    bool isPackable = *axes == inFront && hasFeatures(node.result()) && !ops::is(node, ops::Kind::Reshaping);
    for (auto [operand, ofBatch, ofTokens] : llvm::enumerate(*batches, *tokens)) {
      if (ofBatch >= 0 && ofTokens >= 0)
        markUse(node, operand, {ofBatch, ofTokens});
      isPackable &= (ofBatch < 0 && ofTokens < 0) ||
                    (Axes{ofBatch, ofTokens} == inFront && hasFeatures(node.operand(operand)));
    }
    if (isPackable)
      packable.push_back(&node);
  }

  const Dim batch, length;
  Rewriter &rewriter;
  llvm::DenseMap<std::pair<const Node *, unsigned>, Axes> sparingUses;
};

llvm::DenseSet<const Node *> nodesLeadingTo(ArrayRef<Value *> values) {
  llvm::DenseSet<const Node *> nodes;
  for (SmallVector<Value *> pending(values); !pending.empty();)
    if (const Node *node = pending.pop_back_val()->producer(); node && nodes.insert(node).second)
      node->forEachRead([&](Value &read) { pending.push_back(&read); });
  return nodes;
}

/// As opposed to a mask that follows from constants and shapes, which hides no padding.
bool readsInputs(ArrayRef<Value *> flags) {
  auto reached = collect<llvm::SetVector<const Value *>>(flags);
  for (size_t next = 0; next != reached.size(); ++next)
    if (const Node *node = reached[next]->producer(); node && !isOp(*node, "Shape"))
      node->forEachRead([&](Value &read) { reached.insert(&read); });
  return llvm::any_of(reached, [](const Value *value) { return value->isInput(); });
}

class Packer {
public:
  /// `like` is [batch, tokens, features].
  Packer(ArrayRef<Value *> flags, const Term &like) : rewriter(like.rewriter()) {
    Term sum = (positions(rewriter, like.length(1)) < 1).cast(Float);
    for (Value *each : flags)
      sum = sum + Term(rewriter, each);
    const Term counts = (sum > 0).expand({like.length(0), like.length(1)}).flat();
    kept = op("NonZero", counts);
    // A token that does not count gets the numbers of an earlier one in its row, which are as finite as its own.
    slots = (op("CumSum", {counts.cast(Int64), Length(0).asScalar(rewriter)}) - 1)
                .reshape({like.length(0), like.length(1)});
  }

  void pack(Node &node, bool isReadUnpacked) {
    rewriter.insertBefore(node);
    const Site site(node, rewriter);
    const Integers axes = required(operandAxesAlong(node, 1, false, rewriter));
    Terms operands = site.operands();
    for (auto [operand, axis] : llvm::zip_equal(operands, axes))
      operand = axis < 0 ? operand : packedOf(operand);
    const Term result = packed[node.result()] = site.same(operands)[0];
    if (isReadUnpacked)
      unpacked.emplace_back(&node, result.squeeze(0).gather(0, slots));
  }

  void finish() {
    for (const auto &[node, whole] : unpacked)
      rewriter.replace(*node, whole.value());
  }

private:
  Term packedOf(const Term &x) {
    Term &known = packed[x.value()];
    return known = known ? known : x.flattenedAt(2).gather(0, kept);
  }

  Rewriter &rewriter;
  /// [1, tokens that count], and [batch, tokens].
  Term kept, slots;
  llvm::DenseMap<const Value *, Term> packed;
  SmallVector<std::pair<Node *, Term>> unpacked;
};

/// The batch and the length of the keys, if a mask hides some.
std::optional<std::pair<Dim, Dim>> maskedKeysOf(const Node &node, Rewriter &rewriter) {
  if (const auto scores = maskedScoresOf(&node, rewriter)) {
    const Type &keys = rewriter.typeOf(scores->product->operand(1));
    return std::pair(keys.dim(0), keys.dim(3));
  }
  const Type &keys = rewriter.typeOf(node.operand(1));
  return isMaskedAttention(node) && keys.hasRank() ? std::optional(std::pair(keys.dim(0), keys.dim(-2)))
                                                   : std::nullopt;
}

/// The root is the first masked attention.
Outcome packTokens(Node &root, Rewriter &rewriter) {
  const auto [batch, length] = required(maskedKeysOf(root, rewriter));
  for (const Node &earlier : root.graph().nodes()) {
    if (&earlier == &root)
      break;
    require(!maskedKeysOf(earlier, rewriter));
  }
  Needs needs(batch, length, rewriter);
  for (const Value *flag : needs.flags)
    require(broadcastsInto(rewriter.typeOf(flag).shape(), {batch, length}), "several masks may share its tokens");
  require(readsInputs(needs.flags.getArrayRef()), "no input says what is padding");
  const llvm::DenseSet<const Node *> forMasks = nodesLeadingTo(needs.flags.getArrayRef());
  std::erase_if(needs.packable, [&](const Node *node) { return forMasks.contains(node); });
  require(llvm::any_of(needs.packable, [](const Node *node) { return ops::is(*node, ops::Kind::LinearLayer); }),
          "its outputs need the padded positions too");

  const auto inside = collect<llvm::DenseSet<const Node *>>(needs.packable);
  Node &first = *needs.packable.back();
  rewriter.insertBefore(first);
  const Integers axes = required(operandAxesAlong(first, 1, false, rewriter));
  Packer packer(needs.flags.getArrayRef(), {rewriter, first.operand(llvm::find(axes, 1) - axes.begin())});
  for (Node *node : llvm::reverse(needs.packable))
    packer.pack(*node,
                llvm::any_of(node->result()->uses(), [&](const Use &use) { return !inside.contains(use.user()); }));
  packer.finish();
  return rewriter.done();
}

} // namespace

void registerPackTokens(Registry &registry) {
  registry.addPatterns("less-work",
                       Pattern("pack-tokens",
                               "Leave the padding of a batch out of the layers that treat each token by itself",
                               "Attention Softmax", packTokens)
                           .allowGrowth()
                           .believeNames());
}

} // namespace onnxopt
