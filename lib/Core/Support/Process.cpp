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
  llvm::SmallString<128> place(files::temporaryFolder()), name;
  std::ignore = llvm::sys::fs::make_absolute(place);
  llvm::sys::fs::createUniquePath("onnx-opt-%%%%%%%%%%%%%%%%", name, /*MakeAbsolute=*/false);
  llvm::sys::path::append(place, name);
  const std::string path = llvm::sys::path::convert_to_slash(place);
  // It starts first, so that a kill leaves no folder at any moment.
  auto remover = ChildProcess::spawn({workerProgram(), "--remove", path}, ChildProcess::Kind::Survivor);
  if (!remover)
    return remover.takeError();
  // It will hold weights and real inputs.
  if (std::error_code cause =
          llvm::sys::fs::create_directory(path, /*IgnoreExisting=*/false, llvm::sys::fs::owner_all))
    return fail("cannot make a temporary folder: " + cause.message(), "TMPDIR says where it goes");
  auto folder = std::make_unique<ScratchFolder>(path);
  folder->remover = std::move(*remover);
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
