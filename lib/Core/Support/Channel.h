// One end of the connection between onnx-opt and its worker. The worker is built from this file too, so it uses
// nothing of LLVM.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace onnxopt {

/// Owns a socket, or on Windows a pipe. What is written is sent when the next read starts, or by `flush`.
class Channel {
public:
  /// Thrown when the other end has gone.
  struct Closed : std::exception {};
  /// Thrown when the deadline passes during a read.
  struct TimedOut : std::exception {};

  explicit Channel(intptr_t handle) : handle(handle) {}
  Channel(const Channel &) = delete;
  Channel &operator=(const Channel &) = delete;
  ~Channel();

  void writeInteger(int64_t number);
  /// With its length.
  void writeText(std::string_view text);
  void writeBytes(std::string_view bytes);
  void flush();

  int64_t readInteger();
  std::string readText();
  void readBytes(char *bytes, size_t count);

  void setDeadline(std::chrono::seconds fromNow) { deadline = std::chrono::steady_clock::now() + fromNow; }
  /// Blocks until the other end has gone. Except on Windows, another thread may use the channel meanwhile.
  void waitUntilClosed() const;

  /// If set, it is called a few times a second while a read waits, and may throw.
  void (*whileWaiting)() = nullptr;

private:
  size_t receive(char *bytes, size_t most) const;

  // Posix/ and Windows/ define these, the destructor and `waitUntilClosed`.
  void send(std::string_view bytes) const;
  /// Returns 0 if nothing has come after `patience`. Without that, it waits as long as it takes.
  size_t tryReceive(char *bytes, size_t most, std::optional<std::chrono::milliseconds> patience) const;

  intptr_t handle;
  std::string outgoing, incoming;
  size_t consumed = 0; ///< Of `incoming`.
  std::optional<std::chrono::steady_clock::time_point> deadline;
};

} // namespace onnxopt
