#include "Command.h"

#include "Arguments.h"
#include "Completion.h"
#include "Flags.h"
#include "Folder.h"
#include "Help.h"
#include "Request.h"
#include "Support/CrashRecovery.h"
#include "Terminal.h"
#include "Verify.h"

#include "IO/SplitText.h"
#include "Support/Buffer.h"
#include "Support/OutputFile.h"
#include "Support/ThisProcess.h"

#include <llvm/Support/BuryPointer.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/InitLLVM.h>
#include <llvm/Support/Parallel.h>
#include <llvm/Support/Process.h>

#include <csignal>

using namespace onnxopt;
using namespace onnxopt::tool;

static int finish(Error error) {
  const int status = error ? 1 : 0;
  report(std::move(error), printerFor("onnx-opt"));
  return status;
}

/// For the shell's completion.
static std::vector<std::string> valuesOfFlag(StringRef flag) {
  Registry registry;
  registerBuiltins(registry);
  return namesForFlag(flag, registry);
}

/// After a command line that was refused, as with --shrink.
static void explainPresetsAsFlags(ArrayRef<std::string> arguments) {
  Registry registry;
  registerBuiltins(registry);
  for (StringRef word : arguments)
    if (word.consume_front("--") && registry.findPreset(word))
      printerFor("onnx-opt")({Severity::Note, "", quote(word) + " is a preset; write --pipeline=" + word.str()});
}

static int showHelp() {
  printEverydayHelp(llvm::outs());
  return 1;
}

static int optimize(const Flags &flags, driver::Request request, const Registry &registry,
                    const Pipeline &pipeline) {
  Terminal terminal(flags, request.input, registry);
  request.listener = &terminal;
  driver::Result result = driver::run(request, registry, pipeline);
  const int status = terminal.present(result);
  // Freeing a million nodes one by one would only delay the exit.
  llvm::BuryPointer(std::move(result.model));
  return status;
}

/// Goes on after a model that fails, and returns the status of the first that has.
static int optimizeEachPart(const Flags &flags, driver::Request request, const Registry &registry,
                            const Pipeline &pipeline) {
  const bool writesFiles = !flags.output.empty() || !flags.reports.empty() || !flags.dot.empty() ||
                           !flags.savePipeline.empty() || !flags.savePieces.empty() || !flags.saveTarget.empty();
  if (writesFiles || flags.outputFormat != Format::Auto)
    return finish(failAt("--split-input-file", "the results go to standard output as dumps, and to no file"));
  const std::string shown = flags.input == "-" ? "<stdin>" : flags.input.getValue();
  auto text = Buffer::open(flags.input);
  if (!text)
    return finish(inContext(text.takeError(), shown, "cannot read: "));
  const std::vector<TextPart> parts = splitText((*text)->bytes(), shown);
  if (parts.empty())
    return finish(failAt(shown, "it holds no model"));
  if ((*text)->bytes().contains('\0'))
    return finish(failAt(shown, "--split-input-file takes models in ONNX's text syntax"));
  int firstStatus = 0;
  for (const TextPart &part : parts) {
    if (&part != &parts.front())
      llvm::outs() << partSeparator << '\n';
    llvm::outs().flush();
    auto model = parseModel(part.text, Format::Text, part.location);
    request.model = model ? model->get() : nullptr;
    request.input = part.location;
    const int status =
        model ? optimize(flags, request, registry, pipeline) : finish(inContext(model.takeError(), part.location));
    firstStatus = firstStatus == 0 ? status : firstStatus;
  }
  return firstStatus;
}

static int parseAndRun(ArrayRef<std::string> arguments) {
  const Flags &flags = Flags::ofCommand();
  static Flags::Switch help("help", cl::desc("Show the everyday flags")), shortHelp("h", cl::Hidden),
      helpAll("help-all", cl::desc("Show all flags"));
  if (const std::optional<int> status = answerShell("onnx-opt", arguments, valuesOfFlag))
    return *status;
  if (!parseCommandLine("onnx-opt", arguments, "optimizes ONNX models\n")) {
    explainPresetsAsFlags(arguments);
    return 1;
  }
  if (helpAll)
    cl::PrintHelpMessage(/*Hidden=*/false, /*Categorized=*/true);
  else if (help || shortHelp)
    printEverydayHelp(llvm::outs());
  if (helpAll || help || shortHelp)
    return 0;
  llvm::parallel::strategy = llvm::hardware_concurrency(flags.threads);
  Registry registry;
  registerBuiltins(registry);
  auto request = requestOf(flags);
  if (!request)
    return finish(request.takeError());
  if (!flags.verifyRules.empty())
    return verifyRewrites(flags, *request, registry);
  auto pipeline = driver::buildPipeline(driver::pipelineOf(*request), registry);
  if (!pipeline)
    return finish(pipeline.takeError());
  for (const std::string &name :
       llvm::concat<const std::string>(flags.printBefore, flags.printAfter, flags.debugOnly))
    if (Error error = checkName(name, registry, pipeline->ownRewriteNames()))
      return finish(std::move(error));
  if (!flags.helpPass.empty())
    return finish(describePass(registry, flags.helpPass, llvm::outs()));

  if (flags.listPasses)
    listPasses(registry, llvm::outs());
  else if (flags.passReference)
    printPassReference(registry, llvm::outs());
  else if (flags.pipelineSchema)
    return finish(printPipelineSchema(registry, llvm::outs()));
  else if (flags.printPipeline)
    llvm::outs() << pipeline->toYaml();
  else if (llvm::sys::fs::is_directory(flags.input))
    return optimizeFolder(flags, *request);
  else if (flags.input == "-" && llvm::sys::Process::StandardInIsUserInput())
    return showHelp();
  else if (flags.splitInputFile)
    return optimizeEachPart(flags, std::move(*request), registry, *pipeline);
  else
    return optimize(flags, std::move(*request), registry, *pipeline);
  return 0;
}

int onnxopt::tool::runCommand(ArrayRef<std::string> arguments) {
  const std::vector<int> ignored = signalsToIgnore();
  // LLVM prints these after a crash.
  SmallVector<const char *> pointers = pointersTo("onnx-opt", arguments);
  int count = static_cast<int>(pointers.size());
  const char **first = pointers.data();
  const llvm::InitLLVM init(count, first);
  OutputFile::removeTemporariesOnSignal();
  llvm::setBugReportMsg("onnx-opt crashed. Please report this, with the model and the command line.\n");
  setCrashRecovery(true);
  for (const int signal : ignored)
    std::signal(signal, SIG_IGN);
  // LLVM would abort when memory runs out.
  std::set_new_handler(nullptr);
  llvm::install_bad_alloc_error_handler([](void *, const char *, bool) { throw std::bad_alloc(); });

  const int status = parseAndRun(arguments);
  // The status tells of the model. LLVM would make it 1 if a message could not be printed.
  llvm::errs().clear_error();
  return status;
}
