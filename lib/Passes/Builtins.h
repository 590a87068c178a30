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
void registerSimplify(Registry &registry);
void registerRenameIo(Registry &registry);
void registerPresets(Registry &registry);

} // namespace onnxopt
