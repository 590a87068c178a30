// Runs nodes that cannot take a batch in a Loop over the samples. The old batch size is 1.
#pragma once

#include "Shapes/Batched.h"

#include <llvm/ADT/SetVector.h>

namespace onnxopt {

class SampleLoop {
public:
  SampleLoop(Batched &values, Rewriter &rewriter) : values(values), rewriter(rewriter) {}

  /// In the order of their graph.
  void add(Node &node) { nodes.insert(&node); }
  bool feeds(const Node &node) const;
  /// Whether a node that it feeds must be added. One that only makes an output of complete values can come after
  /// it.
  bool needs(const Node &node) const;
  /// A value that is read outside, but whose samples cannot be put together; its readers must be added too. That is
  /// so for a single number, a shape, and a tensor whose shape depends on the data.
  const Value *openValue() const;
  /// Puts the Loop in the place of the nodes.
  Refusal build();

private:
  bool isInside(const Use &use) const;
  SmallVector<Value *> results() const;
  Type typeOf(const Value *value) const;
  bool canStack(const Value &value) const;

  Batched &values;
  Rewriter &rewriter;
  llvm::SmallSetVector<Node *, 4> nodes;
};

} // namespace onnxopt
