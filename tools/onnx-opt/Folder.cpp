#include "Folder.h"

#include "Report/Console.h"
#include "Report/Report.h"
#include "onnxopt/Driver/Folder.h"

namespace onnxopt::tool {
namespace {

Error checkFlags(const Flags &flags) {
  if (!flags.printBefore.empty() || !flags.printAfter.empty() || flags.printAfterAll || flags.printChanged ||
      flags.timePasses || flags.stats)
    return fail("--print-*, --time-passes and --stats take one model, not a folder",
                "--report has the passes and rewrites of each model");
  if (flags.splitInputFile)
    return fail("--split-input-file takes one file, not a folder");
  if (flags.wantsDump() && !flags.check && flags.reports.empty())
    return fail("this is a folder; say where the results go with -o FOLDER",
                "--info describes its models, and --check only checks them");
  return Error::success();
}

} // namespace

int optimizeFolder(const Flags &flags, const driver::Request &request) {
  if (Error error = checkFlags(flags)) {
    report(std::move(error), printerFor(flags.input));
    return static_cast<int>(driver::Status::Failed);
  }
  Progress progress(!flags.quiet);
  size_t numEnded = 0;
  progress.show("running the models");
  const driver::FolderResult folder = driver::runFolder(request, [&](const driver::FolderResult::Entry &entry) {
    progress.hide();
    const DiagnosticHandler print = printerFor(entry.result.report->input);
    for (const Diagnostic &diagnostic : entry.result.diagnostics)
      if (!flags.quiet || entry.result.status != driver::Status::Done || diagnostic.severity != Severity::Note)
        print(diagnostic);
    progress.show("running the models; " + Twine(++numEnded) + " ended");
  });
  progress.hide();
  llvm::for_each(folder.diagnostics, printerFor(flags.input));
  if (flags.info)
    for (const driver::FolderResult::Entry &entry : folder.models) {
      llvm::outs() << "==> " << escapeForDisplay(entry.path) << " <==\n";
      entry.result.printInfo(llvm::outs());
    }
  else if (!flags.quiet && !folder.models.empty())
    folder.printTable(llvm::errs());
  return static_cast<int>(folder.status);
}

} // namespace onnxopt::tool
