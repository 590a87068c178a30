// This process: its libraries, its allocator and its end. The worker is built from this file too, so it uses
// nothing of LLVM. Posix/ and Windows/ define it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace onnxopt {

class Channel;

/// The folder of the library or program that holds this code.
std::string folderOfThisCode();
/// Loads a library for good, and finds a symbol in it. Throws std::runtime_error if it cannot.
void *findSymbol(const std::string &library, const char *symbol);

/// From now on, freed memory is kept for the next allocation. The system would otherwise clear the pages of each
/// large tensor anew, which can take as long as computing it. Only glibc can do this.
void reuseFreedMemory();
/// Whether new heap memory is filled with NaNs, so that reading it by mistake shows, and shows the same each time.
/// Only glibc can do this.
void poisonAllocations(bool isOn);

/// The arguments of `main` after the program's name, in UTF-8.
std::vector<std::string> argumentsOf(int argc, char **argv);
void setEnvironmentVariable(const char *name, const char *value);

/// For a command, before LLVM takes over all signals.
std::vector<int> signalsToIgnore();

/// For a `ChildProcess`: the handle of its channel.
intptr_t channelToParent();
/// For a `ChildProcess`: it ends when its parent does, even in the midst of its work. If it `isDetached`, so does
/// all that it has started.
void endWithParent(const Channel &channel, bool isDetached);
/// Has the system's shell run `command` without input. What it prints goes to the file `log`.
/// Returns the status as the system encodes it.
int64_t runShell(const std::string &command, const std::string &log);

} // namespace onnxopt
