// Shared libraries and the C library's allocator. The worker is built from this file too, so it uses nothing of
// LLVM.
#pragma once

#include <string>

namespace onnxopt {

/// The folder of the library or program that holds this code.
std::string folderOfThisCode();
/// Loads a library for good, and finds a symbol in it. Throws std::runtime_error if it cannot.
void *findSymbol(const std::string &library, const char *symbol);
/// From now on, freed memory is kept for the next allocation. The system would otherwise clear the pages of each
/// large tensor anew, which can take as long as computing it.
void reuseFreedMemory();
/// Whether new heap memory is filled with NaNs, so that reading it by mistake shows, and shows the same each time.
void poisonAllocations(bool isOn);

} // namespace onnxopt
