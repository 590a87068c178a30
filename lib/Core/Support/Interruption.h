// Lets a host end a run early, as Python does on Ctrl-C.
#pragma once

#include <chrono>
#include <functional>

namespace onnxopt {

/// Unwinds a run. It is no `std::exception`, as those are taken for faults of a pass.
struct Interrupted {};

/// While it lives, long work on this thread asks `isRequested` a few times a second.
class InterruptionScope {
public:
  explicit InterruptionScope(std::function<bool()> isRequested);
  InterruptionScope(const InterruptionScope &) = delete;
  InterruptionScope &operator=(const InterruptionScope &) = delete;
  ~InterruptionScope();

private:
  friend void allowInterruption();
  std::function<bool()> isRequested;
  std::chrono::steady_clock::time_point lastAsked;
  InterruptionScope *outer;
};

/// Throws `Interrupted` if the host wants that. Cheap enough to call for each node.
void allowInterruption();

} // namespace onnxopt
