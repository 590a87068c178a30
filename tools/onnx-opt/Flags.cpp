#include "Flags.h"

#include <llvm/Config/llvm-config.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/StringSaver.h>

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
  // LLVM lets one-letter flags be grouped, and would read a misspelt --pipeline as a group that starts with -p.
  SmallVector<const char *> words(argv, argv + argc);
  llvm::BumpPtrAllocator arena;
  for (const char *&word : words)
    if (StringRef(word) == "-p" || StringRef(word).starts_with("-p="))
      word = llvm::StringSaver(arena).save(Twine("--passes") + (word + 2)).data();
  if (!cl::ParseCommandLineOptions(
          argc, words.data(), "optimizes ONNX models\n\n  onnx-opt --pipeline=shrink model.onnx -o small.onnx\n",
          &llvm::errs()))
    return nullptr;

  return &flags;
}

} // namespace onnxopt::tool
