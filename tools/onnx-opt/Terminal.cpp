#include "Terminal.h"

#include "Support/Buffer.h"
#include "Support/OutputFile.h"
#include "Support/Process.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Format.h>
#include <llvm/Support/Program.h>

namespace onnxopt::tool {
namespace {

std::string colouredLine(StringRef line) {
  using Colour = llvm::raw_ostream::Colors;
  if (line.starts_with("+"))
    return coloured(line, Colour::GREEN, llvm::errs());
  return line.starts_with("-") ? coloured(line, Colour::RED, llvm::errs()) : line.str();
}

/// From the system's diff, as LLVM gets its own.
Expected<std::string> unifiedDiff(StringRef before, StringRef after) {
  auto folder = ScratchFolder::create();
  if (!folder)
    return folder.takeError();
  const std::string old = (*folder)->file("before"), now = (*folder)->file("after"),
                    result = (*folder)->file("diff");
  if (Error error = RunResult{{}, {{old, before.str()}, {now, after.str()}}}.writeFiles())
    return error;
  const llvm::ErrorOr<std::string> diff = llvm::sys::findProgramByName("diff");
  if (!diff)
    return fail("the program diff is not on the PATH");
  const int status = llvm::sys::ExecuteAndWait(*diff, {"diff", "-a", "-u", "-L", "before", "-L", "after", old, now},
                                               std::nullopt, {{"", StringRef(result), std::nullopt}});
  if (status != 0 && status != 1)
    return fail("the program diff cannot be run");
  auto file = Buffer::open(result);
  if (!file)
    return file.takeError();
  std::string text;
  for (StringRef line : llvm::split((*file)->bytes().rtrim('\n'), '\n'))
    text += colouredLine(line) + "\n";
  return text;
}

} // namespace

Terminal::Terminal(const Flags &flags, StringRef input, const Registry &registry)
    : flags(flags), registry(registry), printDiagnostic(printerFor(input == "-" ? "<stdin>" : input)),
      progress(!flags.quiet) {}

std::string Terminal::dumpOf(const Model &model) const {
  std::string text;
  llvm::raw_string_ostream out(text);
  dumpModel(model, out, flags.dumpLimit);
  return escapeForDisplay(text, true);
}

void Terminal::print(const Twine &title, StringRef text) {
  progress.hide();
  llvm::errs() << "# *** " << title << " ***\n" << text;
}

void Terminal::startTimer(const std::string &name) {
  if (flags.timePasses)
    timers.try_emplace(name, name, name, group).first->second.startTimer();
}

void Terminal::stopTimer(const std::string &name) {
  if (flags.timePasses)
    timers.at(name).stopTimer();
}

/// --quiet drops notes, except those that explain an error.
void Terminal::onDiagnostic(const Diagnostic &diagnostic) {
  hasFailed |= diagnostic.severity == Severity::Error;
  progress.hide();
  if (!flags.quiet || hasFailed || diagnostic.severity != Severity::Note)
    printDiagnostic(diagnostic);
}

void Terminal::beforePass(const PassInfo &info, StringRef, const Model &model) {
  if (llvm::is_contained(flags.printBefore, info.name))
    print(Twine("Before ") + info.name, dumpOf(model));
  if (flags.printChanged && lastDump.empty())
    lastDump = dumpOf(model);
  runningModel = &model;
  if (llvm::any_of(flags.printBefore, [&](const std::string &name) { return !registry.findPass(name); }))
    dumpBeforeRewrite = dumpOf(model);
  startTimer(info.name);
}

/// It dumps clones, since a dump gives names to new values, and the pass is still running.
void Terminal::afterRewrite(uint64_t number, StringRef name, ArrayRef<const Node *>) {
  auto isNamedIn = [&](const Flags::List &list) {
    return llvm::is_contained(list, name) && !registry.findPass(name);
  };
  const std::string title = name.str() + " (rewrite " + std::to_string(number) + ")";
  if (dumpBeforeRewrite && isNamedIn(flags.printBefore))
    print("Before " + title, *dumpBeforeRewrite);
  if (dumpBeforeRewrite)
    dumpBeforeRewrite = dumpOf(*runningModel->clone());
  if (isNamedIn(flags.printAfter))
    print("After " + title, dumpOf(*runningModel->clone()));
}

void Terminal::afterPass(const PassInfo &info, const Model &model, bool changed) {
  stopTimer(info.name);
  if (flags.printAfterAll || llvm::is_contained(flags.printAfter, info.name))
    print(Twine("After ") + info.name + (changed ? "" : " (no change)"), dumpOf(model));
  if (!flags.printChanged || !changed)
    return;
  const std::string before = std::exchange(lastDump, dumpOf(model));
  if (before == lastDump)
    return;
  if (auto diff = unifiedDiff(before, lastDump))
    print(Twine("Changed by ") + info.name, *diff);
  else
    onDiagnostic({Severity::Warning, "", "--print-changed: " + llvm::toString(diff.takeError())});
}

Error Terminal::printToStandardOutput(const driver::Result &result) const {
  if (flags.wantsDump() && result.status == driver::Status::Done)
    llvm::outs() << dumpOf(*result.model);
  if (flags.info)
    result.printInfo(llvm::outs());
  llvm::outs().flush();
  const std::error_code cause = llvm::outs().error();
  llvm::outs().clear_error();
  return cause ? cannotWrite("<stdout>", cause) : Error::success();
}

int Terminal::present(const driver::Result &result) {
  constexpr int failure = static_cast<int>(driver::Status::Failed);
  progress.hide();
  if (result.status == driver::Status::Failed)
    return failure;
  if (Error error = printToStandardOutput(result)) {
    report(std::move(error), printDiagnostic);
    return failure;
  }
  if (flags.stats)
    for (const auto &[name, count] : result.rewrites)
      llvm::errs() << llvm::format_decimal(static_cast<int64_t>(count), 8) << ' ' << escapeForDisplay(name) << '\n';
  if (!flags.quiet && !flags.info && result.status == driver::Status::Done) {
    result.printSummary(llvm::errs());
  } else {
    if (!flags.quiet)
      result.printCheck(llvm::errs());
    result.printBench(llvm::errs());
  }
  return static_cast<int>(result.status);
}

} // namespace onnxopt::tool
