#include "onnxopt/Analysis/Decoder.h"

#include "Analysis/ShapeAnalysis.h"
#include "onnxopt/Ops/Operators.h"

namespace onnxopt {
namespace {

/// Among the operands of GroupQueryAttention.
constexpr unsigned pastKeyOperand = 3, cosinesOperand = 7, biasOperand = 10;

bool containsAnyOf(StringRef name, ArrayRef<StringRef> words) {
  return llvm::any_of(words, [&](StringRef word) { return name.contains_insensitive(word); });
}

bool isGroupQuery(const Node &node) { return node.qualifiedOpType() == "com.microsoft.GroupQueryAttention"; }

/// What a reader of a cache makes of it by appending to it; null for any other reader.
const Value *grownBy(const Use &use) {
  const Node *node = use.user();
  if (node && isGroupQuery(*node) && use.index() >= pastKeyOperand) {
    const Value *present = node->result(use.index() - pastKeyOperand + 1);
    const Node *choice = node->graph().parentNode();
    const ArrayRef<Value *> given = node->graph().outputs();
    return choice ? choice->result(llvm::find(given, present) - given.begin()) : present;
  }
  return node && isOp(*node, "Concat") && use.index() == 0 ? node->result() : nullptr;
}

SmallVector<std::string> namesOfNextCache(StringRef input) {
  SmallVector<std::string> names = {("new_" + input).str(), ("out_" + input).str(), (input + "_out").str()};
  for (const StringRef stem : {"past_key_values", "past"})
    if (const auto [before, after] = input.split(stem); input.contains(stem))
      names.push_back((before + "present" + after).str());
  return names;
}

/// One of 8 bits has further readers, in the branch for prompts.
bool isWrittenInPlace(const Value &cache) {
  auto writes = [](const Use &use) {
    return use.user() && isGroupQuery(*use.user()) && !use.user()->operand(biasOperand);
  };
  return llvm::any_of(cache.uses(), writes) &&
         (cache.hasOneUse() || cache.statedType().elementType() == ElementType::Int8);
}

/// The rows of the shortest table that a position picks from.
std::optional<int64_t> contextLengthOf(const Graph &graph, const Decoder &decoder) {
  SmallVector<const Value *> pending;
  llvm::copy_if(graph.inputs(), std::back_inserter(pending),
                [&](const Value *input) { return input->name() == decoder.positions.name; });
  SmallVector<const Value *> tables;
  while (!pending.empty())
    for (const Use &use : pending.pop_back_val()->uses()) {
      const Node *node = use.user();
      if (node && isOp(*node, "Gather") && use.index() == 1 && node->intAttribute("axis", 0) == 0)
        tables.push_back(node->operand(0));
      else if (node && use.index() == 0 && (ops::is(*node, ops::Kind::Reshaping) || isOp(*node, "Cast")))
        pending.push_back(node->result());
    }
  for (const Value *input : graph.inputs())
    for (const Use &use : input->uses())
      if (use.user() && isGroupQuery(*use.user()))
        tables.push_back(use.user()->operand(cosinesOperand));

  std::optional<int64_t> shortest;
  for (const Value *table : tables)
    if (const Tensor rows = constantOf(table); rows && rows.rank() == 2)
      shortest = std::min(shortest.value_or(INT64_MAX), rows.dims()[0]);
  return shortest;
}

Error addInput(const Value &value, Decoder &decoder) {
  const Decoder::Input input = {value.name().str(), value.statedType()};
  const InputKind kind = kindOfInput(input.name, input.type);
  const std::optional<size_t> next = input.type.rank() >= 3 ? nextCacheOf(value) : std::nullopt;
  const std::optional<int64_t> timeAxis = timeAxisOfCache(input.type);
  if (next && timeAxis && !isOfEncoder(input.name)) {
    decoder.caches.push_back({input, *next, *timeAxis});
    return Error::success();
  }

  const bool isMatrix = input.type.rank() == 2;
  Decoder::Input *role = nullptr;
  if (kind == InputKind::CacheSwitch)
    role = &decoder.cacheSwitch;
  else if (kind == InputKind::Mask && isMatrix)
    role = &decoder.mask;
  else if (kind == InputKind::Positions && isMatrix)
    role = &decoder.positions;
  else if (kind == InputKind::Other && isMatrix && isInteger(input.type.elementType()))
    role = &decoder.tokens;
  if (!role || *role || isOfEncoder(input.name))
    return fail("its input " + quote(input.name) + " is neither tokens, a mask, positions nor a cache that grows");
  *role = input;
  return Error::success();
}

Error findLogits(const Model &model, Decoder &decoder) {
  const Graph &graph = model.graph();
  auto candidates = filterToVector(llvm::seq(graph.outputs().size()), [&](size_t index) {
    return std::ranges::find(decoder.caches, index, &Decoder::Cache::output) == decoder.caches.end();
  });
  std::ranges::stable_partition(
      candidates, [&](size_t index) { return containsAnyOf(graph.outputs()[index]->name(), {"logit"}); });
  if (candidates.empty())
    return fail("it gives no logits");
  decoder.logits = candidates[0];
  const Value &logits = *graph.outputs()[decoder.logits];
  Type type = graph.statedOutputType(decoder.logits);
  if (type.rank() != 3 || !type.dim(2).isConstant())
    type = ShapeAnalysis(model).typeOf(&logits);
  if (type.rank() != 3 || !type.dim(2).isConstant() || !isReal(type.elementType()) ||
      containsAnyOf(logits.name(), {"hidden"}))
    return fail("its output " + quote(logits.name()) + " is not logits of [batch, positions, vocabulary]");
  decoder.vocabulary = type.dim(2).lowerBound();
  return Error::success();
}

} // namespace

InputKind kindOfInput(StringRef name, const Type &type) {
  const ElementType element = type.elementType();
  if (element == ElementType::Bool && containsAnyOf(name, {"use_cache", "use_past"}))
    return InputKind::CacheSwitch;
  // A mask of floats with more axes is mostly added to the scores, and can hold anything.
  const bool isPaddingMask = isReal(element)
                                 ? type.rank() == 2 && containsAnyOf(name, {"attention_mask", "input_mask"})
                                 : type.rank() >= 2;
  if (containsAnyOf(name, {"mask"}))
    return isPaddingMask && element != ElementType::String ? InputKind::Mask : InputKind::Other;
  if ((isReal(element) || element == ElementType::Int8) && type.rank() >= 3 &&
      containsAnyOf(name, {"past", "cache"}))
    return InputKind::Cache;
  if (isInteger(element) && containsAnyOf(name, {"position", "pos_id"}))
    return InputKind::Positions;
  if (isInteger(element) && type.rank() <= 1 &&
      (containsAnyOf(name, {"length"}) || name.ends_with("len") || name.ends_with("lens")))
    return InputKind::Lengths;
  return InputKind::Other;
}

bool isOfEncoder(StringRef name) { return containsAnyOf(name, {"encoder", "cross"}); }

std::optional<int64_t> timeAxisOfCache(const Type &type) {
  std::optional<int64_t> last;
  for (int64_t axis = 1; axis < type.rank(); ++axis) {
    const Dim dim = type.dim(axis);
    if (containsAnyOf(dim.name(), {"past", "seq", "len"}))
      return axis;
    if (!dim.isConstant() && !containsAnyOf(dim.name(), {"batch"}))
      last = axis;
  }
  return last;
}

std::optional<size_t> nextCacheOf(const Value &input) {
  const ArrayRef<Value *> outputs = input.graph().outputs();
  for (const Use &use : input.uses())
    if (const Value *grown = grownBy(use); grown && llvm::is_contained(outputs, grown))
      return llvm::find(outputs, grown) - outputs.begin();
  const SmallVector<std::string> names = namesOfNextCache(input.name());
  for (auto [index, output] : llvm::enumerate(outputs))
    if (llvm::is_contained(names, output->name()))
      return index;
  return std::nullopt;
}

Expected<Decoder> Decoder::of(const Model &model) {
  Decoder decoder;
  decoder.sharesCache = true;
  for (const Value *input : model.graph().inputs()) {
    const size_t numCaches = decoder.caches.size();
    if (Error error = input->isInitializer() ? Error::success() : addInput(*input, decoder))
      return error;
    decoder.sharesCache &= decoder.caches.size() == numCaches || isWrittenInPlace(*input);
  }
  if (!decoder.tokens)
    return fail("it takes no tokens");
  if (decoder.caches.empty())
    return fail("it has no cache", "export it with one, as Optimum's task text-generation-with-past does");
  if (decoder.tokens.type.dim(1).isConstant())
    return fail("its input " + quote(decoder.tokens.name) + " has a fixed length");
  if (decoder.tokens.type.dim(0).constant().value_or(1) != 1)
    return fail("its input " + quote(decoder.tokens.name) + " has a fixed batch of more than 1");
  if (Error error = findLogits(model, decoder))
    return error;
  decoder.contextLength = contextLengthOf(model.graph(), decoder);
  return decoder;
}

} // namespace onnxopt
