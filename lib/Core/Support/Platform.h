// What differs between processors and systems, as far as code outside this folder has to know.
#pragma once

namespace onnxopt {

/// ONNX Runtime's library, which lies beside ours.
inline constexpr const char *runtimeFileName = "libonnxruntime.so.1";

inline bool hasAvx2() { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"); }

} // namespace onnxopt
