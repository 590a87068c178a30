// The steps of the pass convert-opset, which `legalize` takes too.
#pragma once

#include <onnxopt/Plugin.h>

namespace onnxopt {

Error convertOpset(PassContext &context, int64_t opset);
/// Why no adapter can bring the node to another opset; empty if one can, as far as is known beforehand.
std::string obstacleToOpset(Node &node, int64_t opset, PassContext &context);
Error setIrVersion(PassContext &context, int64_t version);

} // namespace onnxopt
