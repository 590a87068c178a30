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
  return tool::runCommand(argumentsOf(argc, argv));
}
