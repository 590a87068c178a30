// What the files of this folder share.
#pragma once

#include "Support/Path.h"

#include <string>
#include <system_error>

#include <windows.h>

namespace onnxopt::windows {

/// Whether an exception code is of the system's faults, such as a bad access. Those of C++ have the third bit set
/// too.
inline bool isFault(DWORD code) { return (code & 0xE0000000) == 0xC0000000; }

inline std::wstring wide(const std::string &utf8) { return toPath(utf8).native(); }
inline std::string utf8(const std::wstring &wide) { return std::filesystem::path(wide).string(); }

inline std::error_code lastError() { return {static_cast<int>(::GetLastError()), std::system_category()}; }

} // namespace onnxopt::windows
