// Messages and progress on standard error.
#pragma once

#include "onnxopt/Support/Diagnostic.h"

#include <llvm/Support/raw_ostream.h>

#include <condition_variable>
#include <mutex>
#include <thread>

namespace onnxopt {

/// `text` as valid UTF-8 with control characters escaped, so that a name from a model cannot command the terminal.
std::string escapeForDisplay(StringRef text, bool keepsLines = false);
/// `text` in a colour, if `out` is a terminal and NO_COLOR is not set.
std::string coloured(StringRef text, llvm::raw_ostream::Colors colour, const llvm::raw_ostream &out);
/// Prints diagnostics as compilers do. `subject` stands in for a missing location.
DiagnosticHandler printerFor(StringRef subject);

/// A line that says what is going on, on a terminal, once the work has taken a second.
class Progress {
public:
  explicit Progress(bool isWanted);
  ~Progress();
  void show(const Twine &activity);
  /// Takes the line away until the next `show`, so that something else can be printed.
  void hide() { show(""); }

private:
  void draw();
  std::mutex mutex;
  std::condition_variable_any wakeUp;
  std::string text;
  bool isDrawn = false;
  std::jthread ticker;
};

} // namespace onnxopt
