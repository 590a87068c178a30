#include "Command.h"

#include "Support/Process.h"
#include "Support/ThisProcess.h"
#include "onnxopt/Pass/Registry.h"

using namespace onnxopt;

int main(int argc, char **argv) {
  // The wheel's command sets this. Plugins are loaded before a model is read, so a run can start over there.
  static const char *const inPython = std::getenv("ONNX_OPT_IN_PYTHON");
  static char **const arguments = argv;
  if (inPython)
    Registry::setScriptLoader([](StringRef, Registry &) { return replaceProcess(inPython, arguments); });
  std::vector<std::string> words = argumentsOf(argc, argv);
  std::vector<char *> inUtf8 = {argv[0]};
  for (std::string &word : words)
    inUtf8.push_back(word.data());
  return tool::runCommand(static_cast<int>(inUtf8.size()), inUtf8.data());
}
