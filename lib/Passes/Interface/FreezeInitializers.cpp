// Takes initializers off the list of inputs, which makes them constants.
// By default only in a model of IR 6 or older that lists every one: IR 3 required that, and exporters kept the
// habit. Elsewhere an input with a default is meant to be overridden.
#include "onnxopt/Plugin.h"

namespace onnxopt {
namespace {

/// The names of the initializers, if the model lists them as inputs by that habit.
llvm::StringSet<> listedByHabit(const Model &model) {
  constexpr int64_t lastIrVersionWithHabit = 6;
  const std::vector<Value *> initializers = model.graph().initializers();
  llvm::StringSet<> names;
  if (model.irVersion() <= lastIrVersionWithHabit && llvm::all_of(initializers, std::mem_fn(&Value::isInput)))
    insertAll(names, llvm::map_range(initializers, std::mem_fn(&Value::name)));
  return names;
}

struct FreezeInitializers : ModelPass {
  static constexpr PassInfo info{"freeze-initializers",
                                 "Make constants of initializers that old exporters list as inputs",
                                 Numerics::Exact, true};
  Option<bool> always{*this, "always", false, "Freeze every input that has a default, in any model"};

  /// An earlier pass may add a constant that is not listed, which says nothing about the others.
  mutable llvm::StringSet<> listedInInput;

  Error seeInput(Model &model, const PassContext &) const override {
    listedInInput = listedByHabit(model);
    return Error::success();
  }

  Error run(Model &model, PassContext &context) override {
    const llvm::StringSet<> listedNow = listedByHabit(model);
    auto hasDefault = [](const Editor::Port &port) { return port.value->isInitializer() && !port.value->isKept(); };
    auto counted = [](size_t count) {
      return std::to_string(count) + (count == 1 ? " initializer" : " initializers");
    };
    Ports inputs = portsOf(model.graph().inputs());
    const size_t frozen = std::erase_if(inputs, [&](const Editor::Port &port) {
      return hasDefault(port) && (*always || listedInInput.contains(port.name) || listedNow.contains(port.name));
    });
    if (const size_t left = llvm::count_if(inputs, hasDefault); left != 0)
      context.note(counted(left) + " can be overridden as inputs and so cannot be folded; --set " + info.name +
                   ".always=true makes them constants");
    if (frozen == 0)
      return Error::success();
    changeInterface(context, info.name, &inputs, nullptr);
    if (!*always)
      context.note(counted(frozen) + " listed as inputs became constants; --skip=" + info.name +
                   " keeps them inputs");
    return Error::success();
  }
};

} // namespace

void registerFreezeInitializers(Registry &registry) { registry.addPass<FreezeInitializers>(); }

} // namespace onnxopt
