#include "Constants/Folder.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/EquivalenceClasses.h>
#include <llvm/ADT/MapVector.h>

namespace onnxopt {

using namespace matchers;

namespace {

constexpr const char *rewriteName = "constant-fold";
/// No result is computed that is larger than this, twice its operands, and the allowance.
constexpr int64_t maxResultBytes = 64 << 20;
/// A constant this small is as cheap as the node that would compute it.
constexpr int64_t trivialBytes = 64;
/// An initializer's name, type and dims.
constexpr int64_t headerBytes = 24;
/// How many held nodes are looked through to see what one fold frees.
constexpr size_t maxCone = 512;

/// A guess, for one element of a tensor of strings.
constexpr int64_t stringBytes = 16;
/// Sizes are capped at this, so that their sums cannot overflow.
constexpr int64_t hugeBytes = INT64_MAX >> 24;

std::optional<int64_t> bytesOf(const Type &type) {
  const int64_t width =
      type.elementType() == ElementType::String ? stringBytes : (bitWidth(type.elementType()) + 7) / 8;
  if (!type.isTensor() || !type.staticShape() || width == 0)
    return std::nullopt;
  return std::min((type.numElements() * width).upperBound(), hugeBytes);
}

/// What libonnx expects the results to take. Good enough to tell whether computing them is affordable.
std::optional<int64_t> guessedBytesOf(const Node &node, Shapes &shapes) {
  const auto contents = llvm::map_to_vector(node.operands(), constantOf);
  int64_t total = 0;
  for (const Type &type : ops::guessResultTypes(node, operandTypesOf(node, shapes), contents)) {
    const auto bytes = bytesOf(type);
    if (!bytes)
      return std::nullopt;
    total += *bytes;
  }
  return total;
}

/// Whether the node decodes a weight of 8 bits, or gives one in another shape that others read as it is.
bool expandsCompressedWeight(const Node &node) {
  constexpr int64_t leastElements = 256;
  const Tensor codes = constantOf(node.operand(0));
  if (!codes || codes.rank() < 2 || codes.numElements() < leastElements)
    return false;
  const bool copies = !node.operand(0)->hasOneUse() && (isOp(node, "Reshape") || isOp(node, "Transpose"));
  return isInteger(codes.elementType()) && bitWidth(codes.elementType()) == 8 && (copies || isOp(node, "Cast"));
}

} // namespace

bool Folder::foldKnownContents(Node &node) {
  SmallVector<Tensor> tensors;
  for (Value *result : node.results())
    if (!tensors.emplace_back(knownContentsOf(result, context.shapes())))
      return false;
  return context.rewrite(rewriteName, &node, [&](Rewriter &rewriter) {
    rewriter.replace(node,
                     llvm::map_to_vector(tensors, [&](const Tensor &each) { return rewriter.constant(each); }));
    const int64_t growth = rewriter.byteGrowth();
    const bool fits = growth <= allowance || (growth <= trivialBytes && growth <= context.roomToGrow());
    return fits ? rewriter.done() : rewriter.noMatch();
  });
}

bool Folder::isComputable(const Node &node) const {
  return !node.operands().empty() && llvm::all_of(node.operands(), [&](Value *operand) {
    return !operand || isHeld(operand->producer()) || constantOf(operand);
  });
}

/// Finds out how large the results are; by computing them, if their shape depends on the data.
bool Folder::hold(Node &node) {
  int64_t total = 0, operandBytes = 0;
  bool known = true;
  for (Value *operand : node.operands())
    operandBytes += bytesOf(context.shapes().typeOf(operand)).value_or(0);
  for (Value *result : node.results()) {
    const auto bytes = result ? bytesOf(context.shapes().typeOf(result)) : 0;
    known &= bytes.has_value();
    total += bytes.value_or(0) + headerBytes;
  }
  const bool mayBeHuge = !known && !ops::has(node, ops::Property::Selecting) &&
                         guessedBytesOf(node, context.shapes()).value_or(hugeBytes) > maxResultBytes;
  if (mayBeHuge || total > std::max({maxResultBytes, 2 * operandBytes, allowance})) {
    context.remark(node, known ? "the result would take " + Twine(total) + " bytes"
                               : Twine("the result is not a tensor of known size"));
    return false;
  }
  sizes[&node] = total;
  held.push_back(&node);
  return known || evaluateHeld(node);
}

Expected<SmallVector<Tensor>> Folder::compute(const Node &node) {
  const auto operands = llvm::map_to_vector(node.operands(), [&](Value *operand) {
    Tensor tensor = constantOf(operand);
    return tensor ? tensor : computed.lookup(operand);
  });
  return computeResults(node, operands, context.shapes());
}

bool Folder::evaluateHeld(Node &root) {
  auto isDone = [&](const Node *node) {
    return llvm::any_of(node->results(), [&](Value *result) { return computed.contains(result); });
  };
  for (SmallVector<Node *> pending = {&root}; !pending.empty();) {
    Node *node = pending.back();
    if (!isHeld(node)) {
      sizes.erase(&root);
      return false;
    }
    const size_t depth = pending.size();
    for (Value *operand : node->operands())
      if (operand && !constantOf(operand) && !computed.contains(operand))
        pending.push_back(operand->producer());
    if (pending.size() != depth)
      continue;
    if (isDone(node)) {
      pending.pop_back();
      continue;
    }
    auto results = compute(*node);
    if (!results) {
      context.remark(*node, llvm::toString(results.takeError()));
      sizes.erase(node);
      continue;
    }
    ONNXOPT_ASSERT(results->size() <= node->results().size());
    int64_t &size = sizes[node] = 0;
    for (auto [value, tensor] : llvm::zip(node->results(), *results))
      if (value) {
        computed[value] = tensor;
        size += static_cast<int64_t>(tensor.byteSize()) + headerBytes;
      }
  }
  return true;
}

int64_t Folder::growthOf(ArrayRef<Node *> nodes) const {
  int64_t growth = 0;
  llvm::SmallDenseSet<const Node *> gone(nodes.begin(), nodes.end());
  llvm::SmallDenseMap<const Value *, size_t> lostUses;
  SmallVector<const Node *> pending(nodes);
  auto isDead = [&](const Value *value) { return !value || lostUses.lookup(value) == value->uses().size(); };
  while (!pending.empty()) {
    const Node *node = pending.pop_back_val();
    growth -= static_cast<int64_t>(encodedSize(*node));
    for (const Value *operand : node->operands()) {
      if (!operand || ++lostUses[operand] != operand->uses().size())
        continue;
      const Node *producer = operand->producer();
      if (!producer)
        growth -= static_cast<int64_t>(encodedSize(*operand));
      else if (gone.size() < nodes.size() + maxCone && llvm::all_of(producer->results(), isDead) &&
               gone.insert(producer).second)
        pending.push_back(producer);
    }
  }
  for (const Node *node : nodes)
    if (!llvm::all_of(node->results(), isDead))
      growth += sizes.lookup(node);
  return growth;
}

bool Folder::apply(const Fold &fold, int64_t limit) {
  if (!llvm::all_of(fold.nodes, [&](Node *node) { return isHeld(node) && evaluateHeld(*node); }))
    return false;
  const bool applied = context.rewrite(rewriteName, fold.nodes.back(), [&](Rewriter &rewriter) {
    for (Node *node : llvm::reverse(fold.nodes)) {
      rewriter.insertBefore(*node);
      rewriter.replace(*node, llvm::map_to_vector(node->results(), [&](Value *result) {
        return result && result->isUsed() ? rewriter.constant(computed.lookup(result)) : nullptr;
      }));
    }
    // The estimate leaves out names, which the constants inherit from the nodes that they replace.
    const int64_t growth = rewriter.byteGrowth();
    const bool fits = growth <= limit || (fold.growth <= limit && growth <= context.roomToGrow() &&
                                          growth - fold.growth <= trivialBytes * std::ssize(fold.nodes));
    return fits ? rewriter.done() : rewriter.decline("the model would grow by " + Twine(growth) + " bytes");
  });
  if (!applied)
    return false;
  for (Node *node : fold.nodes)
    for (Value *result : node->results())
      computed.erase(result);
  return true;
}

bool Folder::leavesHeldNodes(const Value *value) const {
  return value && llvm::any_of(value->uses(), [&](const Use &use) { return !isHeld(use.user()); });
}

bool Folder::isFrontier(const Node &node) const {
  return isHeld(&node) && llvm::any_of(node.results(), [&](Value *result) { return leavesHeldNodes(result); });
}

/// The held nodes that others read, grouped by the held nodes and the weights that they share.
std::vector<std::vector<Node *>> Folder::groups() const {
  llvm::EquivalenceClasses<const void *> classes;
  for (const Node *node : held) {
    if (!isHeld(node))
      continue;
    classes.insert(node);
    for (const Value *operand : node->operands()) {
      if (operand && isHeld(operand->producer()))
        classes.unionSets(node, operand->producer());
      else if (const Tensor tensor = constantOf(operand); tensor && tensor.byteSize() > trivialBytes)
        classes.unionSets(node, operand);
    }
  }
  llvm::MapVector<const void *, std::vector<Node *>> byLeader;
  for (Node *node : held)
    if (isFrontier(*node))
      byLeader[classes.getLeaderValue(node)].push_back(node);
  std::vector<std::vector<Node *>> result;
  for (auto &entry : byLeader)
    result.push_back(std::move(entry.second));
  return result;
}

std::vector<Fold> Folder::run(int64_t limit) {
  for (Node &node : graph.nodes()) {
    context.shapes().refresh(node);
    if (!node.isUsed() || node.isKept() || node.opType() == "Constant")
      continue;
    const bool isStandard = !standardOp(node).empty() && node.bodies().empty();
    if ((isStandard && foldKnownContents(node)) || !isComputable(node))
      continue;
    if (!isStandard || !context.isPure(node))
      context.remark(node, "the operator is unknown or random, or has a body");
    else if (ops::is(node, ops::Kind::Quantization) && context.target().fuses(targets::Fusion::QuantizedNodes))
      context.remark(node, "quantization is left for the runtime to see");
    else if (expandsCompressedWeight(node))
      context.remark(node, "the weight is to stay compressed in the file");
    else if (hold(node))
      if (const Fold fold{{&node}, growthOf(&node)}; fold.growth <= allowance)
        apply(fold, allowance);
  }
  std::vector<Fold> growing;
  auto consider = [&](const Fold &fold) {
    if (fold.growth <= allowance)
      return apply(fold, allowance);
    if (fold.growth <= limit)
      growing.push_back(fold);
    return fold.growth <= limit;
  };
  for (const std::vector<Node *> &group : groups()) {
    if (consider({group, growthOf(group)}))
      continue;
    // What feeds a node that stays may be worth folding itself.
    llvm::DenseSet<Node *> seen(group.begin(), group.end());
    for (std::vector<Node *> pending = group; !pending.empty();) {
      Node *node = pending.back();
      pending.pop_back();
      if (!isHeld(node) || consider({{node}, growthOf(node)}))
        continue;
      for (Value *operand : node->operands())
        if (operand && isHeld(operand->producer()) && seen.insert(operand->producer()).second)
          pending.push_back(operand->producer());
    }
  }
  return growing;
}

void Folder::remarkOnHeldNodes() {
  for (Node *node : held)
    if (isFrontier(*node) && growthOf(node) > allowance)
      context.remark(*node, "the model would grow by " + Twine(growthOf(node)) + " bytes; see max-growth");
}

} // namespace onnxopt
