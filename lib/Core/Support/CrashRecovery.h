// Survives a crash in a pass or in libonnx, so that it can be reported. Posix/ and Windows/ define it.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

namespace onnxopt {

/// It takes over the handlers of the whole process, so only a host turns it on.
void setCrashRecovery(bool isOn);

/// Returns false if `work` has crashed while recovery is on. Nothing that `work` held has then been destroyed.
bool runSafely(llvm::function_ref<void()> work);

} // namespace onnxopt
