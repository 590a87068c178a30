#include "Runtime/Taps.h"
#include "onnxopt/Runtime/Evaluate.h"

namespace onnxopt::runtime {

Error Watcher::run(const Feed &feed, function_ref<void(size_t, const Tensor &)> see) {
  runner->start(feed, {});
  while (const auto report = runner->next())
    see(report->tap, report->tensor);
  return runner->finish().refusal.toError("the model does not run: ");
}

Expected<std::unique_ptr<Watcher>> Watcher::create(const Model &model, ArrayRef<Value *> watched) {
  TappedCopy copy(model);
  for (const Value *value : watched) {
    if (&value->graph().model() != &model || value->graph().function())
      return fail(quote(value->name()) + " is not in the main graph or in a body within it");
    copy.report(*value);
  }
  auto runner = copy.loadInReference();
  if (!runner)
    return runner.takeError();
  return std::make_unique<Watcher>(std::move(*runner));
}

} // namespace onnxopt::runtime
