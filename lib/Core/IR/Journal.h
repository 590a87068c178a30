// Records the primitive edits of a rewrite, so that they can be undone, or reported once they stand.
#pragma once

#include "onnxopt/IR/Model.h"
#include "onnxopt/Support/Refusal.h"

#include <llvm/ADT/FunctionExtras.h>
#include <llvm/ADT/IntrusiveRefCntPtr.h>

namespace onnxopt {

struct GraphImpl;
struct ModelImpl;
struct NodeImpl;
struct SourceImpl;
struct ValueInfo;
struct ValueImpl;

/// What a committed rewrite did. Nodes in these lists may have been erased by the same rewrite.
struct Edits {
  std::vector<Node *> created, erased;
  std::vector<Node *> rewired; ///< Read other values that hold the same.
  std::vector<Node *> altered; ///< Compute something else.
  std::vector<std::pair<Value *, Value *>> replaced;
  std::vector<Node *> inlined; ///< Those of `created` that are copies of the model's own nodes.
  /// What the nodes in `erased` read, one after the other.
  std::vector<Value *> erasedOperands;
  std::vector<Value *> released; ///< Lost a use.
  bool changedInterface = false; ///< Also set when a trusted type changes.
  int64_t nodeGrowth = 0, byteGrowth = 0;
};

class Journal {
public:
  explicit Journal(Model &model);
  Journal(const Journal &) = delete;
  Journal &operator=(const Journal &) = delete;
  ~Journal();

  /// Starts a rewrite whose nodes go before `anchor`, or else at the end of the main graph.
  void begin(Node *anchor);
  bool hasEdits() const { return !undoLog.empty(); }
  /// Differs between any two states of the model within one rewrite, and is zero before its first edit.
  std::pair<uint64_t, size_t> state() const { return {hasEdits() ? numEdits : 0, undoLog.size()}; }
  /// Erases what the edits so far have left unused.
  void sweep();
  void rollBack();
  const Edits &commit();

  /// How far a rewrite has come.
  struct Savepoint {
    size_t steps, created, erased, rewired, altered, replaced, inlined, erasedOperands, released;
    int64_t nodeGrowth, byteGrowth;
    Refusal refusal;
    std::vector<ValueImpl *> maybeUnused;
  };
  /// Sets aside what may be unused so far, so that a `sweep` erases nothing that the rewrite has yet to use.
  Savepoint save();
  /// These end what `save` began. The first undoes the edits since then, and the second keeps them.
  void rollBackTo(Savepoint savepoint);
  void release(const Savepoint &savepoint);

  /// Why the rewrite must not stand, such as that it touched something kept.
  Refusal refusal;
  /// The rule of the editor that the pass has broken, if any.
  std::string fault;
  Edits edits;
  bool waivesTarget = false;
  /// The value_info entries that were made last of nothing but a type. Values of equal types share them.
  SmallVector<llvm::IntrusiveRefCntPtr<const ValueInfo>> recentValueInfos;

  // The primitives.
  void onUndo(llvm::unique_function<void()> step) {
    undoLog.push_back(std::move(step));
    ++numEdits;
  }
  template <typename T> void assign(T &place, T value) {
    onUndo([&place, old = std::exchange(place, std::move(value))]() mutable { place = std::move(old); });
  }
  /// Links a new node at the insertion point.
  void insert(NodeImpl &node);
  void noteNew(SourceImpl &initializer);
  void redirect(NodeImpl &holder, unsigned index, Value *value);
  void setOperands(NodeImpl &holder, ArrayRef<Value *> values);
  void erase(NodeImpl &node);
  void erase(SourceImpl &initializer);
  /// Moves the producer of `value`, and what that needs, in front of `reader` if it is not yet.
  void defineBefore(Value &value, NodeImpl &reader);
  /// In front of `position`, or to the end if that is null.
  void move(NodeImpl &node, NodeImpl *position);
  /// Records a refusal if `value` is kept.
  void guard(const Value &value);
  void guard(const Node &node);
  bool isNew(const Value &value) const { return value.id() >= firstNewId; }

  ModelImpl &model;
  GraphImpl *graph = nullptr;
  NodeImpl *before = nullptr;

private:
  void detach(NodeImpl &node);

  std::vector<llvm::unique_function<void()>> undoLog;
  std::vector<ValueImpl *> maybeUnused;
  uint64_t numEdits = 0; ///< Those that were undone included.
  unsigned firstNewId = 0;
  /// Erased nodes live as long as the journal, so that pointers to them stay harmless.
  std::vector<NodeImpl *> graveyard;
};

} // namespace onnxopt
