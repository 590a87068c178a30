#include "Lowerings/Routes.h"

#include "Builtins.h"

void onnxopt::registerLowerings(Registry &registry) {
  using namespace lowering;
  // The first three keep a node's operator, so they go before those that take it apart.
  for (auto family : {constantRoutes,  typeRoutes,      rankRoutes,        elementwiseRoutes, activationRoutes,
                      reductionRoutes, layoutRoutes,    indexingRoutes,    einsumRoutes,      resamplingRoutes,
                      windowRoutes,    layerRoutes,     attentionRoutes,   vendorRoutes,      retiredRoutes,
                      quantizedRoutes, recurrentRoutes, controlFlowRoutes, classicalRoutes,   treeRoutes})
    registry.addPatterns("lowerings", family());
  registry.addPatterns("lowerings", definitionRoute());
}
