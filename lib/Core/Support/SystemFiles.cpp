#include "Support/SystemFiles.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Process.h>

namespace onnxopt::files {

std::string temporaryFolder() {
  llvm::SmallString<128> folder;
  llvm::sys::path::system_temp_directory(/*ErasedOnReboot=*/true, folder);
  // On Windows, LLVM does not look at this variable.
  return llvm::sys::Process::GetEnv("TMPDIR").value_or(std::string(folder));
}

} // namespace onnxopt::files
