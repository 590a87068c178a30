#include "Support/ThisProcess.h"

#include "Support/Windows/Windows.h"

#include <cstdlib>
#include <shellapi.h>

namespace onnxopt {

std::string folderOfThisCode() {
  static const wchar_t marker = 0;
  HMODULE module = nullptr;
  ::GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                       &marker, &module);
  std::wstring file(UNICODE_STRING_MAX_CHARS, L'\0');
  file.resize(::GetModuleFileNameW(module, file.data(), file.size()));
  return std::filesystem::path(file).parent_path().generic_string();
}

void *findSymbol(const std::string &library, const char *symbol) {
  // With a whole path, the libraries that it needs are sought beside it, and never in the working folder.
  const std::filesystem::path file = std::filesystem::absolute(toPath(library)).make_preferred();
  HMODULE module =
      ::LoadLibraryExW(file.c_str(), nullptr, LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  FARPROC address = module ? ::GetProcAddress(module, symbol) : nullptr;
  if (!address)
    throw std::runtime_error(library + ": " + windows::lastError().message());
  return reinterpret_cast<void *>(address);
}

void reuseFreedMemory() {}
void poisonAllocations(bool /*isOn*/) {}

std::vector<std::string> argumentsOf(int /*argc*/, char ** /*argv*/) {
  int count = 0;
  wchar_t **words = ::CommandLineToArgvW(::GetCommandLineW(), &count);
  std::vector<std::string> arguments;
  for (int index = 1; index < count; ++index)
    arguments.push_back(windows::utf8(words[index]));
  ::LocalFree(words);
  return arguments;
}

void setEnvironmentVariable(const char *name, const char *value) { ::_putenv_s(name, value); }

std::vector<int> signalsToIgnore() { return {}; }

intptr_t channelToParent() { return reinterpret_cast<intptr_t>(::GetStdHandle(STD_INPUT_HANDLE)); }

// The parent has put this process into a job, which the system ends with it.
void endWithParent(const Channel & /*channel*/, bool /*isDetached*/) {}

int64_t runShell(const std::string &command) {
  return static_cast<DWORD>(::_wsystem(windows::wide(command).c_str()));
}

} // namespace onnxopt
