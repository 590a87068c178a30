// Applies registered patterns until none is left to apply.
#include "Patterns/Families.h"

#include <llvm/ADT/StringExtras.h>

namespace onnxopt {
namespace {

struct Simplify : GraphPass {
  static constexpr PassInfo info{"simplify", "Apply rewrite patterns until none is left to apply",
                                 Numerics::Rounding};
  Option<std::vector<Name>> names{*this, "patterns", {{"shrink", ""}}, "Sets of patterns, or single ones"};

  Error validate(const Registry &registry) override { return registry.patternsNamed(*names).moveInto(patterns); }

  Error run(Graph &graph, PassContext &context) override { return applyPatterns(graph, patterns, context); }

  Patterns patterns;
};

} // namespace

void registerSimplify(Registry &registry) {
  registry.addPass<Simplify>();
  // What removes a node outright goes before what fuses, and that before what only moves nodes about.
  for (auto family :
       {eliminationPatterns, castPatterns,          quantizationPatterns, controlFlowPatterns, loopPatterns,
        sequencePatterns,    normalizationPatterns, activationPatterns,   arithmeticPatterns,  broadcastPatterns,
        reshapePatterns,     slicePatterns,         concatPatterns,       reductionPatterns,   movementPatterns,
        padPatterns,         layerPatterns,         permutationPatterns,  scalePatterns,       matMulPatterns,
        transposePatterns,   pickPatterns})
    registry.addPatterns("shrink", family());
}

} // namespace onnxopt
