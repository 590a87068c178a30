#include "Flags.h"
#include "Help.h"
#include "Optimize.h"
#include "Report/Console.h"
#include "onnxopt/Passes.h"

#include <llvm/Support/CrashRecoveryContext.h>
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

int main(int argc, char **argv) {
  const llvm::InitLLVM init(argc, argv);
  llvm::setBugReportMsg("onnx-opt crashed. Please report this, with the model and the command line.\n");
  llvm::CrashRecoveryContext::Enable();
  std::signal(SIGXFSZ, SIG_IGN); // A limit on file size is then an error like a full disk.

  const Flags *flags = Flags::parse(argc, argv);
  if (!flags)
    return 1;
  llvm::parallel::strategy = llvm::hardware_concurrency(flags->threads);
  Registry registry;
  registerBuiltins(registry);
  auto pipeline = flags->buildPipeline(registry);
  if (!pipeline)
    return finish(pipeline.takeError());
  if (!flags->helpPass.empty())
    return finish(describePass(registry, flags->helpPass, llvm::outs()));

  if (flags->listPasses)
    listPasses(registry, llvm::outs());
  else if (flags->passReference)
    printPassReference(registry, llvm::outs());
  else if (flags->pipelineSchema)
    return finish(printPipelineSchema(registry, llvm::outs()));
  else if (flags->printPipeline)
    llvm::outs() << pipeline->toYaml();
  else if (flags->input == "-" && llvm::sys::Process::StandardInIsUserInput())
    return cl::PrintHelpMessage(false, true), 1;
  else
    return optimize(*flags, registry, *pipeline);
  return 0;
}
