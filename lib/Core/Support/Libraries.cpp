#include "Support/Libraries.h"

#include <dlfcn.h>
#include <filesystem>
#include <malloc.h>

namespace onnxopt {
namespace {

std::filesystem::path workingFolder() {
  std::error_code ignored;
  return std::filesystem::current_path(ignored);
}

/// The name of a library may be relative to this, and a host may change its working folder later.
const std::filesystem::path folderWhenLoaded = workingFolder();

} // namespace

std::string folderOfThisCode() {
  static const char marker = 0;
  Dl_info info = {};
  ::dladdr(&marker, &info);
  return (folderWhenLoaded / info.dli_fname).parent_path();
}

void *findSymbol(const std::string &library, const char *symbol) {
  void *handle = ::dlopen(library.c_str(), RTLD_LAZY | RTLD_LOCAL);
  void *address = handle ? ::dlsym(handle, symbol) : nullptr;
  if (!address)
    throw std::runtime_error(::dlerror());
  return address;
}

void reuseFreedMemory() {
  ::mallopt(M_MMAP_MAX, 0);
  ::mallopt(M_TRIM_THRESHOLD, INT32_MAX);
}

void poisonAllocations(bool isOn) {
  // glibc fills with the complement of the lowest byte, and takes 0 for "off".
  constexpr int allBitsSet = 0x100;
  ::mallopt(M_PERTURB, isOn ? allBitsSet : 0);
}

} // namespace onnxopt
