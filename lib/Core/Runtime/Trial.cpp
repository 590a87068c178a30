#include "IR/Impl.h"
#include "Runtime/Runner.h"
#include "onnxopt/Runtime/Evaluate.h"

namespace onnxopt::runtime {
namespace {

class WorkerTrial final : public Trial {
public:
  WorkerTrial(const Model &model, StagedModel::Ref file, LoadSettings settings)
      : runner(sharedEngineOf(model), std::move(file), std::move(settings)) {}

  Expected<Outputs> run(const Feed &feed) override {
    RunOutcome outcome = runner.run(feed);
    if (!outcome.failure.empty())
      return fail("the model does not run: " + outcome.failure);
    return std::move(outcome.outputs);
  }

  Expected<double> time(const Feed &feed) override { return runner.time(feed); }

  Runner runner;
};

} // namespace

Expected<std::unique_ptr<Trial>> Trial::create(const Model &model, Purpose purpose) {
  LoadSettings settings = settingsForPasses(model);
  if (purpose == Purpose::Deployed)
    settings.purpose = protocol::Purpose::Optimized;
  if (purpose == Purpose::Timing)
    settings = {settings.customOpLibraries, protocol::Purpose::Timing};
  auto file = StagedModel::create(model);
  if (!file)
    return file.takeError();
  auto trial = std::make_unique<WorkerTrial>(model, *file, settings);
  if (const std::string complaint = trial->runner.load(); !complaint.empty())
    return fail("the runtime does not load the model: " + complaint);
  return trial;
}

} // namespace onnxopt::runtime
