// Chooses operators and values by the names and globs that a user gives.
#pragma once

#include "onnxopt/IR/Editor.h"
#include "onnxopt/Pass/Option.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/Support/GlobPattern.h>

namespace onnxopt::selectors {

/// Names, each of which may also be a glob such as "com.microsoft.*". They must outlive the selection.
class Selection {
public:
  explicit Selection(ArrayRef<Name> names);

  bool empty() const { return names.empty(); }
  bool contains(StringRef name) const;
  /// An error for the first entry that matches none of `candidates`, with the nearest of them.
  Error checkAgainst(ArrayRef<std::string> candidates, const Twine &what) const;
  /// The same for operators. One that the model lacks is fine if ONNX defines it, or it has a domain.
  Error checkOperators(const Model &model) const;

private:
  friend class NodeSelection;
  bool matches(size_t entry, StringRef name) const;
  ArrayRef<Name> names;
  std::vector<std::optional<llvm::GlobPattern>> globs;
};

/// Nodes, by their operators or by their own or their results' names.
class NodeSelection {
public:
  NodeSelection(ArrayRef<Name> operators, ArrayRef<Name> names) : operators(operators), names(names) {}

  /// Marks the nodes that match now. From then on, selections with the same words also contain the nodes that take
  /// their place. An operator that the model has now no longer matches other nodes that rewrites make.
  void trace(Model &model) const;

  bool contains(const Node &node) const;
  Error checkAgainst(const Model &model) const;
  /// Visits a selection of each entry by itself.
  void forEachEntry(function_ref<void(const Name &, const NodeSelection &)> visit) const;

private:
  bool matchesName(size_t entry, const Node &node) const;
  Selection operators, names;
};

/// The qualified types of all nodes, sorted.
std::vector<std::string> operatorsIn(const Model &model);
/// The domain and the type in "com.acme.Swish".
std::pair<StringRef, StringRef> splitOperator(StringRef qualified);

/// Maps each value that `outputs` need to the first output that needs it. The search ends at `inputs`.
llvm::DenseMap<Value *, Value *> neededBy(ArrayRef<Editor::Port> outputs, ArrayRef<Editor::Port> inputs);

} // namespace onnxopt::selectors
