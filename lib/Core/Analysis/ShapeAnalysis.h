// The engine behind Shapes: keeps the facts, applies the rules, and follows edits.
#pragma once

#include "Analysis/Constraints.h"
#include "Analysis/FactTable.h"
#include "IR/Journal.h"
#include "onnxopt/Analysis/Shapes.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/StringSet.h>

namespace onnxopt {

class ShapeAnalysis final : public Shapes {
public:
  /// An If, and the value that its condition is taken to have.
  using Assumption = std::pair<const Node *, bool>;

  /// `requirements` gets those of the nodes that are sure to run, also where no fact follows from them.
  explicit ShapeAnalysis(const Model &model, Assumption assumed = {},
                         std::vector<Requirement> *requirements = nullptr);
  /// Says the same, and sooner if earlier analyses have filled the table.
  /// With `believesNames`, axes of one name have one length, as they do wherever there are `requirements`.
  ShapeAnalysis(const Model &model, std::shared_ptr<FactTable> table, Assumption assumed = {},
                bool believesNames = false);

  const Type &typeOf(const Value *value) override;
  const Shape *contentsOf(const Value *value) override;
  Dim bytesOf(const Value &value) override;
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
  struct Entry {
    const Facts *facts = nullptr; ///< In the table; null until they are known.
    uint32_t improved = 0;        ///< When the facts last changed.
    uint32_t checked = 0;         ///< When the producer was last inferred.
  };
  /// Facts as they are once the constraints of one version are applied.
  struct Simplified {
    const Facts *facts = nullptr;
    unsigned version = 0;
  };

  void start();
  /// The reference is good until the next call.
  Entry &entry(const Value &value);
  const Facts &factsOf(const Value &value);
  void inferWhatLeadsTo(const Value &wanted);
  /// In the table, as are the facts that the next two take.
  const Facts &factsOfSource(const Value &value);
  const Facts &simplified(const Value &value, const Facts &facts);
  void store(const Value &value, const Facts &facts);
  Type believed(const Value &value) const;
  bool gatherPremises(const Node &node, FactTable::Premises &premises);
  /// Of a node of the main graph. Only such a node can teach anything.
  bool isSureToRun(const Node &node);
  void learn(const Requirement &requirement);
  void infer(Node &node, bool mayLearn = false);
  /// Returns what later nodes with the same premises may take over, if anything.
  std::optional<Conclusion> inferAfresh(Node &node, bool mayLearn);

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
  std::shared_ptr<FactTable> table;
  Assumption assumed;
  std::vector<Requirement> *requirements;
  /// `leadsToFailure` analyses the whole model again, so it is rationed.
  int speculationsLeft = 48;
  std::vector<Entry> entries; ///< By value id.
  std::vector<bool> needed;   ///< By value id: whether an output depends on it. Empty until it is asked for.
  Constraints constraints;
  llvm::DenseMap<const Facts *, Simplified> simplifications;
  llvm::DenseMap<const Facts *, Dim> byteSizes;
  /// For each name of a dim, the input that has it first; null if it says nothing of the length.
  llvm::StringMap<const Value *> firstWithName;
  bool believesNames = false;
  llvm::StringSet<> sharedNames; ///< Those that several inputs have.
  std::optional<Contradiction> firstContradiction;
  llvm::DenseSet<const Graph *> failing; ///< Graphs in which a node gets shapes that it refuses.
  uint32_t clock = 0;
  unsigned loopDepth = 0;
  /// How many more nodes of function bodies may be inferred; calls can multiply without bound.
  int64_t callBudget = 0;
  bool started = false;
};

} // namespace onnxopt
