// The kernel of the operator Tap. Runtime/Taps.h says what it is for.
#pragma once

#include "Values.h"

namespace onnxopt::worker {

/// What the taps do in the run that is going on.
struct TapSettings {
  Channel *channel = nullptr; ///< Where they report; null if they do not.
  int64_t jitter = 0;
};

/// The kernels go on reading `settings`, which must be the same object in every call.
void registerTap(Ort::SessionOptions &options, const TapSettings &settings);

} // namespace onnxopt::worker
