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
  registerSettleLengths(registry);
  registerSimplify(registry);
  registerRenameIo(registry);
  registerChecks(registry);
  registerConvertOpset(registry);
  registerDensify(registry);
  registerExposeValues(registry);
  registerLowerOps(registry);
  registerLowerings(registry);
  registerLegalize(registry);
  registerRenameOp(registry);
  registerReplaceSubgraph(registry);
  registerStrip(registry);
  registerTransposeIo(registry);
  registerBindInputs(registry);
  registerConvertTypes(registry);
  registerDropZipMap(registry);
  registerMergeModels(registry);
  registerMetadata(registry);
  registerPostprocess(registry);
  registerPreprocess(registry);
  registerWeights(registry);
  registerNarrowFloats(registry);
  registerCompress(registry);
  registerQuantize(registry);
  registerRewrite(registry);
  registerTransformerPatterns(registry);
  registerPresets(registry);
}
