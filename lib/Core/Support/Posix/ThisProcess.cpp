#include "Support/ThisProcess.h"

#include "Support/Channel.h"

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <filesystem>
#include <thread>
#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace onnxopt {
namespace {

std::filesystem::path workingFolder() {
  std::error_code ignored;
  return std::filesystem::current_path(ignored);
}

/// The name of a library may be relative to this, and a host may change its working folder later.
const std::filesystem::path folderWhenLoaded = workingFolder();

} // namespace

std::string folderOfThisCode() {
  static const std::string folder = [] {
    Dl_info info = {};
    ::dladdr(&folderWhenLoaded, &info);
    return (folderWhenLoaded / info.dli_fname).parent_path();
  }();
  return folder;
}

void *findSymbol(const std::string &library, const char *symbol) {
  void *handle = ::dlopen(library.c_str(), RTLD_LAZY | RTLD_LOCAL);
  void *address = handle ? ::dlsym(handle, symbol) : nullptr;
  if (!address)
    throw std::runtime_error(::dlerror());
  return address;
}

#ifdef __GLIBC__
void reuseFreedMemory() {
  ::mallopt(M_MMAP_MAX, 0);
  ::mallopt(M_TRIM_THRESHOLD, INT32_MAX);
}

void poisonAllocations(bool isOn) {
  // glibc fills with the complement of the lowest byte, and takes 0 for "off".
  constexpr int allBitsSet = 0x100;
  ::mallopt(M_PERTURB, isOn ? allBitsSet : 0);
}
#else
void reuseFreedMemory() {}
void poisonAllocations(bool /*isOn*/) {}
#endif

std::vector<std::string> argumentsOf(int argc, char **argv) { return {argv + 1, argv + argc}; }

void setEnvironmentVariable(const char *name, const char *value) { ::setenv(name, value, 1); }

std::vector<int> signalsToIgnore() {
  // A limit on file size is then an error like a full disk.
  std::vector<int> ignored = {SIGXFSZ};
  // What the caller has had ignored, as nohup does, must stay so.
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM})
    if (struct sigaction action = {}; ::sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN)
      ignored.push_back(signal);
  return ignored;
}

intptr_t channelToParent() { return STDIN_FILENO; }

void endWithParent(const Channel &channel, bool isDetached) {
  std::thread([&channel, isDetached] {
    channel.waitUntilClosed();
    // A detached process leads a group, which holds all that it has started.
    if (isDetached)
      ::kill(0, SIGKILL);
    std::_Exit(0);
  }).detach();
}

int64_t runShell(const std::string &command, const std::string &log) {
  if (!std::freopen(log.c_str(), "w", stdout) || ::dup2(STDOUT_FILENO, STDERR_FILENO) < 0)
    std::_Exit(1);
  return std::system(("exec </dev/null; " + command).c_str()); // NOLINT(bugprone-command-processor,cert-env33-c)
}

} // namespace onnxopt
