// LLVM has this too, but under another name in each of the releases that we build with.
#pragma once

#include <utility>

namespace onnxopt {

/// Calls a function when the scope is left, in whatever way.
template <typename Function> class ScopeExit {
public:
  explicit ScopeExit(Function function) : function(std::move(function)) {}
  ScopeExit(const ScopeExit &) = delete;
  ScopeExit &operator=(const ScopeExit &) = delete;
  ~ScopeExit() { function(); }

private:
  Function function;
};

} // namespace onnxopt
