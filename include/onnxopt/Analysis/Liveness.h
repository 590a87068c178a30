// How long each value is needed, and how much memory that takes, if the nodes run in their order.
#pragma once

#include "onnxopt/Analysis/Cost.h"

namespace onnxopt {

/// A value has memory of its own from the start of its node to the end of its last reader. An input has it from the
/// start of the graph, and an output to the end. Weights do not count, nor do values of an unknown size. A node
/// with bodies also needs the peak of the largest. Dynamic lengths are those of `TypicalSizes`.
class Liveness : public Analysis {
public:
  static constexpr AnalysisInfo info{"liveness", "The bytes that are live at each node, and their peak"};
  explicit Liveness(AnalysisManager &analyses);

  /// The node of the value's own graph after which it is dead. Null for an output, and for an unused input.
  const Node *lastReaderOf(const Value &value) const { return lastReaders.lookup(&value); }
  int64_t bytesOf(const Value &value) const { return sizes.lookup(&value); }
  /// Of the values of the node's own graph, and within its bodies, while it runs.
  int64_t bytesLiveAt(const Node &node) const { return liveBytes.lookup(&node); }
  /// What its bodies add to that.
  int64_t bytesWithin(const Node &node) const;

  struct Peak {
    int64_t bytes = 0;
    const Node *node = nullptr; ///< The first at which it is reached.
  };
  Peak peakOf(const Graph &graph) const { return peaks.lookup(&graph); }
  /// Whether the size of each value outside functions is known.
  bool isComplete() const { return hasAllSizes; }
  void print(const Model &model, llvm::raw_ostream &out) override;

private:
  void analyse(const Graph &graph, Shapes &shapes, const TypicalSizes &typical);

  llvm::DenseMap<const Value *, const Node *> lastReaders;
  llvm::DenseMap<const Value *, int64_t> sizes;
  llvm::DenseMap<const Node *, int64_t> liveBytes;
  llvm::DenseMap<const Graph *, Peak> peaks;
  bool hasAllSizes = true;
};

} // namespace onnxopt
