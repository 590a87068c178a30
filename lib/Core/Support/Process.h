// What onnx-opt-worker does beside running models: commands of the shell, and scratch folders.
#pragma once

#include "Support/ChildProcess.h"
#include "onnxopt/Support/Refusal.h"

#include <memory>

namespace onnxopt {

#ifdef _WIN32
inline constexpr const char *usualPython = "python", *nullDevice = "NUL";
#else
inline constexpr const char *usualPython = "python3", *nullDevice = "/dev/null";
#endif

/// The path of onnx-opt-worker.
std::string workerProgram();

/// Has the shell run a command, and refuses unless that exits with 0 in time; 0 seconds mean no limit. What it
/// prints goes to the file `log`. The reason is such as "exited with 1", and ends with the last line of that.
Refusal runInShell(const std::string &command, unsigned seconds, const std::string &log);

/// A temporary folder that is removed with all in it. If this process is killed, a child removes it.
class ScratchFolder {
public:
  static Expected<std::unique_ptr<ScratchFolder>> create();

  explicit ScratchFolder(std::string path) : path(std::move(path)) {}
  ScratchFolder(const ScratchFolder &) = delete;
  ScratchFolder &operator=(const ScratchFolder &) = delete;
  ~ScratchFolder();

  std::string file(const Twine &name) const { return (path + "/" + name).str(); }
  /// Leaves the folder where it is.
  std::string keep();

private:
  std::string path;
  std::unique_ptr<ChildProcess> remover;
};

} // namespace onnxopt
