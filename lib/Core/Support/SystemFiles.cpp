#include "Support/SystemFiles.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Process.h>

namespace onnxopt::files {

std::string temporaryFolder() {
  llvm::SmallString<128> folder;
  llvm::sys::path::system_temp_directory(/*ErasedOnReboot=*/true, folder);
  // On Windows, LLVM does not look at this variable.
  return llvm::sys::Process::GetEnv("TMPDIR").value_or(std::string(folder));
}

std::string temporaryName() {
  // Forked processes draw the same numbers.
  return "onnx-opt-" + llvm::utohexstr(llvm::sys::Process::getProcessId(), /*LowerCase=*/true) + "-" +
         llvm::utohexstr(llvm::sys::Process::GetRandomNumber(), /*LowerCase=*/true);
}

} // namespace onnxopt::files
