// The data behind the public IR classes, private to this folder, and the primitive changes that keep its links
// consistent.
//
// Each part has `otherFields`: the encoded protobuf fields that the IR does not model (doc strings, metadata,
// fields newer than we are, fields that are present but empty). They are written back first, so a modelled field
// wins.
#pragma once

#include "IR/Bookkeeping.h"
#include "IR/OpsetImports.h"
#include "IR/Pool.h"
#include "IR/SavedText.h"
#include "IR/ShortList.h"
#include "onnxopt/IR/Model.h"

#include <llvm/ADT/IntrusiveRefCntPtr.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/Support/Allocator.h>

#include <map>
#include <set>

namespace onnxopt {

struct FunctionImpl;
struct GraphImpl;
struct ModelImpl;
struct NodeImpl;

/// A ValueInfoProto less its name.
struct ValueInfo : llvm::ThreadSafeRefCountedBase<ValueInfo> {
  ValueInfo() = default;
  ValueInfo(const ValueInfo &) = default;

  Type type;
  StringRef encodedType; ///< As loaded; holds what `type` does not, such as denotations.
  StringRef otherFields;
  /// Of a port: the perm that turns the value of its origin into this one. Empty if there is no need.
  SmallVector<int64_t, 0> transposition;
  bool hadType = false;
  bool typeChanged = false;
  bool trusted = false;           ///< The user vouched for it.
  unsigned position = UINT32_MAX; ///< In the graph's value_info.
};

using ValueInfoRef = llvm::IntrusiveRefCntPtr<const ValueInfo>;

inline llvm::IntrusiveRefCntPtr<ValueInfo> makeValueInfo(const ValueInfo &original = {}) {
  return llvm::makeIntrusiveRefCnt<ValueInfo>(original);
}

// In values and nodes, what most walks read comes first, so that it shares a line of the processor's cache.
struct ValueImpl : Value {
  unsigned id = 0;
  unsigned outputUses = 0;
  bool input = false, kept = false, erased = false;
  NodeImpl *producer = nullptr;
  SavedText name;
  ValueInfoRef info; ///< From value_info.
  GraphImpl *graph = nullptr;
  ShortList<Use, 1> uses;
  SavedText origin;
};

/// A value without a producer: an input or an initializer.
struct SourceImpl final : ValueImpl {
  Tensor tensor;
  std::shared_ptr<const SparseTensor> sparse;
  ValueInfoRef asInput; ///< From the list of inputs.
  bool listed = false;  ///< Whether it is in its graph's `initializers`.
};

struct NodeImpl final : Node {
  /// A graph's outputs and annotations are the operands of two hidden nodes, so that all uses are alike.
  enum class Role : uint8_t { Operator, Outputs, Annotations };

  NodeImpl() = default;
  ~NodeImpl();

  void setOperand(unsigned index, Value *value);
  void addOperand(Value *value);
  void clearOperands();
  /// Makes a result, or with `omitted` an empty slot.
  ValueImpl *addResult(bool omitted = false);
  static NodeImpl &holderOf(const Use &use) { return *static_cast<NodeImpl *>(use.slots); }

  NodeImpl *following = nullptr;
  unsigned numUsedResults = 0;
  Role role = Role::Operator;
  bool kept = false, erased = false;
  const void *operatorCache = nullptr; ///< Belongs to Ops/.
  SavedText opType;
  ShortList<Value *, 1> results;
  ShortList<Value *, 2> operands;
  SmallVector<Attribute, 0> attributes;
  GraphImpl *graph = nullptr;
  SavedText domain, name, otherFields, overload;
  NodeImpl *preceding = nullptr;
  uint64_t order = 0;
  ShortList<unsigned, 2> usePositions; ///< Of each operand, in its value's `uses`.
  const Marks *marks = nullptr;
};

struct OutputSlot {
  ValueInfoRef valueInfo;
  StringRef origin;
};

/// A TensorAnnotation. Its tensor and then each parameter are consecutive operands of the graph's `annotated`.
struct Annotation {
  unsigned firstOperand = 0;
  SmallVector<StringRef, 2> keys;
  StringRef otherFields;
};

struct GraphImpl final : Graph {
  explicit GraphImpl(ModelImpl &model);
  ~GraphImpl();

  /// An input or initializer that the graph owns; the caller lists it as such.
  SourceImpl &addValue(SavedText name = {});
  void listInitializer(SourceImpl &value);
  void addOutput(Value &value, OutputSlot slot);
  /// With a null `before`, appends.
  void link(NodeImpl &node, NodeImpl *before);
  /// Leaves `node.following` alone, for iterators that stand on the node.
  void unlink(NodeImpl &node);

  ModelImpl &model;
  NodeImpl *parent = nullptr;
  FunctionImpl *owner = nullptr; ///< Of a function's body.
  StringRef name;
  SavedText otherFields;
  NodeImpl *first = nullptr, *last = nullptr;
  size_t size = 0;
  std::vector<SourceImpl *> sources;       ///< Owned.
  std::vector<ValueImpl *> droppedResults; ///< Owned. Their nodes no longer list them, but a journal may.
  std::vector<Value *> inputs;
  std::vector<SourceImpl *> initializers; ///< Also those that no longer are.
  NodeImpl sink, annotated;
  std::vector<OutputSlot> slots;
  std::vector<Annotation> annotations;
  std::vector<std::pair<StringRef, ValueInfoRef>> orphans; ///< value_info that no value here owns.
};

struct FunctionImpl final : Function {
  StringRef name, domain, overload;
  SavedText otherFields;
  std::unique_ptr<GraphImpl> body;
  OpsetImports opsets;
  std::vector<StringRef> parameters;
  /// Its attributes are the parameters that have defaults.
  std::unique_ptr<NodeImpl> defaultsHolder;
  bool erased = false;
};

struct ModelImpl final : Model {
  ModelImpl();
  ~ModelImpl() override;

  /// A copy that lives as long as the model and its clones.
  SavedText save(StringRef text) { return {text, *arena}; }
  /// Makes a clone stop sharing the memory that `save` takes from.
  void startOwnArena() { borrowedArenas.insert(std::exchange(arena, std::make_shared<llvm::BumpPtrAllocator>())); }
  /// Keeps the texts of another model alive, for nodes that are copied from it.
  void borrowArenasOf(const ModelImpl &other) {
    borrowedArenas.insert(other.arena);
    borrowedArenas.insert(other.borrowedArenas.begin(), other.borrowedArenas.end());
  }
  /// Ends a node from `nodePool`, with its results and bodies.
  void discard(NodeImpl &node);
  /// False if one of that name is there already.
  bool addFunction(std::unique_ptr<FunctionImpl> function);

  Pool<NodeImpl> nodePool;
  Pool<ValueImpl> resultPool;
  Pool<SourceImpl> sourcePool;
  std::shared_ptr<llvm::BumpPtrAllocator> arena;
  std::set<std::shared_ptr<llvm::BumpPtrAllocator>> borrowedArenas; ///< Of models from which nodes were copied.
  std::unique_ptr<GraphImpl> main;
  std::vector<std::unique_ptr<FunctionImpl>> functions;
  std::map<std::tuple<StringRef, StringRef, StringRef>, FunctionImpl *> functionsByName;
  OpsetImports opsets;
  int64_t irVersion = 0;
  SavedText otherFields;
  bool training = false;
  bool namesSettled = true;
  unsigned nextValueId = 0;
  size_t graphsMade = 0; ///< While it is 1, no node needs to be searched for bodies.
  SourceFiles files;
  std::shared_ptr<const ops::Rows> pluginRows;
  std::shared_ptr<Tracing> tracing;
};

inline ValueImpl &impl(const Value &value) { return static_cast<ValueImpl &>(const_cast<Value &>(value)); }
inline SourceImpl &asSource(const Value &value) {
  ONNXOPT_ASSERT(!impl(value).producer);
  return static_cast<SourceImpl &>(impl(value));
}
inline NodeImpl &impl(const Node &node) { return static_cast<NodeImpl &>(const_cast<Node &>(node)); }
inline GraphImpl &impl(const Graph &graph) { return static_cast<GraphImpl &>(const_cast<Graph &>(graph)); }
inline FunctionImpl &impl(const Function &f) { return static_cast<FunctionImpl &>(const_cast<Function &>(f)); }
inline ModelImpl &impl(const Model &model) { return static_cast<ModelImpl &>(const_cast<Model &>(model)); }

/// The node of `graph` that is or holds `node`; null if `node` is outside `graph`.
NodeImpl *ancestorIn(const Graph &graph, NodeImpl &node);
inline void forEachImpl(const Graph &graph, function_ref<void(ValueImpl &)> visit) {
  forEachValue(graph, [&](Value &value) { visit(impl(value)); });
}
/// What one mention of a value takes in a file, where an empty name is one that is still to be given.
inline int64_t encodedNameSize(StringRef name) {
  return 2 + (name.empty() ? 12 : static_cast<int64_t>(name.size()));
}
/// The entries of a graph's value_info, in their order.
std::vector<std::pair<StringRef, ValueInfoRef>> valueInfos(const Graph &graph);

} // namespace onnxopt
