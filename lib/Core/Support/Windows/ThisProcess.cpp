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

int64_t runShell(const std::string &command, const std::string &log) {
  SECURITY_ATTRIBUTES inherited = {sizeof inherited, nullptr, TRUE};
  STARTUPINFOW settings = {};
  settings.cb = sizeof settings;
  settings.dwFlags = STARTF_USESTDHANDLES;
  settings.hStdInput = ::CreateFileW(L"NUL", GENERIC_READ, FILE_SHARE_READ, &inherited, OPEN_EXISTING, 0, nullptr);
  settings.hStdOutput = settings.hStdError =
      ::CreateFileW(toPath(log).c_str(), GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                    &inherited, CREATE_ALWAYS, 0, nullptr);
  std::wstring shell(MAX_PATH, L'\0');
  shell.resize(::GetSystemDirectoryW(shell.data(), shell.size()));
  shell += L"\\cmd.exe";
  // With /s, only the outer quotes are dropped.
  std::wstring line = L"cmd.exe /d /s /c \"" + windows::wide(command) + L"\"";
  PROCESS_INFORMATION started = {};
  if (!::CreateProcessW(shell.c_str(), line.data(), nullptr, nullptr, TRUE, 0, nullptr, nullptr, &settings,
                        &started))
    std::_Exit(1);
  ::WaitForSingleObject(started.hProcess, INFINITE);
  DWORD status = 1;
  ::GetExitCodeProcess(started.hProcess, &status);
  return status;
}

} // namespace onnxopt
