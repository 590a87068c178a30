// Dumps, diffs, timers and the record of each pass.
#pragma once

#include "Check/Blame.h"
#include "Flags.h"
#include "Report/Console.h"
#include "Report/Report.h"

#include <llvm/Support/Timer.h>

#include <chrono>

namespace onnxopt::tool {

/// The model as text that cannot command a terminal.
std::string dumpOf(const Model &model, const Flags &flags);

class Stopwatch {
public:
  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(); }

private:
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
};

/// Prints the timers' report when it is destroyed.
class Instrumentation : public Tracker {
public:
  Instrumentation(const Flags &flags, Report &report, Progress &progress, const DiagnosticHandler &diagnose)
      : flags(flags), report(report), progress(progress), diagnose(diagnose) {}

  void beforePass(const PassInfo &info, StringRef step, const Model &model) override;
  void afterPass(const PassInfo &info, const Model &model, bool changed) override;
  void afterRewrite(uint64_t number, StringRef name, ArrayRef<const Node *> nodes) override;
  /// Null unless --time-passes is given.
  llvm::Timer *timer(const std::string &name);

private:
  void print(const Twine &title, StringRef text);

  const Flags &flags;
  Report &report;
  Progress &progress;
  const DiagnosticHandler &diagnose;
  Stopwatch stopwatch;
  std::string lastDump;
  llvm::TimerGroup group{"passes", "Pass execution timing report"};
  std::map<std::string, llvm::Timer> timers;
};

} // namespace onnxopt::tool
