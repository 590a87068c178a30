#include "Arguments.h"
#include "Completion.h"
#include "Report/Console.h"

#include "Check/Blame/Reducer.h"
#include "IO/FilePlan.h"
#include "Support/OutputFile.h"
#include "Support/Process.h"
#include "onnxopt/IO/ModelIO.h"

#include <llvm/Support/CommandLine.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/InitLLVM.h>

using namespace onnxopt;
namespace cl = llvm::cl;

namespace {

Error reduce(StringRef input, StringRef output, StringRef command, unsigned seconds,
             const DiagnosticHandler &diagnose) {
  auto model = loadModel(input);
  if (!model)
    return model.takeError();
  FilePlan files;
  files.readModel(**model);
  files.writeModel(output);
  if (Error error = files.check())
    return error;
  if (Error error = OutputFile::check(output))
    return error;
  auto folder = ScratchFolder::create();
  if (!folder)
    return folder.takeError();
  const std::string path = (*folder)->file("candidate.onnx");
  const std::string script = command.contains("$1") ? command.str() : (command + " \"$1\"").str();
  unsigned tests = 0;
  auto test = [&](const Model &candidate, const std::string &log) {
    ++tests;
    // A file that is replaced would be synced to the disk first.
    std::ignore = llvm::sys::fs::remove(path);
    if (Error error = saveModel(candidate, path).takeError())
      return Refusal("did not start: " + llvm::toString(std::move(error)));
    return runInShell(withArgument(script, path), seconds, log);
  };
  if (const Refusal refusal = test(**model, (*folder)->file("log")))
    return fail("for the model as it is, the command " + refusal.reason,
                "it must exit with 0 while the fault is there");
  auto showsFault = [&](const Model &candidate) { return !test(candidate, nullDevice); };
  const Registry registry;
  const std::unique_ptr<Model> reduced = reduceModel(**model, registry, showsFault);
  const Format format = output == "-" ? Format::Text : Format::Auto;
  if (Error error = saveModel(*reduced, output, {format, ExternalData::Auto, diagnose}).takeError())
    return error;
  llvm::errs() << (*model)->graph().numNodes() << " nodes became " << reduced->graph().numNodes() << " in " << tests
               << " tests\n";
  return Error::success();
}

} // namespace

int main(int argc, char **argv) {
  const llvm::InitLLVM init(argc, argv);
  OutputFile::removeTemporariesOnSignal();
  cl::OptionCategory category("Options");
  const cl::opt<std::string> input(cl::Positional, cl::desc("MODEL"), cl::Required, cl::cat(category));
  const cl::opt<std::string> command(
      "test",
      cl::desc(
          "A shell command that exits with 0 while the fault is there. The model is $1, or else its last argument"),
      cl::value_desc("COMMAND"), cl::Required, cl::cat(category));
  const cl::opt<std::string> output("o", cl::desc("Where the result goes; by default, as text to standard output"),
                                    cl::value_desc("OUTPUT"), cl::init("-"), cl::cat(category));
  const cl::opt<unsigned> seconds(
      "timeout", cl::desc("Seconds after which a test counts as not showing the fault; 0 for no limit"),
      cl::init(60), cl::cat(category));
  cl::HideUnrelatedOptions(category);
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (const std::optional<int> status = tool::answerShell("onnx-reduce", arguments))
    return *status;
  if (!parseCommandLine("onnx-reduce", arguments, "cuts an ONNX model down while a fault stays in it\n"))
    return 1;
  const DiagnosticHandler print = printerFor(input);
  Error error = reduce(input, output, command, seconds, print);
  const int status = error ? 1 : 0;
  report(std::move(error), print);
  return status;
}
