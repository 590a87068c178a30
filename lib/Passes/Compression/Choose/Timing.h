// How long a model takes for what its user will wait for.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt::compression {

/// For a decoder with a cache, the first token of the sample, if the model takes that. Otherwise the sample.
Feed feedForTiming(const Model &model, Feed sample, runtime::Runner &runner);

} // namespace onnxopt::compression
