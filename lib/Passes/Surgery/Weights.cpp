// Sets weights by name, and writes them to a file. A weight is an initializer or a Constant, in any graph.
#include "onnxopt/Plugin.h"

#include <llvm/ADT/MapVector.h>

namespace onnxopt {
namespace {

Tensor contentsOfWeight(const Value &value) {
  return value.initializer() ? value.initializer() : constantOf(&value);
}

/// Both branches of an If may have a weight of one name.
using WeightsByName = std::map<std::string, SmallVector<Value *, 1>>;

WeightsByName weightsOf(const Model &model) {
  model.settleNames();
  WeightsByName weights;
  auto add = [&](Value *value) {
    if (value && contentsOfWeight(*value))
      weights[value->name().str()].push_back(value);
  };
  model.walk([&](Graph &graph) {
    llvm::for_each(graph.initializers(), add);
    for (const Node &node : graph.nodes())
      add(node.result());
  });
  return weights;
}

struct SetWeights : ModelPass {
  static constexpr PassInfo info{"set-weights", "Give weights other values, as in {fc.bias: bias.npy}",
                                 Numerics::Exact, true, "values"};
  Option<NameMap<GivenTensor>> values{
      *this, "values", {}, "For each weight, a number that fills it, a list, or a .npy, .npz or .safetensors file"};
  Option<std::optional<Path>> file{*this, "file", {}, "A .npz or .safetensors file, keyed by the names of weights"};
  Option<bool> reshape{*this, "reshape", false, "Let a weight get another shape, and infer all shapes again"};

  using Replacements = llvm::MapVector<Value *, Tensor>;

  Error validate(const Registry &) override {
    return values->empty() && !*file ? fail("say which weights, as in {fc.bias: bias.npy}") : Error::success();
  }

  Error checkShape(const Name &name, const Tensor &old, const Tensor &tensor) const {
    if (*reshape || old.dims() == tensor.dims())
      return Error::success();
    const bool isTransposed = llvm::equal(old.dims(), llvm::reverse(tensor.dims()));
    return failAt(name.location,
                  quote(name.text) + " is " + old.type().str() + ", but its new value is " + tensor.type().str(),
                  isTransposed ? "exporters store the weight of a linear layer transposed; transpose yours too"
                               : "reshape: true allows another shape");
  }

  Expected<Replacements> readReplacements(const Model &model) const {
    auto given = entriesWithFile(*values, *file);
    if (!given)
      return given.takeError();
    const WeightsByName weights = weightsOf(model);
    Replacements replacements;
    for (const auto &[name, value] : *given) {
      if (!weights.contains(name.text))
        return failAt(name.location, "no weight is named " + quote(name.text) +
                                         didYouMean(name.text, llvm::to_vector(llvm::make_first_range(weights))));
      for (Value *weight : weights.at(name.text)) {
        const Tensor old = contentsOfWeight(*weight);
        if (Error error = value.read(name.text, old.type()).moveInto(replacements[weight]))
          return error;
        if (Error error = checkShape(name, old, replacements[weight]))
          return error;
      }
    }
    return replacements;
  }

  static void replace(const Replacements &replacements, Rewriter &rewriter) {
    for (const auto &[weight, tensor] : replacements) {
      if (weight->statedType().isKnown() || weight->producer())
        rewriter.stateType(*weight, tensor.type(), /*trusted=*/true);
      if (weight->isInitializer()) {
        rewriter.setInitializer(*weight, tensor);
      } else if (weight->producer()->attribute("value")) {
        rewriter.setAttribute(*weight->producer(), Attribute::ofTensor("value", tensor));
      } else {
        rewriter.insertBefore(*weight->producer());
        rewriter.replace(*weight, *rewriter.create("Constant", {}, Attribute::ofTensor("value", tensor)));
      }
    }
  }

  Error run(Model &model, PassContext &context) override {
    auto replacements = readReplacements(model);
    if (!replacements)
      return replacements.takeError();
    const bool changesShapes = llvm::any_of(*replacements, [](const auto &each) {
      return contentsOfWeight(*each.first).dims() != each.second.dims() ||
             mayDecideShapes(*each.first, each.second);
    });
    const bool ran = !context.shapes().contradiction();
    return context.redefine([&]() -> Expected<passes::Parts> {
      if (Error error =
              buildOrFail(context, info.name, [&](Rewriter &rewriter) { replace(*replacements, rewriter); }))
        return error;
      if (const auto contradiction = ran ? context.shapes().contradiction() : std::nullopt)
        return fail(contradiction->node->describe() + " cannot run with these weights: " + contradiction->reason);
      if (Error error = changesShapes ? inferAgain(context, info.name) : Error::success())
        return error;
      return passes::Parts();
    });
  }
};

struct SaveWeights : ModelPass, passes::WritesFiles {
  static constexpr PassInfo info{"save-weights", "Write weights to a .npy or .safetensors file"};
  Option<std::vector<Name>> names{*this, "names", {}, "Weights, by name or glob. By default all"};
  Option<std::string> file{*this, "file", "", "Where they go, relative to the working folder"};

  bool isNpy() const { return StringRef(*file).ends_with_insensitive(".npy"); }
  std::vector<std::string> filesToWrite() const override { return {*file}; }

  Error validate(const Registry &) override {
    if (Error error = file.require())
      return error;
    if (!isNpy() && !StringRef(*file).ends_with_insensitive(".safetensors"))
      return failAt(file.location(), "the name of the file ends in .npy or .safetensors");
    return Error::success();
  }

  Error run(Model &model, PassContext &context) override {
    const WeightsByName weights = weightsOf(model);
    const selectors::Selection selection(*names);
    if (Error error = selection.checkAgainst(llvm::to_vector(llvm::make_first_range(weights)), "weight"))
      return error;
    Feed tensors;
    for (const auto &[name, values] : weights) {
      if (!selection.empty() && !selection.contains(name))
        continue;
      const Tensor &tensor = tensors[name] = contentsOfWeight(*values.front());
      if (!llvm::all_of(llvm::drop_begin(values),
                        [&](const Value *value) { return contentsOfWeight(*value).equals(tensor); }))
        return fail("several graphs have different weights named " + quote(name), "choose others with names");
    }
    if (isNpy() && tensors.size() != 1)
      return failAt(file.location(), "a .npy file holds one weight, but " + Twine(tensors.size()) + " are chosen",
                    "a .safetensors file holds any number");
    auto bytes = isNpy() ? io::encodeNpy(tensors.begin()->second) : io::encodeSafetensors(tensors);
    if (bytes)
      context.addFile(*file, *bytes);
    return bytes.takeError();
  }
};

} // namespace

void registerWeights(Registry &registry) {
  registry.addPass<SetWeights>();
  registry.addPass<SaveWeights>();
}

} // namespace onnxopt
