#pragma once

#include "onnxopt/IR/Model.h"

#include <llvm/ADT/DenseMap.h>

namespace onnxopt {

/// Finds the nodes and values of a model in a clone of it. Make it before either is edited.
class Counterparts {
public:
  Counterparts(const Model &model, const Model &clone);

  Node &operator[](const Node &node) const { return *nodes.at(&node); }
  Value &operator[](const Value &value) const { return *values.at(&value); }

private:
  void match(const Graph &graph, const Graph &cloned);

  llvm::DenseMap<const Value *, Value *> values;
  llvm::DenseMap<const Node *, Node *> nodes;
};

} // namespace onnxopt
