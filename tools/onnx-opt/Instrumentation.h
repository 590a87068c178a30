// Dumps and timers around each pass.
#pragma once

#include "Check/Blame.h"
#include "Flags.h"

#include <llvm/Support/Timer.h>

#include <map>

namespace onnxopt::tool {

/// Prints the timers' report when it is destroyed.
class Instrumentation : public Tracker {
public:
  explicit Instrumentation(const Flags &flags) : flags(flags) {}

  void beforePass(const PassInfo &info, StringRef step, const Model &model) override;
  void afterPass(const PassInfo &info, const Model &model, bool changed) override;
  /// Null unless --time-passes is given.
  llvm::Timer *timer(const std::string &name);

private:
  const Flags &flags;
  llvm::TimerGroup group{"passes", "Pass execution timing report"};
  std::map<std::string, llvm::Timer> timers;
};

} // namespace onnxopt::tool
