// The passes, patterns and presets that come with onnx-opt.
#pragma once

namespace onnxopt {

class Registry;

void registerBuiltins(Registry &registry);

} // namespace onnxopt
