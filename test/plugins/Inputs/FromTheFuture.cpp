// A plugin that was built for another version of the API.
#include <onnxopt/Pass/Registry.h>

extern "C" const onnxopt::PluginInfo *onnxoptGetPluginInfo() {
  static const onnxopt::PluginInfo info{onnxopt::pluginApiVersion + 1, 99, "future", "9.0.0", nullptr};
  return &info;
}
