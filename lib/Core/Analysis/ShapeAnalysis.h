// The engine behind Shapes: keeps the facts, applies the rules, and follows edits.
#pragma once

#include "Analysis/Constraints.h"
#include "IR/Journal.h"
#include "onnxopt/Analysis/Shapes.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/StringSet.h>

#include <deque>

namespace onnxopt {

struct Facts {
  Type type;
  std::shared_ptr<const Shape> contents;
};

/// What a node needs of its operands' lengths.
struct Requirement {
  enum Kind { Equal, EqualUnlessOne, AtLeast };
  Kind kind;
  Dim left, right;
};

class ShapeAnalysis final : public Shapes {
public:
  /// An If, and the value that its condition is taken to have.
  using Assumption = std::pair<const Node *, bool>;

  /// `requirements` gets those of the nodes that are sure to run, also where no fact follows from them.
  explicit ShapeAnalysis(const Model &model, Assumption assumed = {},
                         std::vector<Requirement> *requirements = nullptr);

  const Type &typeOf(const Value *value) override;
  const Shape *contentsOf(const Value *value) override;
  bool refresh(Node &node) override;
  std::optional<Contradiction> contradiction() const override { return firstContradiction; }
  bool leadsToFailure(const Node &branching, bool condition) override;
  bool cannotRun(const Graph &body) override;

  /// Takes in a committed rewrite that left the interface alone.
  void update(const Edits &edits);
  /// Forgets what is known of the node's results, and of all that is computed from them.
  void invalidate(Node &node);

private:
  class NodeInference;
  struct Entry : Facts {
    uint32_t improved = 0; ///< When the facts last changed.
    uint32_t checked = 0;  ///< When the producer was last inferred.
    bool known = false;
  };

  void start();
  Entry &entry(const Value &value);
  const Facts &factsOf(const Value &value);
  Facts factsOfSource(const Value &value) const;
  Type believed(const Type &stated) const;
  void store(const Value &value, Facts facts);
  void infer(Node &node, bool mayLearn = false);

  // In ControlFlowRules.cpp.
  SmallVector<Facts> inferBody(const Graph &body, ArrayRef<Facts> inputs);
  SmallVector<Facts> inferLoopBody(const Graph &body, llvm::MutableArrayRef<Facts> inputs, size_t firstCarriedInput,
                                   size_t firstCarriedOutput, size_t numCarried);
  SmallVector<Facts> inferIf(const Node &node);
  SmallVector<Facts> inferLoop(const Node &node);
  SmallVector<Facts> inferScan(const Node &node);
  SmallVector<Facts> inferCall(const Node &node);
  SmallVector<Facts> inferNested(const Node &node);

  const Model &model;
  Assumption assumed;
  std::vector<Requirement> *requirements;
  /// `leadsToFailure` analyses the whole model again, so it is rationed.
  int speculationsLeft = 48;
  std::deque<Entry> entries; ///< By value id.
  Constraints constraints;
  llvm::StringSet<> meaninglessNames;
  std::optional<Contradiction> firstContradiction;
  llvm::DenseSet<const Graph *> failing; ///< Graphs in which a node gets shapes that it refuses.
  uint32_t clock = 0;
  unsigned loopDepth = 0;
  /// How many more nodes of function bodies may be inferred; calls can multiply without bound.
  int64_t callBudget = 0;
  bool started = false;
};

} // namespace onnxopt
