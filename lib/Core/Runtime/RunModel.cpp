#include "Runtime/RunModel.h"

namespace onnxopt {
namespace {

using runtime::Failure;

constexpr int maxTimeouts = 3;

std::string describe(const Failure &failure) {
  return failure.cause == Failure::Refused ? failure.what() : failure.sentence();
}

} // namespace

Expected<std::vector<RunOutcome>> runModel(const Model &model, ArrayRef<Feed> feeds, const RunSettings &settings) {
  auto folder = ScratchFolder::create();
  if (!folder)
    return folder.takeError();
  const std::string path = (*folder)->file("model.onnx");
  if (Error error = runtime::saveForRuntime(model, path))
    return error;
  std::vector<RunOutcome> outcomes;
  std::unique_ptr<runtime::LoadedModel> loaded;
  size_t successes = 0;
  int timeouts = 0;
  for (const Feed &feed : feeds) {
    if (successes == settings.enough || timeouts == maxTimeouts)
      break;
    try {
      if (!loaded)
        loaded = runtime::engineOf(model).loadFile(path, {settings.customOpLibraries});
    } catch (const Failure &failure) {
      return fail((failure.cause == Failure::Refused ? "" : "while loading it, ") + describe(failure));
    }
    try {
      loaded->setInputs(feed);
      outcomes.push_back({loaded->run(settings.seconds), ""});
      ++successes;
    } catch (const Failure &failure) {
      outcomes.push_back({{}, describe(failure)});
      timeouts += failure.cause == Failure::OutOfTime ? 1 : 0;
      if (failure.cause != Failure::Refused)
        loaded.reset();
    }
  }
  return outcomes;
}

} // namespace onnxopt
