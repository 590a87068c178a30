#include "Flags.h"

#include "Arguments.h"

#include <llvm/Config/llvm-config.h>
#include <llvm/Support/CommandLine.h>

#include <mutex>

namespace onnxopt::tool {

const Flags &Flags::ofCommand() {
  // LLVM Support brings flags of its own, such as --stats, that mean nothing here.
  const auto inherited = cl::getRegisteredOptions();
  for (const auto &[name, option] : inherited)
    if (!llvm::is_contained({"help-hidden", "version"}, name))
      option->removeArgument();
  cl::SetVersionPrinter([](llvm::raw_ostream &out) {
    out << "onnx-opt " ONNXOPT_VERSION " (plugin API " << pluginApiVersion << ", LLVM " LLVM_VERSION_STRING ")\n";
  });
  static Flags flags;
  return flags;
}

Expected<std::unique_ptr<Flags>> Flags::parseForHost(ArrayRef<std::string> words) {
  // LLVM has one parser for the process, which each flag joins when it is made.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  cl::getRegisteredOptions(); // Its own flags, such as --stats, join on first use.
  cl::ResetCommandLineParser();
  auto flags = std::make_unique<Flags>();
  Error error = parseWords(words);
  // The next reset would clear the values of flags that are still with the parser.
  const auto registered = cl::getRegisteredOptions();
  for (const auto &[name, option] : registered)
    option->removeArgument();
  flags->input.removeArgument();
  if (error)
    return error;
  return flags;
}

} // namespace onnxopt::tool
