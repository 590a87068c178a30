// All that a program includes to load a model, run the built-in passes and presets on it, and save it.
#pragma once

#include "onnxopt/IO/ModelIO.h"
#include "onnxopt/Pipeline/Pipeline.h"

namespace onnxopt {

/// Adds the passes, patterns and presets that come with onnx-opt. It is in the library OnnxOpt::Passes.
void registerBuiltins(Registry &registry);

} // namespace onnxopt
