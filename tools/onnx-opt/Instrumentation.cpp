#include "Instrumentation.h"

#include "Support/Buffer.h"
#include "Support/Process.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Program.h>

namespace onnxopt::tool {
namespace {

/// From the system's diff, as LLVM gets its own.
Expected<std::string> unifiedDiff(StringRef before, StringRef after) {
  auto folder = ScratchFolder::create();
  if (!folder)
    return folder.takeError();
  const std::string old = (*folder)->file("before"), now = (*folder)->file("after"),
                    result = (*folder)->file("diff");
  if (Error error = RunResult{{}, {{old, before.str()}, {now, after.str()}}}.writeFiles())
    return error;
  const int status = llvm::sys::ExecuteAndWait("/usr/bin/env",
                                               {"env", "diff", "-a", "-u", "-L", "before", "-L", "after", old, now},
                                               std::nullopt, {{"", StringRef(result), std::nullopt}});
  if (status != 0 && status != 1)
    return fail("the program diff cannot be run");
  auto file = Buffer::open(result);
  if (!file)
    return file.takeError();
  std::string text;
  using Colour = llvm::raw_ostream::Colors;
  for (StringRef line : llvm::split((*file)->bytes().rtrim('\n'), '\n'))
    text += (line.starts_with("+")   ? coloured(line, Colour::GREEN)
             : line.starts_with("-") ? coloured(line, Colour::RED)
                                     : line.str()) +
            "\n";
  return text;
}

} // namespace

std::string dumpOf(const Model &model, const Flags &flags) {
  std::string text;
  llvm::raw_string_ostream out(text);
  dumpModel(model, out, flags.dumpLimit);
  return harmless(text, true);
}

llvm::Timer *Instrumentation::timer(const std::string &name) {
  return flags.timePasses ? &timers.try_emplace(name, name, name, group).first->second : nullptr;
}

void Instrumentation::print(const Twine &title, StringRef text) {
  progress.hide();
  llvm::errs() << "# *** " << title << " ***\n" << text;
}

void Instrumentation::beforePass(const PassInfo &info, StringRef step, const Model &model) {
  Tracker::beforePass(info, step, model);
  if (llvm::is_contained(flags.printBefore, info.name))
    print(Twine("Before ") + info.name, dumpOf(model, flags));
  if (flags.printChanged && lastDump.empty())
    lastDump = dumpOf(model, flags);
  if (!flags.reports.empty()) {
    const int64_t nodes = report.passes.empty() ? countNodes(model) : report.passes.back().nodesAfter;
    report.passes.push_back({info.name, 0, nodes, nodes});
  }
  progress.show("pass " + Twine(passNumber) + ": " + info.name);
  stopwatch = {};
  if (llvm::Timer *each = timer(info.name))
    each->startTimer();
}

void Instrumentation::afterRewrite(uint64_t number, StringRef name, ArrayRef<const Node *> nodes) {
  Tracker::afterRewrite(number, name, nodes);
  if (flags.reports.empty())
    return;
  ++report.passes.back().rewrites;
  Report::Rewrite &rewrite = report.rewrites[name.str()];
  ++rewrite.count;
  for (const Node *node : llvm::DenseSet<const Node *>(nodes.begin(), nodes.end()))
    ++rewrite.rewritten[node->qualifiedOpType()];
}

void Instrumentation::afterPass(const PassInfo &info, const Model &model, bool changed) {
  if (llvm::Timer *each = timer(info.name))
    each->stopTimer();
  if (!flags.reports.empty()) {
    report.passes.back().seconds = stopwatch.seconds();
    report.passes.back().nodesAfter = countNodes(model);
  }
  if (flags.printAfterAll || llvm::is_contained(flags.printAfter, info.name))
    print(Twine("After ") + info.name + (changed ? "" : " (no change)"), dumpOf(model, flags));
  if (!flags.printChanged || !changed)
    return;
  const std::string before = std::exchange(lastDump, dumpOf(model, flags));
  if (auto diff = before == lastDump ? std::string() : unifiedDiff(before, lastDump); !diff)
    diagnose({Severity::Warning, "", "--print-changed: " + llvm::toString(diff.takeError())});
  else if (!diff->empty())
    print(Twine("Changed by ") + info.name, *diff);
}

} // namespace onnxopt::tool
