#include "Support/Channel.h"

#include <algorithm>
#include <cerrno>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>
#ifdef __APPLE__
#include <sys/event.h>
#endif

namespace onnxopt {

Channel::~Channel() { ::close(static_cast<int>(handle)); }

void Channel::send(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(static_cast<int>(handle), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR)
      throw Closed();
    bytes.remove_prefix(std::max<ssize_t>(sent, 0));
  }
}

size_t Channel::tryReceive(char *bytes, size_t most, std::optional<std::chrono::milliseconds> patience) const {
  pollfd readable = {static_cast<int>(handle), POLLIN, 0};
  const int ready = ::poll(&readable, 1, patience ? static_cast<int>(patience->count()) : -1);
  if (ready == 0)
    return 0;
  const ssize_t received = ready > 0 ? ::recv(readable.fd, bytes, most, 0) : -1;
  if (received == 0 || (received < 0 && errno != EINTR))
    throw Closed();
  return std::max<ssize_t>(received, 0);
}

void Channel::waitUntilClosed() const {
#ifdef __APPLE__
  // Its poll cannot wait for the end alone.
  const int queue = ::kqueue();
  struct kevent wanted = {static_cast<uintptr_t>(handle), EVFILT_READ, EV_ADD | EV_CLEAR, 0, 0, nullptr}, seen = {};
  ::kevent(queue, &wanted, 1, nullptr, 0, nullptr);
  while ((seen.flags & EV_EOF) == 0 && (::kevent(queue, nullptr, 0, &seen, 1, nullptr) >= 0 || errno == EINTR))
    continue;
  ::close(queue);
#else
  pollfd closed = {static_cast<int>(handle), POLLRDHUP, 0};
  while (::poll(&closed, 1, -1) < 0 && errno == EINTR)
    continue;
#endif
}

} // namespace onnxopt
