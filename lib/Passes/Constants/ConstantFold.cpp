// Replaces nodes whose results are constant by initializers, Shape of known dims among them.
// Random and unknown operators stay, and so do QuantizeLinear and DequantizeLinear and what the runtime cannot do.
//
// Each fold is judged by its net growth. By default one that adds up to 64 KiB is made if earlier rewrites have
// saved as much, or if all such folds together stay well within shrink's promise. Either way a second run finds
// nothing more to afford.
#include "Constants/Folder.h"

#include <algorithm>
#include <deque>

namespace onnxopt {
namespace {

constexpr int64_t defaultLimit = 64 << 10;
/// All growing folds together may add a sixteenth of the model and these bytes, which is well within the promise.
constexpr int64_t sharesOfModel = 16, spareBytes = 640;

void moveConstantsToInitializers(Graph &graph, PassContext &context) {
  // Below IR 4 an initializer has to be an input, and that is no reason to raise the version.
  if (graph.function() || graph.model().irVersion() < 4)
    return;
  for (Node &node : graph.nodes()) {
    const Tensor tensor = node.opType() == "Constant" ? constantOf(node.result()) : Tensor();
    if (tensor && node.isUsed() && !node.result()->isOutput())
      context.rewrite("constant-fold", &node,
                      [&](Rewriter &rewriter) { return rewriter.replaceWith(rewriter.constant(tensor)); });
  }
}

struct ConstantFold : ModelPass {
  static constexpr PassInfo info{"constant-fold", "Replace nodes whose results are constant by initializers",
                                 Numerics::Rounding};
  Option<std::optional<int64_t>> maxGrowth{
      *this, "max-growth", {}, "Bytes that one fold may add. By default the file stays within 10% plus 1 KiB"};

  Error validate(const Registry &) override {
    if (maxGrowth->value_or(0) < 0)
      return failAt(maxGrowth.location(), "max-growth cannot be negative");
    return Error::success();
  }

  Error run(Model &model, PassContext &context) override {
    std::deque<Folder> folders;
    std::vector<std::pair<Folder *, Fold>> growing;
    int64_t total = 0;
    model.walk([&](Graph &graph) {
      moveConstantsToInitializers(graph, context);
      Folder &folder = folders.emplace_back(graph, context, maxGrowth->value_or(0));
      for (Fold &fold : folder.run(maxGrowth->value_or(defaultLimit))) {
        total += fold.growth;
        growing.emplace_back(&folder, std::move(fold));
      }
    });
    // A share of the promise that depends on the model as it is now, so that a second run decides the same.
    const bool allFit = total > 0 && total <= static_cast<int64_t>(encodedSize(model)) / sharesOfModel + spareBytes;
    std::ranges::stable_sort(growing, {}, [](const auto &entry) { return entry.second.growth; });
    for (auto &[folder, fold] : growing)
      if (const int64_t room = allFit ? context.roomToGrow() : context.bytesSaved(); fold.growth <= room)
        folder->apply(fold, room);
    for (Folder &folder : folders)
      folder.remarkOnHeldNodes();
    return Error::success();
  }
};

} // namespace

void registerConstantFold(Registry &registry) { registry.addPass<ConstantFold>(); }

} // namespace onnxopt
