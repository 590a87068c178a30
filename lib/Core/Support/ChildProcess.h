// Starting other programs. Posix/ and Windows/ define it.
#pragma once

#include "Support/Channel.h"
#include "onnxopt/Support/Diagnostic.h"

#include <memory>

namespace onnxopt {

/// A program that reads and writes a channel as its standard input. It is spawned rather than forked, so the host
/// may have threads. It is killed when this object is destroyed.
class ChildProcess {
public:
  enum class Kind {
    Attached, ///< It gets our signals, such as Ctrl-C.
    Detached, ///< It does not, and all that it starts is killed with it.
    Survivor, ///< Detached, and it goes on if this process is killed.
  };

  /// The first word is the program, which is sought on the path.
  static Expected<std::unique_ptr<ChildProcess>> spawn(std::vector<std::string> command,
                                                       Kind kind = Kind::Attached);

  ChildProcess(intptr_t process, intptr_t group, intptr_t channel)
      : channel(channel), process(process), group(group) {}
  ~ChildProcess() { end(); }

  /// Kills it unless it has ended. Returns how it ended.
  std::string end();
  /// Such as "crashed (Segmentation fault)", for a status as the system encodes it.
  static std::string describeEnd(int64_t status);

  Channel channel;

private:
  /// `group` is what is killed with it, or 0: a group of processes, or on Windows a job.
  intptr_t process, group;
};

/// The suffix of a script of the shell, such as ".sh".
StringRef scriptSuffix();
/// A script that runs onnx-opt in the folder where it lies itself.
std::string scriptFor(ArrayRef<std::string> arguments);
/// The command of the shell that runs `script` with `argument` as its "$1".
std::string withArgument(const std::string &script, const std::string &argument);

/// Runs `program` in the place of this one. The arguments end with a null. It returns only if it fails.
Error replaceProcess(const char *program, char **arguments);

} // namespace onnxopt
