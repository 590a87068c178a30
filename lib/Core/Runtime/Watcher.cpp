#include "IR/Impl.h"
#include "Runtime/Taps.h"
#include "onnxopt/Runtime/Evaluate.h"

namespace onnxopt::runtime {
namespace {

class TapWatcher final : public Watcher {
public:
  TapWatcher(const Model &model, StagedModel::Ref file)
      : runner(sharedEngineOf(model), std::move(file), settingsForPasses(model)) {}

  Error run(const Feed &feed, function_ref<void(size_t, const Tensor &)> see) override {
    runner.start(feed, {.reportsTaps = true});
    while (const auto report = runner.next())
      see(report->tap, report->tensor);
    const std::string failure = runner.finish().failure;
    return failure.empty() ? Error::success() : fail("the model does not run: " + failure);
  }

  Runner runner;
};

} // namespace

Expected<std::unique_ptr<Watcher>> Watcher::create(const Model &model, ArrayRef<Value *> watched) {
  TappedCopy copy(model);
  for (const Value *value : watched) {
    if (&value->graph().model() != &model || value->graph().function())
      return fail(quote(value->name()) + " is not in the main graph or in a body within it");
    copy.report(*value);
  }
  auto file = copy.stage();
  if (!file)
    return file.takeError();
  auto watcher = std::make_unique<TapWatcher>(model, *file);
  if (const std::string complaint = watcher->runner.load(); !complaint.empty())
    return fail("the runtime does not load the model: " + complaint);
  return watcher;
}

} // namespace onnxopt::runtime
