// Joins another model to this one. The model of the older opset is converted first, and equal weights are stored
// once.
#include "Merging/Merge.h"
#include "onnxopt/Plugin.h"

namespace onnxopt {
namespace {

/// Whether the nodes of `domain` can stay as they are in a newer version of it.
bool meansSameIn(const Model &model, StringRef domain, int64_t version) {
  bool isSame = true;
  model.walk([&](Graph &graph) {
    for (const Node &node : graph.nodes()) {
      if (node.domain() != domain || node.callee())
        continue;
      const ops::Row *row = ops::rowOf(node);
      isSame &= row && llvm::none_of(row->versions, [&](const ops::Version &each) {
                  const bool onlyAdds = each.change == ops::Change::None || each.change == ops::Change::MoreValues;
                  return each.opset > graph.opset(domain) && each.opset <= version && !onlyAdds;
                });
    }
  });
  return isSame;
}

/// Moves the context's model to each opset that is newer in `newer`.
Error catchUp(PassContext &context, const Model &newer) {
  for (const Opset &opset : newer.opsets()) {
    const int64_t own = context.model().graph().opset(opset.domain);
    if (own == 0 || own >= opset.version)
      continue;
    if (!opset.domain.empty() && !meansSameIn(context.model(), opset.domain, opset.version))
      return fail("one model has version " + Twine(own) + " of the domain " + quote(opset.domain) + " and one " +
                  Twine(opset.version) + ", and its operators may differ between them");
    auto restate = [&](Rewriter &rewriter) { rewriter.setOpset(opset.domain, opset.version); };
    if (Error error = opset.domain.empty() ? requireOpset(context, opset.version, "the merge")
                                           : buildOrFail(context, "merge-models", restate))
      return error;
  }
  return Error::success();
}

/// Our own keys win.
Error adoptMetadata(const Model &other, PassContext &context) {
  documentation::Notes notes = documentation::notesOf(&context.model());
  for (const auto &entry : documentation::notesOf(&other).metadata)
    if (!llvm::is_contained(llvm::make_first_range(notes.metadata), entry.first))
      notes.metadata.push_back(entry);
  return buildOrFail(context, "merge-models",
                     [&](Rewriter &rewriter) { rewriter.setDocumentation(&context.model(), notes); });
}

struct MergeModels : ModelPass {
  static constexpr PassInfo info{"merge-models",
                                 "Join another model behind this one, beside it, or with it under an If",
                                 Numerics::Rounding, true, "model"};
  Option<Path> file{*this, "model", {}, "The other model"};
  Option<NameMap<Name>> connect{
      *this,
      "connect",
      {},
      "For outputs of this model, the other's inputs that they feed. Ports of one name are joined anyway"};
  Option<bool> keepConnected{*this, "keep-connected", false,
                             "Let an output that feeds the other model stay an output"};
  Option<std::string> prefix{
      *this, "prefix", "",
      "Goes before the names of the other model's ports, which are then joined only by connect"};
  Option<std::optional<Name>> flag{
      *this, "if", {}, "Instead, a new input that runs the other model if it is true, and this one if not"};

  Error validate(const Registry &) override {
    if (*flag && (!connect->empty() || !prefix->empty() || *keepConnected))
      return failAt(flag.location(), "under an If the models are joined by their names alone, so connect, "
                                     "keep-connected and prefix do not apply");
    return file.require();
  }

  Error reconcile(Model &other, PassContext &context) const {
    for (const Model *each : {&other, &context.model()}) {
      if (each->hasTrainingInfo())
        return fail("a model with training graphs cannot be merged");
      if (Error error = requireKnownOpset(*each))
        return error;
    }
    if (Error error = requireOwnDomain(context, other.graph().opset()))
      return error;
    // Weights that an old exporter has listed as inputs are no ports to join.
    auto prepare = [](PassContext &each, const Model &partner) {
      if (Error error = each.runPass("freeze-initializers"))
        return error;
      return catchUp(each, partner);
    };
    if (Error error = prepare(context, other))
      return error;
    return inContext(context.runOn(other, [&](PassContext &inner) { return prepare(inner, context.model()); }),
                     file->text);
  }

  Error run(Model &, PassContext &context) override {
    auto loaded = loadModel(file->text);
    if (!loaded)
      return loaded.takeError();
    const std::shared_ptr<const Model> asLoaded = std::move(*loaded);
    const std::unique_ptr<Model> other = asLoaded->clone();
    if (Error error = reconcile(*other, context))
      return error;
    const bool ran = !context.shapes().contradiction();
    const std::optional<Name> &flagName = *flag;
    if (Error error = context.redefine([&]() -> Expected<passes::Parts> {
          auto parts = flagName ? merging::mergeUnderIf(*other, *flagName, context)
                                : merging::mergeInRow(*other, {*connect, *keepConnected, *prefix}, context);
          if (parts) {
            parts->back().model = asLoaded;
            parts->back().description = quote(file->text);
          }
          return parts;
        }))
      return error;
    if (const auto contradiction = ran ? context.shapes().contradiction() : std::nullopt)
      return fail(contradiction->node->describe() + " cannot run in the merged model: " + contradiction->reason);
    if (Error error = adoptMetadata(*other, context))
      return error;
    if (Error error = context.runPass("dedup-weights"))
      return error;
    return context.runPass("dead-node-elim");
  }
};

} // namespace

void registerMergeModels(Registry &registry) { registry.addPass<MergeModels>(); }

} // namespace onnxopt
