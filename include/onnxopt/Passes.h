// The passes, patterns and presets that come with onnx-opt.
#pragma once

namespace onnxopt {

class Registry;

/// Adds them all. Programs that call this link OnnxOpt::Passes.
void registerBuiltins(Registry &registry);

} // namespace onnxopt
