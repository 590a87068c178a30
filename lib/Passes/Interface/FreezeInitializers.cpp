// Takes initializers off the list of inputs, which makes them constants.
// By default only in a model of IR 6 or older that lists every one: IR 3 required that, and exporters kept the
// habit. Elsewhere an input with a default is meant to be overridden.
#include "Builtins.h"
#include "Interface/Ports.h"

namespace onnxopt {
namespace {

struct FreezeInitializers : ModelPass {
  static constexpr PassInfo info{"freeze-initializers",
                                 "Make constants of initializers that old exporters list as inputs",
                                 Numerics::Exact, true};
  Option<bool> always{*this, "always", false, "Freeze every input that has a default, in any model"};

  Error run(Model &model, PassContext &context) override {
    Graph &graph = model.graph();
    Ports inputs = portsOf(graph.inputs());
    const size_t count = std::erase_if(
        inputs, [](const Editor::Port &port) { return port.value->isInitializer() && !port.value->isKept(); });
    if (count == 0)
      return Error::success();
    const std::string subject = std::to_string(count) + (count == 1 ? " initializer" : " initializers");
    if (!*always && (model.irVersion() > 6 || !llvm::all_of(graph.initializers(), std::mem_fn(&Value::isInput)))) {
      context.note(subject + " can be overridden as inputs and so cannot be folded; --set " + info.name +
                   ".always=true makes them constants");
      return Error::success();
    }
    changeInterface(context, info.name, &inputs, nullptr);
    if (!*always)
      context.note(subject + " listed as inputs became constants; --skip=" + info.name + " keeps them inputs");
    return Error::success();
  }
};

} // namespace

void registerFreezeInitializers(Registry &registry) { registry.addPass<FreezeInitializers>(); }

} // namespace onnxopt
