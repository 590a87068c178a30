// All that the tool prints about a run: diagnostics, progress, dumps, diffs, timers and the summary.
#pragma once

#include "Flags.h"
#include "Report/Console.h"

#include <llvm/Support/Timer.h>

namespace onnxopt::tool {

/// Prints the timers' report when it is destroyed.
class Terminal : public driver::Listener {
public:
  /// `input` is the name of the model, for messages.
  Terminal(const Flags &flags, StringRef input, const Registry &registry);

  void onDiagnostic(const Diagnostic &diagnostic) override;
  void onProgress(StringRef activity) override { progress.show(activity); }
  void beforePhase(StringRef name) override { startTimer(("(" + name + ")").str()); }
  void afterPhase(StringRef name) override { stopTimer(("(" + name + ")").str()); }
  void beforePass(const PassInfo &info, StringRef step, const Model &model) override;
  void afterPass(const PassInfo &info, const Model &model, bool changed) override;
  void afterRewrite(uint64_t number, StringRef name, ArrayRef<const Node *> nodes) override;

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
  const Registry &registry;
  const DiagnosticHandler printDiagnostic;
  Progress progress;
  bool hasFailed = false;
  std::string lastDump;
  const Model *runningModel = nullptr;
  /// Only if --print-before names a rewrite. Whether one applies is not known until it has.
  std::optional<std::string> dumpBeforeRewrite;
  llvm::TimerGroup group{"passes", "Pass execution timing report"};
  std::map<std::string, llvm::Timer> timers;
};

} // namespace onnxopt::tool
