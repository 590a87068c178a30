#include "Check/Seam.h"

#include "IR/Impl.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

namespace onnxopt {

Seam Seam::of(const passes::Part &part, const Model &before, const Model &whole) {
  std::unique_ptr<Model> model = (part.model ? *part.model : before).clone();
  impl(*model).engine = impl(whole).engine;
  impl(*model).pluginRows = impl(whole).pluginRows;
  // Before IR 4, a runtime takes no value for an input that has an initializer.
  impl(*model).irVersion = std::max<int64_t>(model->irVersion(), 4);
  restartOrigins(*model);
  model->walk([](Graph &graph) { forEachValue(graph, [](ValueImpl &value) { value.origin = {}; }); });

  llvm::DenseSet<const Value *> alive;
  forEachValue(whole.graph(), [&](const Value &value) { alive.insert(&value); });
  auto originOf = [&](const Value &port, const std::map<std::string, const Value *> &counterparts) {
    const auto found = counterparts.find(port.name().str());
    if (found == counterparts.end())
      return impl(port).name;
    return alive.contains(found->second) ? impl(*model).save(found->second->name()) : SavedText();
  };
  GraphImpl &main = impl(model->graph());
  for (const Value *input : main.inputs)
    impl(*input).origin = input->isInitializer() && !part.inputs.contains(input->name().str()) && part.model
                              ? SavedText()
                              : originOf(*input, part.inputs);
  for (auto [output, slot] : llvm::zip(main.outputs(), main.slots))
    slot.origin = originOf(*output, part.outputs);
  // An input that nothing reads may have been connected to a value that is gone for that reason.
  std::erase_if(main.inputs, [](const Value *input) {
    return input->origin().empty() && !input->isUsed() && !input->isInitializer();
  });
  return {std::move(model), part.conditions, part.description};
}

} // namespace onnxopt
