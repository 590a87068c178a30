// The trace of --debug-only, which says why a pattern did or did not match.
#pragma once

#include "onnxopt/Support/Diagnostic.h"

/// Adds a line to the trace, if --debug-only names the running pass or rewrite. Otherwise `message` is not
/// computed.
#define ONNXOPT_DEBUG(message)                                                                                     \
  do {                                                                                                             \
    if (::onnxopt::debug::isOn()) [[unlikely]]                                                                     \
      ::onnxopt::debug::print(message);                                                                            \
  } while (false)

namespace onnxopt::debug {

bool isOn();
void print(const Twine &message);

/// While one lives, the passes and rewrites of those names that run on this thread are traced, in remarks.
class Trace {
public:
  Trace(ArrayRef<std::string> names, DiagnosticHandler diagnose);
  Trace(const Trace &) = delete;
  Trace &operator=(const Trace &) = delete;
  ~Trace();

  /// The names of which nothing has run so far.
  ArrayRef<std::string> idleNames() const { return idle; }

private:
  friend class Scope;
  friend void print(const Twine &message);

  ArrayRef<std::string> names;
  std::vector<std::string> idle;
  DiagnosticHandler diagnose;
  Trace *outer;
};

/// Says that a pass or a rewrite is running. What runs within a traced one is traced too.
class Scope {
public:
  explicit Scope(StringRef name);
  Scope(const Scope &) = delete;
  Scope &operator=(const Scope &) = delete;
  ~Scope();

private:
  StringRef outer;
};

} // namespace onnxopt::debug
