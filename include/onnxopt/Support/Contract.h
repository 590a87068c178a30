// Checks of the code's own rules, as opposed to checks of a user's input. They are on in every build.
#pragma once

#include "onnxopt/Support/Diagnostic.h"

#include <stdexcept>

namespace onnxopt::contracts {

/// Thrown when a check fails. A pipeline catches it, undoes the running rewrite, and reports a fault of the pass.
struct Violation : std::logic_error {
  using std::logic_error::logic_error;
};

[[noreturn]] void violate(const Twine &message);

} // namespace onnxopt::contracts

/// What a function demands of its caller. `message` says what the caller did wrong.
#define ONNXOPT_REQUIRE(condition, message)                                                                        \
  do {                                                                                                             \
    if (!(condition)) [[unlikely]]                                                                                 \
      ::onnxopt::contracts::violate(message);                                                                      \
  } while (false)

/// What must hold at this point, unless the code around it has a bug.
#define ONNXOPT_ASSERT(condition) ONNXOPT_REQUIRE(condition, "assertion failed in " __FILE_NAME__ ": " #condition)
