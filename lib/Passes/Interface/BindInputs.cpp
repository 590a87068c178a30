// Makes constants of inputs, and removes the inputs that nothing reads.
#include "onnxopt/Plugin.h"

#include <llvm/ADT/MapVector.h>

namespace onnxopt {
namespace {

struct BindInputs : ModelPass {
  static constexpr PassInfo info{"bind-inputs", "Give inputs constant values, as in {flag: true}", Numerics::Exact,
                                 true, "values"};
  Option<NameMap<GivenTensor>> values{
      *this, "values", {}, "For each input, a number, true or false, a list, or a .npy, .npz or .safetensors file"};
  Option<std::optional<Path>> file{*this, "file", {}, "A .npz or .safetensors file, keyed by the names of inputs"};

  using Constants = llvm::MapVector<Value *, Tensor>;

  Error validate(const Registry &) override {
    return values->empty() && !*file ? fail("say which inputs, as in {flag: true}") : Error::success();
  }

  /// A named dim gets its size in the other inputs too.
  static Error noteSizes(const Name &name, const Type &stated, const Tensor &tensor, Shapes &shapes,
                         const Value &input, DimBindings &sizes) {
    if (!fitsShape(tensor, stated))
      return failAt(name.location,
                    quote(name.text) + " is " + stated.str() + ", but its value is " + tensor.type().str());
    for (auto [dim, size] : llvm::zip(shapes.typeOf(&input).shape(), tensor.dims()))
      if (!dim.name().empty() && !sizes.try_emplace(dim.name(), size).first->second.is(size))
        return failAt(name.location, "the dim " + quote(dim.name()) + " would be both " +
                                         sizes.at(dim.name()).str() + " and " + Twine(size));
    return Error::success();
  }

  Expected<Constants> readConstants(PassContext &context, DimBindings &sizes) const {
    auto given = entriesWithFile(*values, *file);
    if (!given)
      return given.takeError();
    Constants constants;
    for (const auto &[name, value] : *given) {
      auto input = findInput(context.model(), name);
      if (!input)
        return input.takeError();
      const Type stated = (*input)->statedType();
      if (!stated.isTensor() || (*input)->isOutput())
        return failAt(name.location,
                      quote(name.text) +
                          (stated.isTensor() ? " is an output too" : " is " + stated.str() + ", not a tensor"));
      if (Error error = value.read(name.text, stated).moveInto(constants[*input]))
        return error;
      if (Error error = noteSizes(name, stated, constants[*input], context.shapes(), **input, sizes))
        return error;
    }
    return constants;
  }

  /// An input that has a default, and is left out of the interface, is a constant.
  static void bind(const Constants &constants, const DimBindings &sizes, Rewriter &rewriter) {
    Ports inputs = portsOf(rewriter.model().graph().inputs());
    std::erase_if(inputs, [&](const Editor::Port &port) { return constants.contains(port.value); });
    for (const auto &[input, tensor] : constants)
      rewriter.setInitializer(*input, tensor);
    rewriter.setInterface(&inputs, nullptr);
    restateAll(rewriter, [&](const Type &type) { return bindDims(type, sizes); });
  }

  Error run(Model &, PassContext &context) override {
    DimBindings sizes;
    auto constants = readConstants(context, sizes);
    if (!constants)
      return constants.takeError();
    const bool ran = !context.shapes().contradiction();
    return context.redefine([&]() -> Expected<passes::Parts> {
      if (Error error =
              buildOrFail(context, info.name, [&](Rewriter &rewriter) { bind(*constants, sizes, rewriter); }))
        return error;
      if (const auto contradiction = ran ? context.shapes().contradiction() : std::nullopt)
        return fail(contradiction->node->describe() + " cannot run with these values: " + contradiction->reason);
      const bool changesShapes =
          llvm::any_of(*constants, [](const auto &each) { return mayDecideShapes(*each.first, each.second); });
      if (Error error = changesShapes ? inferAgain(context, info.name) : Error::success())
        return error;
      return passes::Parts(1);
    });
  }
};

struct PruneInputs : ModelPass {
  static constexpr PassInfo info{"prune-inputs", "Remove the inputs that no output needs", Numerics::Exact, true};

  Error run(Model &model, PassContext &context) override {
    return buildOrFail(context, info.name, [&](Rewriter &rewriter) {
      model.graph().walk([&](Graph &graph) { rewriter.eraseUnused(graph); });
      Ports inputs = portsOf(model.graph().inputs());
      std::erase_if(inputs,
                    [](const Editor::Port &port) { return !port.value->isUsed() && !port.value->isKept(); });
      rewriter.setInterface(&inputs, nullptr);
      rewriter.eraseUnused(model.graph());
    });
  }
};

} // namespace

void registerBindInputs(Registry &registry) {
  registry.addPass<BindInputs>();
  registry.addPass<PruneInputs>();
}

} // namespace onnxopt
