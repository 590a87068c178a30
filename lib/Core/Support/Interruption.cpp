#include "Support/Interruption.h"

#include <utility>

namespace onnxopt {
namespace {

thread_local InterruptionScope *innermost = nullptr;

} // namespace

InterruptionScope::InterruptionScope(std::function<bool()> isRequested)
    : isRequested(std::move(isRequested)), lastAsked(std::chrono::steady_clock::now()),
      outer(std::exchange(innermost, this)) {}

InterruptionScope::~InterruptionScope() { innermost = outer; }

void allowInterruption() {
  constexpr std::chrono::milliseconds interval(100);
  InterruptionScope *scope = innermost;
  if (!scope || std::chrono::steady_clock::now() - scope->lastAsked < interval)
    return;
  if (scope->isRequested())
    throw Interrupted();
  scope->lastAsked = std::chrono::steady_clock::now();
}

} // namespace onnxopt
