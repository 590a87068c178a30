// The one driver of lowerings. `legalize`, `lower-ops` and `convert-opset` each give it a test of what is legal,
// and the lowerings in the order in which to try them.
#pragma once

#include "onnxopt/Pass/Registry.h"

namespace onnxopt {

/// The set "lowerings", with those of plugins first.
std::vector<Pattern> registeredLowerings(const Registry &registry);
/// The same lowerings, with the formulas before the detours.
std::vector<Pattern> withFormulasFirst(std::vector<Pattern> lowerings);

/// Outer graphs come first.
SmallVector<Node *> nodesWhere(const Model &model, function_ref<bool(Node &)> isWanted);

/// A node that is illegal, and that no lowering could replace.
struct Leftover {
  /// Whether it is illegal only for the sake of its neighbours, and goes once they are lowered too: a Cast to a
  /// type that the target lacks, a Reshape to a rank that it lacks, or an operator on sequences.
  bool isTransient() const;

  const Node *node;
  Refusal illegality;
  /// Why the first lowering that was about the node failed, if there was one.
  Refusal attempt = {};
};

/// Replaces each illegal node by the first lowering that leaves only legal ones. The nodes that a lowering makes
/// are lowered in turn; if one cannot be, all is undone and the next lowering is tried. Each replacement is one
/// rewrite, which is named after its lowering.
class Lowerer {
public:
  /// Refuses an illegal node. One that is only refused as slow may stay.
  using Legality = std::function<Refusal(Node &)>;

  Lowerer(PassContext &context, ArrayRef<Pattern> lowerings, Legality legality);

  /// Sweeps the model until nothing more is lowered. `tidy` runs between the sweeps, since that may let more be.
  Expected<std::vector<Leftover>> run(function_ref<Error()> tidy = nullptr);
  /// The same, but the first node that is left is an error.
  Error runOrFail();
  bool hasChangedModel() const { return hasChanged; }

private:
  bool sweep(std::vector<Leftover> &leftovers);
  bool lower(Node &node, Refusal &attempt);
  bool mayTry(const Pattern &lowering, const Node &node) const;
  Outcome follow(const Pattern &lowering, Node &node, Rewriter &rewriter);
  Refusal settle(Node &node, Rewriter &rewriter);

  PassContext &context;
  std::vector<Pattern> lowerings;
  Legality legality;
  /// The lowerings that are under way, each with the operator that it works on.
  SmallVector<std::pair<StringRef, std::string>> underWay;
  int64_t failuresLeft = 0;
  bool hasChanged = false;
};

} // namespace onnxopt
