// The IR: a model holds graphs, a graph holds nodes, and nodes are joined by values.
// All of it is read-only here. Changes go through an Editor.
#pragma once

#include "onnxopt/IR/Attribute.h"

#include <llvm/ADT/iterator.h>
#include <llvm/ADT/iterator_range.h>

namespace onnxopt {

class Function;
class Model;
class Node;

/// Deeper nesting of graphs, types or function calls is refused, so that recursion on it is safe.
constexpr unsigned maxNesting = 64;

/// "ai.onnx" and "" are one domain.
inline StringRef canonicalDomain(StringRef domain) { return domain == "ai.onnx" ? "" : domain; }

/// One reference to a value: an operand (also from inside a nested graph), an output or a quantization annotation.
class Use {
public:
  Use(Node *holder, unsigned index) : slots(holder), position(index) {}
  /// The node that reads the value; null for outputs and annotations.
  Node *user() const;
  /// The position among the user's operands or the graph's outputs.
  unsigned index() const { return position; }
  bool isOutput() const;
  /// The graph in which the reference stands.
  Graph &graph() const;

private:
  friend struct NodeImpl;
  Node *slots;
  unsigned position;
};

/// An input, an initializer or the result of a node.
class Value {
public:
  Value(const Value &) = delete;
  Value &operator=(const Value &) = delete;

  /// The interface's names are fixed. Others are hints: new values get theirs when the model is written.
  StringRef name() const;
  /// The name, in the model as it was loaded, of the value that this one is or has replaced; else empty.
  StringRef origin() const;
  /// Unique in the model, small, and the same in every run.
  unsigned id() const;

  Graph &graph() const;
  /// Null for inputs and initializers.
  Node *producer() const;
  bool isInput() const;
  bool isOutput() const;
  bool isInitializer() const;
  /// Whether it is an input or an initializer that a rewrite has removed.
  bool isErased() const;
  /// The dense initializer, or null. An input's is only a default: `constantOf` is the way to ask for a constant.
  const Tensor &initializer() const;
  /// The sparse initializer, or null.
  const SparseTensor *sparseInitializer() const;
  /// Whether the user, or a part of the model that we do not edit, shields this value from rewrites.
  bool isKept() const;

  /// In no particular order. Any edit invalidates the list.
  ArrayRef<Use> uses() const;
  bool isUsed() const { return !uses().empty(); }
  bool hasOneUse() const { return uses().size() == 1; }
  /// The node that makes the only use, if it stands in the same graph.
  Node *soleUser() const;

  /// What the model says of the type, which may be stale. `Shapes::typeOf` gives what can be proved.
  Type statedType() const;

protected:
  Value() = default;
  ~Value() = default;
};

class Node {
public:
  Node(const Node &) = delete;
  Node &operator=(const Node &) = delete;

  StringRef name() const;
  /// Empty for ONNX's own domain, however the model spells it.
  StringRef domain() const;
  StringRef opType() const;
  StringRef overload() const;
  /// Such as "Conv" or "com.microsoft.Gelu".
  std::string qualifiedOpType() const;
  /// For messages, such as "Conv 'stem'".
  std::string describe() const;

  /// Omitted optional operands and results are null.
  ArrayRef<Value *> operands() const;
  ArrayRef<Value *> results() const;
  /// Null if omitted or past the end.
  Value *operand(size_t index) const;
  Value *result(size_t index = 0) const;
  /// Whether any result is used.
  bool isUsed() const;

  ArrayRef<Attribute> attributes() const;
  const Attribute *attribute(StringRef name) const;
  /// An attribute's value, or `fallback` if there is none of that kind.
  int64_t intAttribute(StringRef name, int64_t fallback) const;
  float floatAttribute(StringRef name, float fallback) const;
  StringRef stringAttribute(StringRef name, StringRef fallback = "") const;
  ArrayRef<int64_t> intsAttribute(StringRef name) const;
  Graph *graphAttribute(StringRef name) const;

  /// The graphs in the attributes.
  SmallVector<Graph *, 2> bodies() const;
  /// Visits the operands, then each value from outside the node that its bodies read. May visit a value twice.
  void forEachRead(function_ref<void(Value &)> visit) const;
  /// The local function that this node calls, if any.
  Function *callee() const;

  Graph &graph() const;
  Node *next() const;
  Node *previous() const;
  /// Both nodes stand in the same graph. Takes constant time.
  bool isBefore(const Node &other) const;
  /// An erased node stays readable until the pass ends.
  bool isErased() const;
  bool isKept() const;

protected:
  Node() = default;
  ~Node() = default;
};

/// Walks a graph's nodes in order. Erasing any node meanwhile is safe.
class NodeIterator : public llvm::iterator_facade_base<NodeIterator, std::forward_iterator_tag, Node> {
public:
  explicit NodeIterator(Node *node = nullptr) : node(node) {}
  Node &operator*() const { return *node; }
  bool operator==(const NodeIterator &other) const { return node == other.node; }
  using iterator_facade_base::operator++;
  NodeIterator &operator++() {
    node = node->next();
    return *this;
  }

private:
  Node *node;
};

/// The main graph, the body of a function, or a graph in a node's attribute. Nodes are in topological order.
class Graph {
public:
  Graph(const Graph &) = delete;
  Graph &operator=(const Graph &) = delete;

  StringRef name() const;
  llvm::iterator_range<NodeIterator> nodes() const;
  size_t numNodes() const;
  /// Null if there are none.
  Node *lastNode() const;
  ArrayRef<Value *> inputs() const;
  ArrayRef<Value *> outputs() const;
  /// Dense and sparse ones. A copy, so that it is safe to edit while walking it.
  std::vector<Value *> initializers() const;
  /// What the model says of an output's type.
  const Type &statedOutputType(size_t index) const;
  /// The name, in the model as it was loaded, of the value that an output gives.
  StringRef outputOrigin(size_t index) const;

  Model &model() const;
  /// The node whose attribute this graph is, if any.
  Node *parentNode() const;
  /// The function in which this graph stands, at any depth.
  Function *function() const;
  bool isMain() const;
  /// Whether `other` is this graph or nested in it.
  bool encloses(const Graph &other) const;
  /// The opset of a domain that holds here; 0 if it is not imported.
  int64_t opset(StringRef domain = "") const;

  /// Visits this graph and then, depth first, those nested in it by the time that `visit` returns.
  void walk(function_ref<void(Graph &)> visit);

protected:
  Graph() = default;
  ~Graph() = default;
};

struct Opset {
  std::string domain; ///< Empty for ONNX's own.
  int64_t version;
};

/// A function that is local to the model.
class Function {
public:
  Function(const Function &) = delete;
  Function &operator=(const Function &) = delete;

  StringRef name() const;
  StringRef domain() const;
  StringRef overload() const;
  Graph &body() const;
  /// The defaults of its attribute parameters, and the graphs among those.
  ArrayRef<Attribute> defaults() const;
  SmallVector<Graph *, 2> defaultGraphs() const;
  std::vector<Opset> opsets() const;

protected:
  Function() = default;
  ~Function() = default;
};

class Model {
public:
  Model(const Model &) = delete;
  Model &operator=(const Model &) = delete;
  virtual ~Model() = default;

  Graph &graph() const;
  std::vector<Function *> functions() const;
  int64_t irVersion() const;
  std::vector<Opset> opsets() const;
  /// The name and the version of the program that wrote the model.
  std::string producer() const;
  /// Greater than the id of any value so far.
  unsigned numValueIds() const;
  /// Whether the model holds training graphs, which we pass on without editing.
  bool hasTrainingInfo() const;

  /// Walks the main graph and then each function's body.
  void walk(function_ref<void(Graph &)> visit) const;
  /// An independent copy that shares the tensors.
  std::unique_ptr<Model> clone() const;
  /// Gives every value a name that is unique in its scope. Writing a model does this; so must a look-up by name.
  void settleNames() const;
  /// Checks the IR's invariants: every value is defined before its uses and in their scope, and links agree.
  Error verify() const;

protected:
  Model() = default;
};

/// Visits the inputs, initializers and results of `graph` itself, each once.
void forEachValue(const Graph &graph, function_ref<void(Value &)> visit);

/// Roughly the bytes that something takes in a file, weights included and shape annotations aside.
uint64_t encodedSize(const Node &node);
uint64_t encodedSize(const Value &initializer);
uint64_t encodedSize(const Graph &graph);
uint64_t encodedSize(const Model &model);

} // namespace onnxopt
