#include "Support/Process.h"

#include "Support/Interruption.h"
#include "Support/SystemFiles.h"
#include "Support/ThisProcess.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>

namespace onnxopt {
namespace {

/// ": " and the last line of a file, or nothing.
std::string lastWordsIn(const std::string &path) {
  constexpr size_t maxLength = 300;
  const auto log = llvm::MemoryBuffer::getFile(path);
  const StringRef text = log ? (*log)->getBuffer().rtrim() : "";
  return text.empty() ? "" : ": " + text.substr(text.rfind('\n') + 1).trim().take_back(maxLength).str();
}

} // namespace

std::string workerProgram() { return folderOfThisCode() + "/onnx-opt-worker"; }

Refusal runInShell(const std::string &command, unsigned seconds, const std::string &log) {
  auto shell = ChildProcess::spawn({workerProgram(), "--shell", command, log}, ChildProcess::Kind::Detached);
  if (!shell)
    return Refusal(llvm::toString(shell.takeError()));
  Channel &channel = (*shell)->channel;
  channel.whileWaiting = allowInterruption;
  if (seconds != 0)
    channel.setDeadline(std::chrono::seconds(seconds));
  try {
    const int64_t status = channel.readInteger();
    return status == 0 ? Refusal() : Refusal(ChildProcess::describeEnd(status) + lastWordsIn(log));
  } catch (const Channel::Closed &) {
    return {Refusal::Cause::Crash, (*shell)->end() + lastWordsIn(log)};
  } catch (const Channel::TimedOut &) {
    return {Refusal::Cause::Timeout, "ran out of time after " + Twine(seconds) + " seconds" + lastWordsIn(log)};
  }
}

Expected<std::unique_ptr<ScratchFolder>> ScratchFolder::create() {
  llvm::SmallString<128> place(files::temporaryFolder());
  std::ignore = llvm::sys::fs::make_absolute(place);
  llvm::sys::path::append(place, files::temporaryName());
  const std::string path = llvm::sys::path::convert_to_slash(place);
  // It starts first, so that a kill leaves no folder at any moment.
  auto remover = ChildProcess::spawn({workerProgram(), "--remove", path}, ChildProcess::Kind::Survivor);
  if (!remover)
    return remover.takeError();
  // It will hold weights and real inputs.
  if (std::error_code cause =
          llvm::sys::fs::create_directory(path, /*IgnoreExisting=*/false, llvm::sys::fs::owner_all))
    return fail("cannot make a temporary folder in " + quote(files::temporaryFolder()) + ": " + cause.message(),
                "TMPDIR says where it goes");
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
