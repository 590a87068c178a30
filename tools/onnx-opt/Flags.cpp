#include "Flags.h"

#include "Report/Arguments.h"

#include <llvm/Config/llvm-config.h>
#include <llvm/Support/CommandLine.h>

namespace onnxopt::tool {

const Flags *Flags::parse(int argc, char **argv) {
  // LLVM Support brings flags of its own, such as --stats, that mean nothing here.
  const auto inherited = cl::getRegisteredOptions();
  for (const auto &[name, option] : inherited)
    if (!llvm::is_contained({"help", "h", "version"}, name))
      option->removeArgument();

  static Flags flags;
  cl::SetVersionPrinter([](llvm::raw_ostream &out) {
    out << "onnx-opt " ONNXOPT_VERSION " (plugin API " << pluginApiVersion << ", LLVM " LLVM_VERSION_STRING ")\n";
  });
  if (!parseCommandLine(argc, argv,
                        "optimizes ONNX models\n\n  onnx-opt --pipeline=shrink model.onnx -o small.onnx\n"))
    return nullptr;

  return &flags;
}

} // namespace onnxopt::tool
