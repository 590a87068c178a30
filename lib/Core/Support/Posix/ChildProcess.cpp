#include "Support/ChildProcess.h"

#include <llvm/ADT/StringExtras.h>

#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __APPLE__
#include <crt_externs.h>
#endif

namespace onnxopt {
namespace {

#ifdef __APPLE__
char **environment() { return *::_NSGetEnviron(); }

bool makeSockets(int (&sockets)[2]) {
  if (::socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) != 0)
    return false;
  for (const int socket : sockets)
    ::fcntl(socket, F_SETFD, FD_CLOEXEC);
  return true;
}
#else
char **environment() { return environ; }

bool makeSockets(int (&sockets)[2]) { return ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) == 0; }
#endif

Error cannotStart(StringRef program, int cause) {
  return fail("cannot start " + quote(program) + ": " + std::strerror(cause));
}

} // namespace

Expected<std::unique_ptr<ChildProcess>> ChildProcess::spawn(std::vector<std::string> command, Kind kind) {
  const std::string &program = command.front();
  const bool isDetached = kind != Kind::Attached;
  int sockets[2];
  if (!makeSockets(sockets))
    return cannotStart(program, errno);
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, sockets[1], STDIN_FILENO);
  // Our own standard output may be the model.
  ::posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setflags(&attributes, isDetached ? POSIX_SPAWN_SETSID : 0);
  std::vector<char *> words;
  words.reserve(command.size() + 1);
  for (std::string &word : command)
    words.push_back(word.data());
  words.push_back(nullptr);
  pid_t id = 0;
  const int cause = ::posix_spawnp(&id, program.c_str(), &actions, &attributes, words.data(), environment());
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  ::close(sockets[1]);
  if (cause == 0)
    return std::make_unique<ChildProcess>(id, isDetached ? id : 0, sockets[0]);
  ::close(sockets[0]);
  return cannotStart(program, cause);
}

std::string ChildProcess::end() {
  if (process == 0)
    return "has ended";
  const auto id = static_cast<pid_t>(std::exchange(process, 0));
  // A process that is already on its way out keeps the status that it has.
  ::kill(group != 0 ? -id : id, SIGKILL);
  int status = 0;
  while (::waitpid(id, &status, 0) < 0 && errno == EINTR)
    continue;
  return describeEnd(status);
}

std::string ChildProcess::describeEnd(int64_t status) {
  const auto bits = static_cast<int>(status);
  if (WIFSIGNALED(bits))
    return std::string("crashed (") + ::strsignal(WTERMSIG(bits)) + ")";
  return "exited with " + std::to_string(WEXITSTATUS(bits));
}

StringRef scriptSuffix() { return ".sh"; }

std::string scriptFor(ArrayRef<std::string> arguments) {
  return "#!/bin/sh\ncd \"$(dirname \"$0\")\" && exec \"${ONNX_OPT:-onnx-opt}\" " +
         llvm::join(llvm::map_range(arguments, shellWord), " ") + "\n";
}

std::string withArgument(const std::string &script, const std::string &argument) {
  return "set -- " + shellWord(argument) + "; " + script;
}

Error replaceProcess(const char *program, char **arguments) {
  ::execv(program, arguments);
  return cannotStart(program, errno);
}

} // namespace onnxopt
