#include "Check/Running/BackendPool.h"

#include "onnxopt/Support/Parallel.h"

namespace onnxopt {

/// Each loaded model has threads of its own, and the inputs are too small to keep many busy.
constexpr unsigned maxThreads = 8;

BackendPool::BackendPool(const runtime::Backends &given) : given(given.orDefaults()) {
  setReference(this->given.reference);
}

void BackendPool::setReference(const std::shared_ptr<runtime::Backend> &backend) {
  references = {backend, backend->clone(), backend->clone()};
}

bool BackendPool::takeDeploymentAsReference() {
  const auto description = llvm::expectedToOptional(given.deployment->describe());
  if (reference() == given.deployment || !description || !description->runsLiterally || !description->hasTaps)
    return false;
  setReference(given.deployment);
  return true;
}

std::unique_ptr<Runner> BackendPool::runnerFor(Role role, StagedModel::Ref file, Mode mode,
                                               bool packsWeights) const {
  const bool isLiteral = mode == Mode::Literal;
  runtime::Backend &backend = !isLiteral && deploysElsewhere() ? *given.deployment : *references.at(role);
  return backend.open(std::move(file), {mode, std::min(parallel::threadCount(), maxThreads),
                                        /*leavesWeightsInFile=*/isLiteral && !packsWeights});
}

std::unique_ptr<Runner> BackendPool::runnerFor(const StagedResult &candidate) const {
  const std::shared_ptr<runtime::Backend> &own = references[Candidate];
  return candidate.open({own, deploysElsewhere() ? given.deployment : own},
                        {Mode::Optimized, std::min(parallel::threadCount(), maxThreads)});
}

Expected<std::string> BackendPool::describe(Mode mode) const {
  auto description = (mode == Mode::Literal ? reference() : given.deployment)->describe();
  if (!description)
    return inContext(description.takeError(), "", "the runtime does not start: ");
  return description->name;
}

} // namespace onnxopt
