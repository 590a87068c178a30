// Puts a GroupQueryAttention in the place of each layer's attention.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt::decoders {

struct Fused {
  int64_t numLayers = 0;
  int64_t numTurnedOutside = 0; ///< The layers whose rotation has stayed as it was.
  std::optional<int64_t> narrowestWindow;
};

/// Fuses all layers, or else declines. `decoder` describes the model as it was exported.
///
/// With `sharesCache`, the cache holds each sequence without its padding, and the layers write into it in place.
/// Otherwise it is what it was.
Fused fuseLayers(const Decoder &decoder, int64_t contextLength, bool sharesCache, Rewriter &rewriter);

/// The input of that name.
builders::Term termOf(const Decoder::Input &input, Rewriter &rewriter);
/// The columns of the mask that belong to the new tokens.
builders::Term maskOfNewTokens(const Decoder &decoder, Rewriter &rewriter);

} // namespace onnxopt::decoders
