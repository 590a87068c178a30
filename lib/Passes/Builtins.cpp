#include "Builtins.h"

#include "onnxopt/Passes.h"

void onnxopt::registerBuiltins(Registry &registry) {
  registerConstantFold(registry);
  registerCse(registry);
  registerDeadNodeElim(registry);
  registerDedupWeights(registry);
  registerExtractSubgraph(registry);
  registerFixDims(registry);
  registerFreezeInitializers(registry);
  registerInferShapes(registry);
  registerInlineFunctions(registry);
  registerRebuildShapes(registry);
  registerSimplify(registry);
  registerRenameIo(registry);
  registerPresets(registry);
}
