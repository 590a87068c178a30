#include "Support/ChildProcess.h"

#include "Support/SystemFiles.h"
#include "onnxopt/Support/ScopeExit.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Process.h>
#include <llvm/Support/Program.h>

#include "Support/Windows/Windows.h"

#include <array>

namespace onnxopt {
namespace {

Error cannotStart(StringRef program, std::error_code cause) {
  return fail("cannot start " + quote(program) + ": " + cause.message());
}

struct Pipe {
  HANDLE ours, theirs;
};

/// An unnamed pipe has only one direction. This one takes one client, so if that is not we, opening it fails.
std::optional<Pipe> makePipe(SECURITY_ATTRIBUTES &inherited) {
  constexpr DWORD bufferBytes = 1 << 20;
  const std::wstring name = LR"(\\.\pipe\)" + windows::wide(files::temporaryName());
  HANDLE ours =
      ::CreateNamedPipeW(name.c_str(), PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE,
                         PIPE_REJECT_REMOTE_CLIENTS, 1, bufferBytes, bufferBytes, 0, nullptr);
  if (ours == INVALID_HANDLE_VALUE)
    return std::nullopt;
  HANDLE theirs =
      ::CreateFileW(name.c_str(), GENERIC_READ | GENERIC_WRITE, 0, &inherited, OPEN_EXISTING, 0, nullptr);
  if (theirs != INVALID_HANDLE_VALUE)
    return Pipe{ours, theirs};
  ::CloseHandle(ours);
  return std::nullopt;
}

/// When its handle is closed, as it is when we are killed, the system ends all processes in it.
HANDLE makeJob() {
  HANDLE job = ::CreateJobObjectW(nullptr, nullptr);
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {};
  // A crash would otherwise wait for someone to close its dialog.
  limits.BasicLimitInformation.LimitFlags =
      JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
  ::SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
  return job;
}

/// Starts it suspended. It inherits only `streams`, so that it keeps no other child's pipe open.
std::error_code start(const std::vector<std::string> &command, std::array<HANDLE, 3> streams, DWORD flags,
                      PROCESS_INFORMATION &started) {
  const llvm::ErrorOr<std::string> program = llvm::sys::findProgramByName(command.front());
  if (!program)
    return program.getError();
  llvm::ErrorOr<std::wstring> line = llvm::sys::flattenWindowsCommandLine(llvm::to_vector_of<StringRef>(command));
  if (!line)
    return line.getError();
  SIZE_T size = 0;
  ::InitializeProcThreadAttributeList(nullptr, 1, 0, &size);
  std::vector<char> attributes(size);
  STARTUPINFOEXW settings = {};
  settings.lpAttributeList = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(attributes.data());
  ::InitializeProcThreadAttributeList(settings.lpAttributeList, 1, 0, &size);
  const ScopeExit release([&] { ::DeleteProcThreadAttributeList(settings.lpAttributeList); });
  ::UpdateProcThreadAttribute(settings.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, streams.data(),
                              sizeof streams, nullptr, nullptr);
  settings.StartupInfo.cb = sizeof settings;
  settings.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
  settings.StartupInfo.hStdInput = streams[0];
  settings.StartupInfo.hStdOutput = streams[1];
  settings.StartupInfo.hStdError = streams[2];
  std::filesystem::path file = toPath(*program).make_preferred();
  if (!file.has_extension())
    file += ".exe";
  if (!::CreateProcessW(file.c_str(), line->data(), nullptr, nullptr, TRUE,
                        flags | CREATE_SUSPENDED | EXTENDED_STARTUPINFO_PRESENT, nullptr, nullptr,
                        &settings.StartupInfo, &started))
    return windows::lastError();
  return {};
}

} // namespace

Expected<std::unique_ptr<ChildProcess>> ChildProcess::spawn(std::vector<std::string> command, Kind kind) {
  SECURITY_ATTRIBUTES inherited = {sizeof inherited, nullptr, TRUE};
  const std::optional<Pipe> pipe = makePipe(inherited);
  if (!pipe)
    return cannotStart(command.front(), windows::lastError());
  auto openNothing = [&] {
    return ::CreateFileW(L"NUL", GENERIC_WRITE, FILE_SHARE_WRITE, &inherited, OPEN_EXISTING, 0, nullptr);
  };
  HANDLE self = ::GetCurrentProcess(), errors = nullptr;
  if (!::DuplicateHandle(self, ::GetStdHandle(STD_ERROR_HANDLE), self, &errors, 0, TRUE, DUPLICATE_SAME_ACCESS))
    errors = openNothing();
  // Our own standard output may be the model.
  const std::array streams = {pipe->theirs, openNothing(), errors};
  PROCESS_INFORMATION started = {};
  const std::error_code cause =
      start(command, streams, kind == Kind::Attached ? 0 : CREATE_NEW_PROCESS_GROUP, started);
  for (HANDLE stream : streams)
    ::CloseHandle(stream);
  if (cause) {
    ::CloseHandle(pipe->ours);
    return cannotStart(command.front(), cause);
  }
  HANDLE job = kind == Kind::Survivor ? nullptr : makeJob();
  if (job)
    ::AssignProcessToJobObject(job, started.hProcess);
  ::ResumeThread(started.hThread);
  ::CloseHandle(started.hThread);
  return std::make_unique<ChildProcess>(reinterpret_cast<intptr_t>(started.hProcess),
                                        reinterpret_cast<intptr_t>(job), reinterpret_cast<intptr_t>(pipe->ours));
}

std::string ChildProcess::end() {
  if (process == 0)
    return "has ended";
  auto *handle = reinterpret_cast<HANDLE>(std::exchange(process, 0));
  // A process that is already on its way out keeps the status that it has.
  ::TerminateProcess(handle, 1);
  ::WaitForSingleObject(handle, INFINITE);
  DWORD status = 0;
  ::GetExitCodeProcess(handle, &status);
  ::CloseHandle(handle);
  if (group != 0)
    ::CloseHandle(reinterpret_cast<HANDLE>(group));
  return describeEnd(status);
}

std::string ChildProcess::describeEnd(int64_t status) {
  if (windows::isFault(status))
    return "crashed (exception 0x" + llvm::utohexstr(status) + ")";
  return "exited with " + std::to_string(status);
}

StringRef scriptSuffix() { return ".cmd"; }

std::string scriptFor(ArrayRef<std::string> arguments) {
  const std::string words = llvm::join(llvm::map_range(arguments, shellWord), " ");
  // The code page 65001 is UTF-8. The console gets its own back.
  const std::vector<std::string> lines = {"@setlocal",
                                          R"(@for /f "tokens=2 delims=:." %%p in ('chcp') do @set PAGE=%%p)",
                                          "@chcp 65001 >NUL",
                                          R"(@cd /d "%~dp0")",
                                          "@if not defined ONNX_OPT set ONNX_OPT=onnx-opt",
                                          R"(@"%ONNX_OPT%" )" + llvm::join(llvm::split(words, '%'), "%%"),
                                          "@set STATUS=%ERRORLEVEL%",
                                          "@chcp %PAGE% >NUL",
                                          "@exit /b %STATUS%",
                                          ""};
  return llvm::join(lines, "\r\n");
}

// A command line of cmd.exe has no arguments of its own.
std::string withArgument(const std::string &script, const std::string &argument) {
  const std::string bare = llvm::join(llvm::split(script, R"("$1")"), "$1");
  return llvm::join(llvm::split(bare, "$1"), shellWord(toPath(argument).make_preferred().string()));
}

// Windows cannot, so this process waits for the other and takes its status.
Error replaceProcess(const char *program, char **arguments) {
  SmallVector<StringRef> words;
  for (; *arguments; ++arguments)
    words.push_back(*arguments);
  std::string problem;
  bool hasFailed = false;
  const int status = llvm::sys::ExecuteAndWait(program, words, std::nullopt, {}, 0, 0, &problem, &hasFailed);
  if (hasFailed)
    return fail("cannot start " + quote(program) + ": " + problem);
  llvm::sys::Process::Exit(status);
}

} // namespace onnxopt
