#include "Support/Process.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/Support/FileSystem.h>

#include <csignal>
#include <cstring>
#include <dlfcn.h>
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

namespace onnxopt {

std::string runInChild(function_ref<void()> work) {
  const pid_t child = ::fork();
  if (child < 0)
    return std::string("could not be started: ") + std::strerror(errno);
  if (child == 0) {
    // The parent's handlers would remove its files, or jump back into its code.
    for (int signal : {SIGABRT, SIGALRM, SIGBUS, SIGFPE, SIGILL, SIGINT, SIGSEGV, SIGTERM, SIGTRAP})
      std::signal(signal, SIG_DFL);
    work();
    ::_exit(0);
  }
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR)
    continue;
  if (WIFSIGNALED(status))
    return WTERMSIG(status) == SIGALRM ? outOfTime : std::string("crashed (") + ::strsignal(WTERMSIG(status)) + ")";
  return WEXITSTATUS(status) == 0 ? "" : "exited with " + std::to_string(WEXITSTATUS(status));
}

// glibc fills with the complement of the lowest byte, and takes 0 for "off".
void poisonAllocations() { ::mallopt(M_PERTURB, 0x100); }

void *findSymbol(const char *library, const char *symbol, std::string &problem) {
  void *handle = ::dlopen(library, RTLD_LAZY | RTLD_LOCAL);
  void *address = handle ? ::dlsym(handle, symbol) : nullptr;
  if (!address)
    problem = ::dlerror();
  return address;
}

void limitTime(unsigned seconds) { ::alarm(seconds); }

Expected<std::unique_ptr<ScratchFolder>> ScratchFolder::create() {
  llvm::SmallString<128> path;
  if (std::error_code cause = llvm::sys::fs::createUniqueDirectory("onnx-opt", path))
    return fail("cannot make a temporary folder: " + cause.message());
  return std::make_unique<ScratchFolder>(path.str().str());
}

ScratchFolder::~ScratchFolder() {
  if (!path.empty())
    llvm::consumeError(llvm::errorCodeToError(llvm::sys::fs::remove_directories(path)));
}

} // namespace onnxopt
