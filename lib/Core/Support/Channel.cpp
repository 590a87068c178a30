#include "Support/Channel.h"

#include <algorithm>
#include <cerrno>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

namespace onnxopt {
namespace {

/// Larger pieces bypass the buffers.
constexpr size_t bufferBytes = 16 << 10;

} // namespace

Channel::~Channel() { ::close(socket); }

void Channel::writeInteger(int64_t number) { writeBytes({reinterpret_cast<const char *>(&number), sizeof number}); }

void Channel::writeText(std::string_view text) {
  writeInteger(std::ssize(text));
  writeBytes(text);
}

void Channel::writeBytes(std::string_view bytes) {
  if (outgoing.size() + bytes.size() > bufferBytes)
    flush();
  if (bytes.size() > bufferBytes)
    send(bytes);
  else
    outgoing += bytes;
}

void Channel::flush() {
  send(outgoing);
  outgoing.clear();
}

void Channel::send(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR)
      throw Closed();
    bytes.remove_prefix(std::max<ssize_t>(sent, 0));
  }
}

int64_t Channel::readInteger() {
  int64_t number = 0;
  readBytes(reinterpret_cast<char *>(&number), sizeof number);
  return number;
}

std::string Channel::readText() {
  std::string text(readInteger(), '\0');
  readBytes(text.data(), text.size());
  return text;
}

void Channel::readBytes(char *bytes, size_t count) {
  flush();
  while (count != 0) {
    size_t taken = 0;
    if (consumed < incoming.size()) {
      taken = incoming.copy(bytes, count, consumed);
      consumed += taken;
    } else if (count >= bufferBytes) {
      taken = receive(bytes, count);
    } else {
      incoming.resize(bufferBytes);
      incoming.resize(receive(incoming.data(), bufferBytes));
      consumed = 0;
    }
    bytes += taken;
    count -= taken;
  }
}

size_t Channel::receive(char *bytes, size_t most) const {
  using namespace std::chrono;
  while (true) {
    if (whileWaiting)
      whileWaiting();
    constexpr int maxMilliseconds = 100;
    pollfd readable = {socket, POLLIN, 0};
    const int ready = ::poll(&readable, 1, deadline ? maxMilliseconds : -1);
    if (ready == 0 && deadline && steady_clock::now() >= *deadline)
      throw TimedOut();
    if (ready == 0)
      continue;
    const ssize_t received = ready > 0 ? ::recv(socket, bytes, most, 0) : -1;
    if (received > 0)
      return received;
    if (received == 0 || errno != EINTR)
      throw Closed();
  }
}

void Channel::waitUntilClosed() const {
  pollfd closed = {socket, POLLRDHUP, 0};
  while (::poll(&closed, 1, -1) < 0 && errno == EINTR)
    continue;
}

} // namespace onnxopt
