// Merges nodes that compute the same: equal operator, attributes, operands and results asked for.
// A node in a nested graph may be served by one around it. Random and unknown operators stay, and so do nodes with
// bodies. Small equal constants count as one operand.
#include "onnxopt/Plugin.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/Hashing.h>

namespace onnxopt {
namespace {

/// Larger equal constants are merged by dedup-weights.
constexpr uint64_t maxComparedBytes = 256;
constexpr uint64_t hashedBytesOfAttribute = 4096;

Tensor smallConstant(const Value *value) {
  Tensor tensor = constantOf(value);
  if (tensor && tensor.byteSize() > maxComparedBytes)
    tensor = {};
  return tensor;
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

/// The nodes of one graph, by a hash of what they compute.
class Scope {
public:
  explicit Scope(const Graph &graph) : nodes(graph.numNodes()) {}

  void add(Node &node, unsigned hash) { nodes.insert({&node, hash}); }
  Node *findTwin(Node &node, unsigned hash) const {
    const auto found = nodes.find({&node, hash});
    return found == nodes.end() ? nullptr : found->node;
  }

private:
  struct Entry {
    Node *node;
    unsigned hash;
  };
  struct ByWork {
    static Entry getEmptyKey() { return {nullptr, 0}; }
    static Entry getTombstoneKey() { return {nullptr, 1}; }
    static unsigned getHashValue(const Entry &entry) { return entry.hash; }
    static bool isEqual(const Entry &sought, const Entry &held) {
      if (sought.hash != held.hash || !sought.node || !held.node || sought.node == held.node)
        return sought.hash == held.hash && sought.node == held.node;
      return !held.node->isErased() && computeSame(*held.node, *sought.node);
    }
  };

  llvm::DenseSet<Entry, ByWork> nodes;
};

class Merger {
public:
  explicit Merger(PassContext &context) : context(context) {}

  void run(Graph &graph) {
    scopes.emplace_back(graph);
    for (Node &node : graph.nodes()) {
      const auto bodies = node.bodies();
      for (Graph *body : bodies)
        run(*body);
      if (bodies.empty() && node.isUsed() && !node.isKept() && context.isPure(node))
        visit(node);
    }
    scopes.pop_back();
  }

private:
  void visit(Node &node) {
    const unsigned hash = llvm::hash_value(hashOf(node));
    for (const Scope &scope : llvm::reverse(scopes))
      if (Node *twin = scope.findTwin(node, hash))
        return merge(node, *twin);
    scopes.back().add(node, hash);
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
  std::vector<Scope> scopes;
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
