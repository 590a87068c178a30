// The parent's end of the pipe is overlapped, so that it can stop waiting. At the child's, the same calls block.
#include "Support/Channel.h"

#include "Support/Windows/Windows.h"

#include <algorithm>

namespace onnxopt {
namespace {

constexpr size_t maxBytesInOneCall = 1 << 30;

/// One read or write.
class Transfer {
public:
  explicit Transfer(intptr_t handle) : pipe(reinterpret_cast<HANDLE>(handle)) {
    state.hEvent = ::CreateEventW(nullptr, TRUE, FALSE, nullptr);
  }
  Transfer(const Transfer &) = delete;
  Transfer &operator=(const Transfer &) = delete;
  ~Transfer() { ::CloseHandle(state.hEvent); }

  /// Takes what ReadFile or WriteFile has returned. Returns how many bytes have passed after `milliseconds`.
  size_t finish(BOOL hasEnded, DWORD milliseconds) {
    if (!hasEnded && ::GetLastError() != ERROR_IO_PENDING)
      throw Channel::Closed();
    if (!hasEnded && ::WaitForSingleObject(state.hEvent, milliseconds) == WAIT_TIMEOUT)
      ::CancelIoEx(pipe, &state);
    DWORD count = 0;
    if (!::GetOverlappedResult(pipe, &state, &count, TRUE) && ::GetLastError() != ERROR_OPERATION_ABORTED)
      throw Channel::Closed();
    return count;
  }

  HANDLE pipe;
  OVERLAPPED state = {};
};

} // namespace

Channel::~Channel() { ::CloseHandle(reinterpret_cast<HANDLE>(handle)); }

void Channel::send(std::string_view bytes) const {
  while (!bytes.empty()) {
    Transfer write(handle);
    const DWORD size = std::min(bytes.size(), maxBytesInOneCall);
    bytes.remove_prefix(write.finish(::WriteFile(write.pipe, bytes.data(), size, nullptr, &write.state), INFINITE));
  }
}

size_t Channel::tryReceive(char *bytes, size_t most, std::optional<std::chrono::milliseconds> patience) const {
  Transfer read(handle);
  return read.finish(::ReadFile(read.pipe, bytes, std::min(most, maxBytesInOneCall), nullptr, &read.state),
                     patience ? patience->count() : INFINITE);
}

void Channel::waitUntilClosed() const {
  try {
    for (char ignored = 0;;)
      tryReceive(&ignored, 1, std::nullopt);
  } catch (const Closed &) {
    return;
  }
}

} // namespace onnxopt
