#include "Support/Channel.h"

namespace onnxopt {
namespace {

/// Larger pieces bypass the buffers.
constexpr size_t bufferBytes = 16 << 10;

} // namespace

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
  std::optional<std::chrono::milliseconds> patience;
  if (deadline)
    patience = std::chrono::milliseconds(100);
  while (true) {
    if (whileWaiting)
      whileWaiting();
    if (const size_t received = tryReceive(bytes, most, patience))
      return received;
    if (deadline && std::chrono::steady_clock::now() >= *deadline)
      throw TimedOut();
  }
}

} // namespace onnxopt
