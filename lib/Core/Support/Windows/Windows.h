// What the files of this folder share.
#pragma once

#include <filesystem>
#include <string>
#include <system_error>

#include <windows.h>

namespace onnxopt::windows {

inline std::wstring wide(const std::string &utf8) { return std::filesystem::path(utf8).native(); }
inline std::string utf8(const std::wstring &wide) { return std::filesystem::path(wide).string(); }

inline std::error_code lastError() { return {static_cast<int>(::GetLastError()), std::system_category()}; }

} // namespace onnxopt::windows
