// Child processes, libraries and scratch folders.
#pragma once

#include "onnxopt/Support/Diagnostic.h"

#include <memory>

namespace onnxopt {

/// Runs `work` in a copy of this process. Returns how that ended, such as "crashed (Segmentation fault)", or
/// nothing if `work` returned.
std::string runInChild(function_ref<void()> work);
constexpr const char *outOfTime = "ran out of time";
/// Fills new heap memory with NaNs, so that reading it by mistake shows, and shows the same each time. For
/// children.
void poisonAllocations();
/// Ends this process unless it calls again within `seconds`. For children.
void limitTime(unsigned seconds);

/// Loads a library for good, by its name or path, and finds a symbol in it. Null, with a `problem`, on failure.
void *findSymbol(const char *library, const char *symbol, std::string &problem);

/// A temporary folder that is removed with all in it.
class ScratchFolder {
public:
  static Expected<std::unique_ptr<ScratchFolder>> create();

  explicit ScratchFolder(std::string path) : path(std::move(path)) {}
  ScratchFolder(const ScratchFolder &) = delete;
  ScratchFolder &operator=(const ScratchFolder &) = delete;
  ~ScratchFolder();

  std::string file(const Twine &name) const { return (path + "/" + name).str(); }
  /// Leaves the folder where it is.
  std::string keep() { return std::exchange(path, ""); }

private:
  std::string path;
};

} // namespace onnxopt
