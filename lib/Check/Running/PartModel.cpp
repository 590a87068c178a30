#include "Check/Running/PartModel.h"

#include "IR/Bookkeeping.h"
#include "IR/Copies.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

namespace onnxopt {

PartModel PartModel::of(const passes::Part &part, const Model &before, const Model &whole) {
  std::unique_ptr<Model> model = (part.model ? *part.model : before).clone();
  setPluginRows(*model, pluginRowsOf(whole));
  // Before IR 4, a runtime takes no value for an input that has an initializer.
  raiseIrVersion(*model, 4);
  restartOrigins(*model);
  model->walk([](Graph &graph) { forEachValue(graph, [](Value &value) { setOrigin(value, ""); }); });

  llvm::DenseSet<const Value *> alive;
  forEachValue(whole.graph(), [&](const Value &value) { alive.insert(&value); });
  auto originOf = [&](const Value &port, const std::map<std::string, const Value *> &counterparts) {
    const auto found = counterparts.find(port.name().str());
    if (found == counterparts.end())
      return port.name();
    return alive.contains(found->second) ? found->second->name() : StringRef();
  };
  Graph &main = model->graph();
  for (Value *input : main.inputs()) {
    const bool keepsItsDefault = part.model && input->isInitializer() && !part.inputs.contains(input->name().str());
    if (!keepsItsDefault)
      setOrigin(*input, originOf(*input, part.inputs));
  }
  for (auto [index, output] : llvm::enumerate(main.outputs()))
    setOutputOrigin(main, index, originOf(*output, part.outputs));
  // An input that nothing reads may have been connected to a value that is gone for that reason.
  dropInputsIf(
      main, [](const Value &input) { return input.origin().empty() && !input.isUsed() && !input.isInitializer(); });
  return {std::move(model), part.conditions, part.description};
}

} // namespace onnxopt
