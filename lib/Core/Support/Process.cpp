#include "Support/Process.h"

#include "Support/Interruption.h"
#include "Support/SystemFiles.h"
#include "Support/ThisProcess.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

namespace onnxopt {

std::string workerProgram() { return folderOfThisCode() + "/onnx-opt-worker"; }

Refusal runInShell(const std::string &command, unsigned seconds, const std::string &log) {
  auto shell = ChildProcess::spawn({workerProgram(), "--shell", command, log}, ChildProcess::Kind::Detached);
  if (!shell)
    return Refusal(llvm::toString(shell.takeError()));
  Channel &channel = (*shell)->channel;
  channel.whileWaiting = allowInterruption;
  channel.setDeadline(std::chrono::seconds(seconds));
  try {
    const int64_t status = channel.readInteger();
    return Refusal::unless(status == 0, ChildProcess::describeEnd(status));
  } catch (const Channel::Closed &) {
    return {Refusal::Cause::Crash, (*shell)->end()};
  } catch (const Channel::TimedOut &) {
    return {Refusal::Cause::Timeout, "ran out of time after " + Twine(seconds) + " seconds"};
  }
}

Expected<std::unique_ptr<ScratchFolder>> ScratchFolder::create() {
  llvm::SmallString<128> prefix(files::temporaryFolder()), path;
  llvm::sys::path::append(prefix, "onnx-opt");
  std::ignore = llvm::sys::fs::make_absolute(prefix);
  if (std::error_code cause = llvm::sys::fs::createUniqueDirectory(prefix, path))
    return fail("cannot make a temporary folder: " + cause.message(), "TMPDIR says where it goes");
  auto folder = std::make_unique<ScratchFolder>(llvm::sys::path::convert_to_slash(path));
  // It will hold weights and real inputs.
  if (std::error_code cause = llvm::sys::fs::setPermissions(path, llvm::sys::fs::owner_all))
    return fail("cannot make the temporary folder private: " + cause.message(), "TMPDIR says where it goes");
  if (Error error = ChildProcess::spawn({workerProgram(), "--remove", folder->path}, ChildProcess::Kind::Survivor)
                        .moveInto(folder->remover))
    return error;
  return folder;
}

std::string ScratchFolder::keep() {
  remover.reset();
  return std::exchange(path, "");
}

ScratchFolder::~ScratchFolder() {
  if (!path.empty())
    llvm::consumeError(llvm::errorCodeToError(llvm::sys::fs::remove_directories(path)));
}

} // namespace onnxopt
