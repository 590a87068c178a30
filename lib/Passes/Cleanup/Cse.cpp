// Merges nodes that compute the same: equal operator, attributes, operands and results asked for.
// A node in a nested graph may be served by one around it. Random and unknown operators stay, and so do nodes with
// bodies. Small equal constants count as one operand.
#include "Builtins.h"

#include <llvm/ADT/Hashing.h>

#include <unordered_map>

namespace onnxopt {
namespace {

/// Larger equal constants are merged by dedup-weights.
constexpr uint64_t maxComparedBytes = 256;
constexpr uint64_t hashedBytesOfAttribute = 4096;

Tensor smallConstant(const Value *value) {
  Tensor tensor = constantOf(value);
  return tensor && tensor.byteSize() <= maxComparedBytes ? tensor : Tensor();
}

size_t hashOf(const Value *value) {
  const Tensor tensor = smallConstant(value);
  return tensor ? tensor.hash() : value->id();
}

bool same(const Value *a, const Value *b) {
  if (a == b)
    return true;
  const Tensor tensor = smallConstant(a);
  return tensor && tensor.equals(smallConstant(b));
}

size_t hashOf(const Node &node) {
  // Sums, since attributes have no order and neither may operands.
  size_t hash = llvm::hash_value(node.opType());
  const bool commutes = ops::commutes(node);
  for (auto [index, operand] : llvm::enumerate(node.operands()))
    if (operand)
      hash += llvm::hash_combine(commutes ? 0 : index, hashOf(operand));
  for (const Attribute &attribute : node.attributes()) {
    hash += llvm::hash_combine(attribute.name(), attribute.ints(), attribute.strings());
    for (float number : attribute.floats())
      hash += std::hash<float>()(number);
    for (const Tensor &tensor : attribute.tensors())
      hash += tensor.hash(hashedBytesOfAttribute);
  }
  return hash;
}

bool sameOperands(const Node &a, const Node &b) {
  if (ops::commutes(a) && ops::commutes(b) && same(a.operand(0), b.operand(1)) && same(a.operand(1), b.operand(0)))
    return true;
  return llvm::all_of(llvm::seq(std::max(a.operands().size(), b.operands().size())),
                      [&](size_t index) { return same(a.operand(index), b.operand(index)); });
}

bool computeSame(const Node &a, const Node &b) {
  auto isInB = [&](const Attribute &attribute) {
    const Attribute *twin = b.attribute(attribute.name());
    return twin && attribute.equals(*twin);
  };
  return a.opType() == b.opType() && a.domain() == b.domain() && a.overload() == b.overload() &&
         sameOperands(a, b) && llvm::equal(a.results(), b.results(), [](Value *x, Value *y) { return !x == !y; }) &&
         a.attributes().size() == b.attributes().size() && llvm::all_of(a.attributes(), isInB);
}

class Merger {
public:
  explicit Merger(PassContext &context) : context(context) {}

  void run(Graph &graph) {
    scopes.emplace_back().reserve(graph.numNodes());
    for (Node &node : graph.nodes()) {
      for (Graph *body : node.bodies())
        run(*body);
      if (node.bodies().empty() && node.isUsed() && !node.isKept() && context.isPure(node))
        visit(node);
    }
    scopes.pop_back();
  }

private:
  void visit(Node &node) {
    const size_t hash = hashOf(node);
    for (const auto &scope : llvm::reverse(scopes))
      for (auto [first, last] = scope.equal_range(hash); first != last; ++first)
        if (Node &twin = *first->second; !twin.isErased() && computeSame(twin, node))
          return merge(node, twin);
    scopes.back().emplace(hash, &node);
  }

  void merge(Node &node, Node &twin) {
    context.rewrite("cse", &node, [&](Rewriter &rewriter) {
      const bool isFree = node.opType() == "Identity" || node.opType() == "Constant";
      if (isFree && node.result() && rewriter.needsIdentity(*node.result(), *twin.result()))
        return rewriter.decline("an output needs it for its name");
      return rewriter.replaceWith(twin);
    });
  }

  PassContext &context;
  std::vector<std::unordered_multimap<size_t, Node *>> scopes;
};

struct Cse : ModelPass {
  static constexpr PassInfo info{"cse", "Merge nodes that compute the same"};

  Error run(Model &model, PassContext &context) override {
    Merger(context).run(model.graph());
    for (Function *function : model.functions())
      Merger(context).run(function->body());
    return Error::success();
  }
};

} // namespace

void registerCse(Registry &registry) { registry.addPass<Cse>(); }

} // namespace onnxopt
