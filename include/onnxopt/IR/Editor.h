// The one way to change a model.
#pragma once

#include "onnxopt/IR/Documentation.h"
#include "onnxopt/IR/Model.h"
#include "onnxopt/Support/Refusal.h"

namespace onnxopt {

class Journal;

/// Makes the edits of one rewrite, which take effect together or not at all. A pass gets an editor from
/// `PassContext::rewrite`, and a pattern from the driver.
///
/// The editor keeps nodes in topological order, keeps the interface's names, and erases what a rewrite leaves
/// unused. A rewrite that touches something kept is undone as a whole.
class Editor {
public:
  /// An input or output of the main graph.
  struct Port {
    Value *value;
    std::string name;
    Type type; ///< Unknown leaves what is stated.
  };

  explicit Editor(Journal &journal) : journal(journal) {}

  Model &model() const;
  /// Where new nodes go.
  Graph &graph() const;
  /// The opset of ONNX's own domain there.
  int64_t opset() const { return graph().opset(); }
  void insertBefore(Node &node);
  void insertAtEnd(Graph &graph);

  /// A node of any domain. Graphs in `attributes` are copied.
  Node &createNode(StringRef domain, StringRef opType, ArrayRef<Value *> operands,
                   ArrayRef<Attribute> attributes = {}, size_t numResults = 1);
  /// The single result of a new node of ONNX's own domain.
  Value *create(StringRef opType, ArrayRef<Value *> operands, ArrayRef<Attribute> attributes = {});
  /// A node like `node`, with other operands. `changes` add to its attributes or take their place; those named in
  /// `dropped` are left out.
  Node &recreate(const Node &node, ArrayRef<Value *> operands, ArrayRef<Attribute> changes = {},
                 ArrayRef<StringRef> dropped = {});
  /// An initializer, or in a function a Constant node.
  Value *constant(const Tensor &tensor);
  Value *int64s(ArrayRef<int64_t> values) { return constant(Tensor::int64s(values)); }
  /// Copies the contents of a nested graph, or of another model's graph, here, reading `arguments` for its inputs.
  /// Returns its outputs.
  SmallVector<Value *> inlineGraph(const Graph &body, ArrayRef<Value *> arguments);
  /// The same for the function that `call` calls, with its attributes filled in.
  SmallVector<Value *> inlineCall(const Node &call);
  /// The same for the main graph of another model, with its names, its opset imports and its functions, which are
  /// renamed where they clash. Its initializers go to our main graph. A domain that both models import must have
  /// one version.
  SmallVector<Value *> importModel(const Model &other, ArrayRef<Value *> arguments);
  /// A copy of a node, with its name, that reads `substitute(value)` for each value that it or its bodies read.
  Node &copyNode(const Node &node, function_ref<Value *(Value &)> substitute);
  /// Gives a node that this rewrite has made an empty graph, with inputs of those types. Fill it through
  /// `insertAtEnd` and `addOutput`.
  Graph &addBody(Node &node, StringRef attribute, ArrayRef<Type> inputs = {});
  void addOutput(Graph &body, Value &value, const Type &type);

  /// Defines a local function as a copy of `nodes`, which are in order and read only `inputs`, each other and
  /// constants. It takes the attributes named in `parameters`, and ignores them. The name must be free.
  void createFunction(StringRef domain, StringRef name, ArrayRef<Value *> inputs, ArrayRef<Node *> nodes,
                      ArrayRef<Value *> outputs, ArrayRef<StringRef> parameters = {});

  /// Makes all readers of `from` read `to`, which must hold the same. A new value inherits the name and metadata of
  /// `from`; nodes that this rewrite made to compute it go on reading `from`. Costs the uses of `from`.
  void replace(Value &from, Value &to);
  /// Replaces each used result of `node`.
  void replace(Node &node, ArrayRef<Value *> results);
  /// Whether `replace` would need an Identity, as `from` is an output and `to` cannot take its name.
  bool needsIdentity(const Value &from, const Value &to) const;
  /// These two change what a node computes.
  void setOperand(Node &node, unsigned index, Value *value);
  void setAttribute(Node &node, const Attribute &attribute);
  /// Says that a value no longer holds what it did, so that no check compares it with the original's.
  void forgetOrigin(Value &value);
  /// Makes a graph give another value, a result of one of its own nodes, under the same name.
  void setOutput(Graph &graph, size_t index, Value &value);
  /// Gives a dense or sparse initializer other contents, or an input of the main graph a default.
  void setInitializer(Value &initializer, const Tensor &tensor);
  /// Drops the results from `count` on, which must be unused.
  void truncateResults(Node &node, size_t count);
  /// Drops all outputs of a nested graph but those at the ascending `indices`. Its node must get the matching
  /// results.
  void keepOnlyOutputs(Graph &body, ArrayRef<size_t> indices);

  /// Gives all nodes of a graph another order, in which each still comes after what it reads.
  void reorder(Graph &graph, ArrayRef<Node *> nodes);

  /// The results must be unused by the end of the rewrite. A node without results is never erased otherwise.
  void erase(Node &node);
  /// Erases the nodes, initializers and annotations of `graph` itself that no output needs.
  void eraseUnused(Graph &graph);
  void erase(Function &function);

  /// Gives the main graph another interface; a null list stays as it is. A value that becomes an input is cut off
  /// from its producer. An input that is left out becomes a constant if it has a default, and else must end unused.
  void setInterface(const std::vector<Port> *inputs, const std::vector<Port> *outputs);
  /// A new, last input of the main graph.
  Value &addInput(StringRef name, const Type &type);
  /// Makes an initializer of the main graph the default of a new, last input.
  void addInputWithDefault(Value &initializer, StringRef name);
  /// From now on the model takes or gives `Transpose<perm>` of what it did there, under the same name. The stated
  /// type has the rank of `perm`. An input must have no default, and neither may be the other kind of port too.
  void transposeInput(size_t index, ArrayRef<int64_t> perm);
  void transposeOutput(size_t index, ArrayRef<int64_t> perm);
  /// Changes what the model says of an input or an inner value; an unknown type removes the latter's value_info.
  /// The analysis believes what is `trusted` wherever it knows no better.
  void stateType(Value &value, const Type &type, bool trusted = false);
  void stateOutputType(Graph &graph, size_t index, const Type &type);

  /// Imports `domain` where new nodes go, unless it is there. Returns the version that then holds.
  int64_t importOpset(StringRef domain, int64_t version);
  /// From `function`, or from the model if that is null.
  void eraseOpsetsIf(Function *function, function_ref<bool(StringRef domain)> isUnwanted);

  /// Changes the version of `domain` in the model and in all functions. The same rewrite must adapt the nodes.
  void setOpset(StringRef domain, int64_t version);
  void setIrVersion(int64_t version);

  /// Metadata on anything but the model itself raises the IR version to 10.
  void setDocumentation(documentation::Subject subject, const documentation::Notes &notes);
  /// Removes every doc string and metadata property.
  void eraseDocumentation();
  /// Removes the names of graphs, nodes and inner values, unless they are kept.
  void eraseInnerNames();

  /// How many nodes other than Constant, and how many bytes, this rewrite has added so far, less those that it has
  /// made unused. These erase what is unused by now, so ask last.
  int64_t nodeGrowth();
  int64_t byteGrowth();

protected:
  Journal &journal;
};

/// Ports that leave the names and types of `values` as they are.
std::vector<Editor::Port> portsOf(ArrayRef<Value *> values);

} // namespace onnxopt
