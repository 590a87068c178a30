// The built-in lowerings, one function for each file.
#pragma once

#include "Lowerings/Site.h"

namespace onnxopt::lowering {

using Routes = std::vector<Pattern>;

Routes constantRoutes();
Routes typeRoutes();
Routes rankRoutes();
Routes elementwiseRoutes();
Routes activationRoutes();
Routes reductionRoutes();
Routes layoutRoutes();
Routes indexingRoutes();
Routes einsumRoutes();
Routes resamplingRoutes();
Routes windowRoutes();
Routes layerRoutes();
Routes attentionRoutes();
Routes vendorRoutes();
Routes retiredRoutes();
Routes quantizedRoutes();
Routes recurrentRoutes();
Routes controlFlowRoutes();
Routes classicalRoutes();
Routes treeRoutes();

/// The last resort: the function by which ONNX defines an operator.
Pattern definitionRoute();
/// These narrow int64 and double without a proof that the values fit. They are not registered.
Routes trustingRoutes();

} // namespace onnxopt::lowering
