#include "Instrumentation.h"

namespace onnxopt::tool {
namespace {

void dump(const Twine &title, const Model &model) {
  std::string text;
  llvm::raw_string_ostream out(text);
  dumpModel(model, out);
  llvm::errs() << "# *** " << title << " ***\n" << text;
}

} // namespace

llvm::Timer *Instrumentation::timer(const std::string &name) {
  return flags.timePasses ? &timers.try_emplace(name, name, name, group).first->second : nullptr;
}

void Instrumentation::beforePass(const PassInfo &info, StringRef step, const Model &model) {
  Tracker::beforePass(info, step, model);
  if (llvm::is_contained(flags.printBefore, info.name))
    dump(Twine("Before ") + info.name, model);
  if (llvm::Timer *each = timer(info.name))
    each->startTimer();
}

void Instrumentation::afterPass(const PassInfo &info, const Model &model, bool changed) {
  if (llvm::Timer *each = timer(info.name))
    each->stopTimer();
  if (flags.printAfterAll || llvm::is_contained(flags.printAfter, info.name))
    dump(Twine("After ") + info.name + (changed ? "" : " (no change)"), model);
}

} // namespace onnxopt::tool
