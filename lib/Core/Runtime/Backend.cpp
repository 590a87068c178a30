#include "onnxopt/Runtime/Backend.h"

#include "Runtime/StagedModel.h"

namespace onnxopt::runtime {

static thread_local std::shared_ptr<Backend> innermostReference;

void Runner::start(const Feed &, TapSettings) { contracts::violate("this backend has no taps"); }

Expected<std::unique_ptr<Runner>> Backend::load(const Model &model, const LoadSettings &settings) {
  auto file = StagedModel::create(model);
  if (!file)
    return file.takeError();
  std::unique_ptr<Runner> runner = open(*file, settings);
  if (const Refusal refusal = runner->load())
    return refusal.toError("the runtime does not load the model: ");
  return runner;
}

Backends Backends::orDefaults() const {
  const std::shared_ptr<Backend> own = reference ? reference : onnxRuntime();
  return {own, deployment ? deployment : own};
}

ReferenceScope::ReferenceScope(std::shared_ptr<Backend> reference)
    : outer(std::exchange(innermostReference, std::move(reference))) {}
ReferenceScope::~ReferenceScope() { innermostReference = std::move(outer); }
std::shared_ptr<Backend> ReferenceScope::current() {
  return innermostReference ? innermostReference : onnxRuntime();
}

} // namespace onnxopt::runtime
