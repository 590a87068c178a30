#include "Runtime/Runner.h"

#include <atomic>
#include <cstdio>

namespace onnxopt::runtime {
namespace {

std::string describe(const Failure &failure) {
  return failure.cause == Failure::Refused ? failure.what() : failure.sentence();
}

} // namespace

Error StagedModel::makeFolder() {
  if (Error error = ScratchFolder::create().moveInto(folder))
    return error;
  file = folder->file("model.onnx");
  return Error::success();
}

StagedModel::~StagedModel() {
  for (const std::string &path : {file, file + ".data"})
    if (base)
      std::remove(path.c_str());
}

Expected<StagedModel::Ref> StagedModel::create(const Model &model, Ref base) {
  static std::atomic<uint64_t> numVariants = 0;
  auto staged = std::make_shared<StagedModel>();
  if (base) {
    staged->folder = base->folder;
    staged->file = base->folder->file("variant-" + Twine(++numVariants) + ".onnx");
    staged->weights = base->weights;
    staged->base = std::move(base);
  } else if (Error error = staged->makeFolder()) {
    return error;
  }
  // The runtime cannot take small tensors, such as the bounds of a Slice, from a second file.
  const SaveOptions options = {
      .format = Format::Binary, .externalData = ExternalData::Always, .externalThreshold = 64 << 10};
  if (Error error =
          withKnownVersions(model, [&] { return saveSharingData(model, staged->file, options, staged->weights); }))
    return error;
  return staged;
}

Expected<StagedModel::Ref> StagedModel::createAsSaved(const Model &model, SaveOptions options, bool keepsVersions) {
  auto staged = std::make_shared<StagedModel>();
  if (Error error = staged->makeFolder())
    return error;
  options.format = Format::Binary;
  auto save = [&] { return saveModel(model, staged->file, options).takeError(); };
  if (Error error = keepsVersions ? save() : withKnownVersions(model, save))
    return error;
  return staged;
}

std::string Runner::load() {
  try {
    if (!loaded || !loaded->isAlive())
      loaded = engine->loadFile(file->path(), settings);
    return "";
  } catch (const Failure &failure) {
    if (failure.cause != Failure::Refused)
      return "while loading it, " + failure.sentence();
    // The path of a temporary copy tells the user nothing.
    const std::string opening = "Load model from " + file->path() + " failed:";
    const auto [before, after] = StringRef(failure.what()).split(opening);
    return (before + after).str();
  }
}

void Runner::attempt(function_ref<void()> work) {
  try {
    if (outcome.failure.empty())
      work();
  } catch (const Failure &failure) {
    outcome = {{}, describe(failure), failure.cause == Failure::OutOfTime};
  }
}

void Runner::start(const Feed &feed, const RunMode &mode) {
  outcome = {{}, load()};
  mayReport = true;
  attempt([&] {
    loaded->setInputs(feed);
    loaded->start(mode);
  });
}

std::optional<TapReport> Runner::next() {
  std::optional<TapReport> report;
  if (mayReport)
    attempt([&] { report = loaded->next(std::exchange(replacement, {}), secondsPerRun); });
  mayReport = report.has_value();
  return report;
}

RunOutcome Runner::finish() {
  while (mayReport)
    next();
  attempt([&] { outcome.outputs = loaded->finish(); });
  return std::move(outcome);
}

RunOutcome Runner::run(const Feed &feed, int64_t jitter) {
  start(feed, {jitter});
  return finish();
}

Expected<double> Runner::time(const Feed &feed) {
  outcome = {{}, load()};
  double seconds = 0;
  attempt([&] {
    loaded->setInputs(feed);
    seconds = loaded->time(secondsPerRun);
  });
  if (!outcome.failure.empty())
    return fail("the model does not run: " + outcome.failure);
  return seconds;
}

} // namespace onnxopt::runtime
