// With MinGW-w64, LLVM's CrashRecoveryContext would take each C++ exception for a crash, even one that is caught.
#include "Support/CrashRecovery.h"

#include "onnxopt/Support/ScopeExit.h"

#include "Support/Windows/Windows.h"

#include <csignal>

namespace onnxopt {
namespace {

/// Where the innermost `runSafely` of this thread goes on.
thread_local void **landing = nullptr;
void *faultHandler = nullptr;

void land() {
  if (landing)
    __builtin_longjmp(landing, 1);
}

LONG CALLBACK onException(EXCEPTION_POINTERS *exception) {
  if (exception->ExceptionRecord->ExceptionCode >= windows::firstFault)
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
  void *here[5];
  const ScopeExit restore([outer = landing] { landing = outer; });
  if (__builtin_setjmp(here) != 0)
    return false;
  landing = here;
  work();
  return true;
}

} // namespace onnxopt
