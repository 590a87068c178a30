// Gives inputs and outputs another layout, by a Transpose at the boundary that `shrink` can then cancel.
#include "onnxopt/Plugin.h"

namespace onnxopt {
namespace {

/// The new port is Transpose<perm> of the old.
struct Relayout {
  Integers perm;
};

} // namespace

template <> struct OptionType<Relayout> {
  static std::string describe() { return "NHWC-to-NCHW or [axis, ...]"; }
  static std::string print(const Relayout &) { return ""; }
  static Expected<Relayout> parse(const Setting &setting) {
    Relayout relayout;
    const std::string text = StringRef(setting.text).lower();
    const auto [from, to] = StringRef(text).split("-to-");
    for (char letter : from.size() == to.size() ? to : "")
      relayout.perm.push_back(from.contains(letter) ? static_cast<int64_t>(from.find(letter)) : INT32_MAX);
    for (const Setting &item : setting.items)
      if (Error error = OptionType<int64_t>::parse(item).moveInto(relayout.perm.emplace_back()))
        return error;
    if (relayout.perm.empty() || normalizeAxes(relayout.perm, std::ssize(relayout.perm)) != relayout.perm)
      return setting.error(
          "expected two layouts of the same letters, such as NHWC-to-NCHW, or a permutation such as [0, 3, 1, 2]");
    return relayout;
  }
};

namespace {

struct TransposeIo : ModelPass {
  static constexpr PassInfo info{"transpose-io", "Give inputs and outputs another layout", Numerics::Exact, true};
  Option<NameMap<Relayout>> inputs{
      *this, "inputs", {}, "For each input, its old and new layout, or the old axes in their new order"};
  Option<NameMap<Relayout>> outputs{*this, "outputs", {}, "The same for outputs"};

  Error validate(const Registry &) override {
    return inputs->empty() && outputs->empty() ? fail("say which inputs or outputs") : Error::success();
  }

  static Error apply(const Name &name, ArrayRef<int64_t> perm, bool isInput, PassContext &context) {
    Graph &graph = context.model().graph();
    const ArrayRef<Value *> ports = isInput ? graph.inputs() : graph.outputs();
    const size_t index =
        llvm::find_if(ports, [&](Value *port) { return port->name() == name.text; }) - ports.begin();
    if (index == ports.size())
      return isInput ? findInput(context.model(), name).takeError() : findOutput(context.model(), name).takeError();
    const Value &value = *ports[index];
    if (value.isInitializer() || (value.isInput() && value.isOutput()) || llvm::count(ports, &value) > 1)
      return failAt(name.location, quote(name.text) + " has a default, or is more than one input or output");
    Type type = isInput ? value.statedType() : graph.statedOutputType(index);
    if (!type.hasRank())
      type = context.shapes().typeOf(&value);
    if (!type.isTensor() || type.rank() != std::ssize(perm))
      return failAt(name.location, quote(name.text) + " is " + type.str() + ", but the layout has " +
                                       Twine(perm.size()) + " axes");
    return context.rewriteOrFail(info.name, [&](Rewriter &rewriter) {
      if (isInput) {
        rewriter.transposeInput(index, perm);
      } else {
        rewriter.stateOutputType(graph, index, type);
        rewriter.transposeOutput(index, perm);
      }
      return rewriter.done();
    });
  }

  Error run(Model &, PassContext &context) override {
    if (Error error = requireOwnDomain(context))
      return error;
    for (const auto *side : {&inputs, &outputs})
      for (const auto &[name, relayout] : **side)
        if (Error error = apply(name, relayout.perm, side == &inputs, context))
          return error;
    return Error::success();
  }
};

} // namespace

void registerTransposeIo(Registry &registry) { registry.addPass<TransposeIo>(); }

} // namespace onnxopt
