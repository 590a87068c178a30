// The values in a function have no shapes, since each call may give it others. In a copy without calls they do.
// There the inputs that have defaults are constants too, since shapes may follow from them.
#pragma once

#include "Analysis/ShapeAnalysis.h"

namespace onnxopt {

class InlinedCopy {
public:
  /// Calls stay once the copy has grown past a limit, as they can multiply without bound.
  explicit InlinedCopy(const Model &model);

  const Model &model() const { return *copy; }
  Shapes &shapes() { return analysis; }
  /// The nodes of the copy that stand for a call outside functions; empty if it has stayed.
  ArrayRef<Node *> nodesOf(const Node &call) const;

private:
  const Model &inlineCalls(const Model &original);

  std::unique_ptr<Model> copy;
  llvm::DenseMap<const Node *, std::vector<Node *>> bodies;
  ShapeAnalysis analysis;
};

} // namespace onnxopt
