// Copies parts of the IR.
#pragma once

#include "IR/Impl.h"

#include <llvm/ADT/DenseMap.h>

namespace onnxopt {

/// Copies nodes and graphs into a model. A value that was neither copied nor mapped is read as it is.
class Cloner {
public:
  /// With `call`, references to the callee's parameters take their values from that node.
  explicit Cloner(ModelImpl &model, const Node *call = nullptr) : model(model), call(call) {}

  /// `to` may be null, for an omitted argument.
  void map(const Value &from, Value *to) { mapping[&from] = to; }
  Value *lookup(Value *value) const;

  /// The copy is not linked into `graph` yet.
  NodeImpl *clone(const Node &node, GraphImpl &graph);
  SourceImpl &cloneInitializer(const Value &value, GraphImpl &graph);
  std::unique_ptr<GraphImpl> clone(const Graph &graph, NodeImpl *parent);
  std::unique_ptr<FunctionImpl> clone(const Function &function);
  /// Copies the graphs in `attribute`, if any, for `owner` to own.
  Attribute adopt(const Attribute &attribute, NodeImpl &owner);

private:
  void copyValue(const Value &from, ValueImpl &to);
  std::optional<Attribute> resolve(const Attribute &attribute) const;

  ModelImpl &model;
  const Node *call;
  llvm::DenseMap<const Value *, Value *> mapping;
};

/// The caller gives the copy a main graph.
std::unique_ptr<ModelImpl> cloneWithoutMainGraph(const Model &model);

} // namespace onnxopt
