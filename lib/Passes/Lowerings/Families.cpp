#include "Lowerings/Families.h"

namespace onnxopt {

void registerLowerings(Registry &registry) {
  using namespace lowerings;
  // Up to the ranks, they keep a node's operator if they can, so they go before those that take it apart.
  for (auto family : {constantLowerings,    defaultLowerings,     guardedSoftmaxLowerings, lookupLowerings,
                      floatOnlyLowerings,   typeLowerings,        rankLowerings,           elementwiseLowerings,
                      activationLowerings,  reductionLowerings,   layoutLowerings,         indexingLowerings,
                      selectionLowerings,   einsumLowerings,      resamplingLowerings,     regionLowerings,
                      suppressionLowerings, windowLowerings,      productLowerings,        normalizationLowerings,
                      attentionLowerings,   vendorLowerings,      retiredLowerings,        quantizedLowerings,
                      recurrentLowerings,   controlFlowLowerings, classicalLowerings,      supportVectorLowerings,
                      treeLowerings,        fourierLowerings,     barrierLowerings,        definitionLowerings})
    registry.addPatterns("lowerings", family());
  registry.addPatterns("alternatives", winogradAlternatives());
  registry.addPatterns("alternatives", imageAlternatives());
  registry.addPatterns("less-work", lessWorkOnImages());
  registry.addPatterns("lowerings-on-trust", trustingLowerings());
}

} // namespace onnxopt
