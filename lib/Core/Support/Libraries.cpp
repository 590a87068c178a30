#include "Support/Libraries.h"

#include <dlfcn.h>
#include <filesystem>
#include <malloc.h>

namespace onnxopt {
namespace {

std::string findOwnFolder() {
  static const char marker = 0;
  Dl_info info = {};
  ::dladdr(&marker, &info);
  std::error_code ignored;
  return std::filesystem::absolute(info.dli_fname, ignored).parent_path();
}

/// Found when the code is loaded, since the name may be relative to a working folder that changes later.
const std::string ownFolder = findOwnFolder();

} // namespace

std::string folderOfThisCode() { return ownFolder; }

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
