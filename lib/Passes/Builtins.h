// One function for each file of passes or patterns.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt {

void registerConstantFold(Registry &registry);
void registerCse(Registry &registry);
void registerDeadNodeElim(Registry &registry);
void registerDedupWeights(Registry &registry);
void registerExtractSubgraph(Registry &registry);
void registerFixDims(Registry &registry);
void registerFreezeInitializers(Registry &registry);
void registerInferShapes(Registry &registry);
void registerInlineFunctions(Registry &registry);
void registerRebuildShapes(Registry &registry);
void registerSettleLengths(Registry &registry);
void registerSimplify(Registry &registry);
void registerRenameIo(Registry &registry);
void registerChecks(Registry &registry);
void registerConvertOpset(Registry &registry);
void registerDensify(Registry &registry);
void registerExposeValues(Registry &registry);
void registerLowerOps(Registry &registry);
void registerLowerings(Registry &registry);
void registerLegalize(Registry &registry);
void registerRenameOp(Registry &registry);
void registerReplaceSubgraph(Registry &registry);
void registerStrip(Registry &registry);
void registerTransposeIo(Registry &registry);
void registerBindInputs(Registry &registry);
void registerConvertTypes(Registry &registry);
void registerDropZipMap(Registry &registry);
void registerMergeModels(Registry &registry);
void registerMetadata(Registry &registry);
void registerPostprocess(Registry &registry);
void registerPreprocess(Registry &registry);
void registerWeights(Registry &registry);
void registerNarrowFloats(Registry &registry);
void registerCompress(Registry &registry);
void registerQuantize(Registry &registry);
void registerRewrite(Registry &registry);
void registerTransformerPatterns(Registry &registry);
void registerPresets(Registry &registry);

} // namespace onnxopt
