#include "Support/OutputFile.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Process.h>
#include <llvm/Support/Signals.h>

#include <cstdio>

namespace onnxopt {

namespace fs = llvm::sys::fs;

Error cannotWrite(StringRef path, std::error_code cause) {
  return failAt(path, "cannot write: " + cause.message());
}

Expected<std::unique_ptr<OutputFile>> OutputFile::create(StringRef path) {
  auto file = std::make_unique<OutputFile>();
  file->path = path.str();
  fs::file_status status;
  const bool exists = path != "-" && !fs::status(path, status);
  std::error_code cause;
  if (path == "-" || path == "/dev/stdout" || (exists && !fs::is_regular_file(status))) {
    file->out = std::make_unique<FileStream>(path, cause);
    if (cause)
      return cannotWrite(path, cause);
    return file;
  }
  llvm::SmallString<128> temporary(llvm::sys::path::parent_path(path));
  llvm::sys::path::append(temporary,
                          "onnx-opt-" + Twine::utohexstr(llvm::sys::Process::GetRandomNumber()) + ".tmp");
  file->out = std::make_unique<FileStream>(temporary, cause, fs::CD_CreateNew);
  if (cause)
    return cannotWrite(path, cause);
  file->temporary = temporary.str();
  llvm::sys::RemoveFileOnSignal(temporary);
  if (exists)
    if (std::error_code denied = fs::setPermissions(temporary, status.permissions()))
      return cannotWrite(path, denied);
  return file;
}

OutputFile::~OutputFile() {
  llvm::consumeError(close());
  if (!temporary.empty())
    std::remove(temporary.c_str());
  keepTemporary();
}

Error OutputFile::close() {
  if (!out)
    return Error::success();
  out->flush();
  if (!temporary.empty())
    out->close();
  const std::error_code cause = out->error();
  out->clear_error();
  out.reset();
  return cause ? cannotWrite(path, cause) : Error::success();
}

Error OutputFile::commit() {
  if (Error error = close())
    return error;
  if (!temporary.empty())
    if (std::error_code cause = fs::rename(temporary, path))
      return cannotWrite(path, cause);
  keepTemporary();
  return Error::success();
}

void OutputFile::keepTemporary() {
  if (!temporary.empty())
    llvm::sys::DontRemoveFileOnSignal(temporary);
  temporary.clear();
}

} // namespace onnxopt
