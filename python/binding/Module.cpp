#include "Bindings.h"
#include "Conversions.h"

using namespace onnxopt;
using namespace onnxopt::python;

NB_MODULE(_core, module) { // NOLINT: the macro's code is nanobind's
  // Scripts keep their models in global variables to the end.
  nb::set_leak_warnings(false);
  registerExceptions();
  Registry::setScriptLoader(loadScript);
  module.attr("version") = ONNXOPT_VERSION;
  bindDim(module);
  bindGraphs(module);
  bindRewriter(module);
  bindModel(module);
  bindAnalyses();
  bindFunctions(module);
  bindOperators(module);
  bindTarget(module);
  bindRuns(module);
  module.def("debug", [](StringRef message) { ONNXOPT_DEBUG(message); }, nb::arg("message"));
}
