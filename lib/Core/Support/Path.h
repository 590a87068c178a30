// Paths are UTF-8 everywhere in onnx-opt.
#pragma once

#include <filesystem>
#include <string_view>

namespace onnxopt {

/// Always convert with this. On Windows, std::filesystem would take a string to be in the system's code page.
inline std::filesystem::path toPath(std::string_view utf8) { return std::u8string(utf8.begin(), utf8.end()); }

} // namespace onnxopt
