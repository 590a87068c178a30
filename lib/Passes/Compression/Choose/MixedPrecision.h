// Prepares the activations for static quantization. Each block gets the cheapest of these that does not ruin the
// model: one scale for all channels, an explicit scale for each, or more than 8 bits.
#pragma once

#include "Compression/Transform/Equalize.h"

namespace onnxopt::compression {

struct MixingRequest {
  PlacementRequest placement;
  samples::Source &samples;
  bool evensOut, mayAddScales;
};

struct Mixture {
  /// See `StaticSettings`.
  NodeSet wideNodes;
  /// The first of each block that has more than 8 bits.
  std::vector<std::string> wideActivations;
  /// See `Equalized`.
  llvm::DenseMap<const Value *, Range> bounds;
};

/// It evens out the channels of the model itself.
Expected<Mixture> mixPrecisions(const MixingRequest &request, PassContext &context);

} // namespace onnxopt::compression
