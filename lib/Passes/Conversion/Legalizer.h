// Inlines functions, moves to an opset that the target takes, and lowers each node that it refuses. If nodes are
// left, other opsets are tried on copies of the model, since a lowering may need a newer operator, and a runtime
// may get one version of an operator wrong.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt {

class Legalizer {
public:
  /// Nodes that are `exempt` stay as they are.
  Legalizer(PassContext &context, ArrayRef<Pattern> lowerings, function_ref<bool(const Node &)> exempt)
      : context(context), model(context.model()), needs(context.target().needs()), lowerings(lowerings),
        exempt(exempt) {}

  Error run();

  /// The nodes that could not be made legal.
  std::vector<Leftover> leftovers;
  bool hasChanged = false;

private:
  Refusal objectionTo(const Node &node) const;
  Error inlineFunctions();
  Error tidy(bool simplifies);
  Error lowerUntilSettled(Lowerer::Legality legality, bool simplifies = true);
  Error moveTo(int64_t opset);
  Error legalizeInBestOpset();
  Error legalizeIn(int64_t opset);
  Error lowerFaultsForCpu();
  void addDynamicNodes();
  std::optional<int64_t> betterOpset();

  PassContext &context;
  Model &model;
  const targets::Needs &needs;
  ArrayRef<Pattern> lowerings;
  function_ref<bool(const Node &)> exempt;
};

} // namespace onnxopt
