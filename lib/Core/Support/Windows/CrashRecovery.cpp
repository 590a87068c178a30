// With MinGW-w64, LLVM's CrashRecoveryContext would take each C++ exception for a crash, even one that is caught.
#include "Support/CrashRecovery.h"

#include "onnxopt/Support/ScopeExit.h"

#include "Support/Windows/Windows.h"

#include <csetjmp>
#include <csignal>

namespace onnxopt {
namespace {

/// Where the innermost `runSafely` of this thread goes on.
thread_local std::jmp_buf *landing = nullptr;
void *faultHandler = nullptr;

void land() {
  if (landing)
    std::longjmp(*landing, 1);
}

LONG CALLBACK onException(EXCEPTION_POINTERS *exception) {
  if (windows::isFault(exception->ExceptionRecord->ExceptionCode))
    land();
  return EXCEPTION_CONTINUE_SEARCH;
}

void onAbort(int signal) {
  // The system has reset it.
  std::signal(signal, onAbort);
  land();
}

} // namespace

void setCrashRecovery(bool isOn) {
  if (faultHandler)
    ::RemoveVectoredExceptionHandler(faultHandler);
  faultHandler = isOn ? ::AddVectoredExceptionHandler(/*First=*/1, onException) : nullptr;
  std::signal(SIGABRT, isOn ? onAbort : SIG_DFL);
}

bool runSafely(llvm::function_ref<void()> work) {
  std::jmp_buf here;
  const ScopeExit restore([outer = landing] { landing = outer; });
  // Without a frame, the jump unwinds nothing.
  if (_setjmp(here, nullptr) != 0)
    return false;
  landing = &here;
  work();
  return true;
}

} // namespace onnxopt
