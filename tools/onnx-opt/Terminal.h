// All that the tool prints about a run: diagnostics, progress, dumps, diffs, timers and the summary.
#pragma once

#include "Flags.h"
#include "Report/Console.h"

#include <llvm/Support/Timer.h>

namespace onnxopt::tool {

/// Prints the timers' report when it is destroyed.
class Terminal : public driver::Listener {
public:
  explicit Terminal(const Flags &flags);

  void onDiagnostic(const Diagnostic &diagnostic) override;
  void onProgress(StringRef activity) override { progress.show(activity); }
  void beforePhase(StringRef name) override { startTimer(("(" + name + ")").str()); }
  void afterPhase(StringRef name) override { stopTimer(("(" + name + ")").str()); }
  void beforePass(const PassInfo &info, StringRef step, const Model &model) override;
  void afterPass(const PassInfo &info, const Model &model, bool changed) override;

  /// Prints what the flags ask for of a finished run. Returns the exit status.
  int present(const driver::Result &result);

private:
  /// The model as text that cannot command a terminal.
  std::string dumpOf(const Model &model) const;
  void print(const Twine &title, StringRef text);
  void startTimer(const std::string &name);
  void stopTimer(const std::string &name);
  Error printToStandardOutput(const driver::Result &result) const;

  const Flags &flags;
  const DiagnosticHandler printDiagnostic;
  Progress progress;
  bool hasFailed = false;
  std::string lastDump;
  llvm::TimerGroup group{"passes", "Pass execution timing report"};
  std::map<std::string, llvm::Timer> timers;
};

} // namespace onnxopt::tool
