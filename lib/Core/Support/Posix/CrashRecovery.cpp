#include "Support/CrashRecovery.h"

#include <llvm/Support/CrashRecoveryContext.h>

namespace onnxopt {

void setCrashRecovery(bool isOn) {
  if (isOn)
    llvm::CrashRecoveryContext::Enable();
  else
    llvm::CrashRecoveryContext::Disable();
}

bool runSafely(llvm::function_ref<void()> work) { return llvm::CrashRecoveryContext().RunSafely(work); }

} // namespace onnxopt
