#include "Runtime/RunModel.h"

#include "IO/Binary.h"
#include "IO/TensorReader.h"
#include "Runtime/Ort.h"
#include "Support/Process.h"
#include "onnxopt/IO/ModelIO.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/FileSystem.h>

#include <deque>

namespace onnxopt {
namespace {

/// The fields of the records that the child writes.
enum Record : unsigned { Loaded = 1, LoadFailure, Run, RunFailure, Output, OutputTensor };

void flatten(const Ort::Value &value, wire::Encoder &out) {
  if (!value || !value.HasValue())
    return;
  if (value.IsTensor())
    return out.bytes(OutputTensor, encodeTensor(ort::toTensor(value), ""));
  const size_t count = value.GetTypeInfo().GetONNXType() == ONNX_TYPE_MAP ? 2 : value.GetCount();
  for (size_t i = 0; i < count; ++i)
    flatten(value.GetValue(static_cast<int>(i), Ort::AllocatorWithDefaultOptions()), out);
}

wire::Encoder runOnce(Ort::Session &session, const Feed &feed) {
  const std::vector<Ort::Value> outputs = ort::run(session, feed);
  wire::Encoder out;
  out.message(Run, [&] {
    for (const Ort::Value &output : outputs)
      out.message(Output, [&] { flatten(output, out); });
  });
  return out;
}

void serve(const std::string &path, ArrayRef<Feed> feeds, RunSettings settings, llvm::raw_ostream &log) {
  auto record = [&](Record kind, StringRef text) {
    wire::Encoder out;
    out.bytes(kind, text.split('\n').first);
    out.writeTo(log);
    log.flush();
  };
  auto env = ort::environment();
  if (!env)
    return record(LoadFailure, llvm::toString(env.takeError()));
  try {
    Ort::SessionOptions options = ort::plainOptions();
    for (const std::string &library : settings.customOpLibraries)
      options.RegisterCustomOpsLibrary(library.c_str());
    limitTime(RunSettings().seconds);
    Ort::Session session(*env, path.c_str(), options);
    record(Loaded, "");
    poisonAllocations();
    for (const Feed &feed : feeds) {
      limitTime(settings.seconds);
      try {
        runOnce(session, feed).writeTo(log);
        log.flush();
        if (--settings.enough == 0)
          return;
      } catch (const std::exception &error) {
        record(RunFailure, error.what());
      }
    }
  } catch (const std::exception &error) {
    record(LoadFailure, error.what());
  }
}

/// Appends the runs in `log`. Fails if the model was not loaded.
Error readLog(const std::shared_ptr<Buffer> &log, StringRef death, std::vector<RunOutcome> &outcomes) {
  std::string problem =
      death.empty() ? "the runtime did not start" : ("while loading it, the runtime " + death).str();
  TensorReader reader(log, "");
  auto readOutput = [&](const wire::Field &output) {
    std::vector<Tensor> &tensors = outcomes.back().outputs.emplace_back();
    wire::readFields(output.bytes,
                     [&](const wire::Field &f) { return tensors.push_back(reader.read(f.bytes)), true; });
    return true;
  };
  try {
    wire::readFields(log->bytes(), [&](const wire::Field &record) {
      if (record.is(Loaded) || record.is(LoadFailure))
        problem = record.bytes.str();
      else if (outcomes.emplace_back(); record.is(RunFailure))
        outcomes.back().failure = record.bytes.str();
      else
        wire::readFields(record.bytes, readOutput);
      return true;
    });
  } catch (const std::exception &) {
    return fail("the runtime's results were cut short; is the temporary folder full?");
  }
  return problem.empty() ? Error::success() : fail(problem);
}

} // namespace

Expected<std::vector<RunOutcome>> runModel(const Model &model, ArrayRef<Feed> feeds, const RunSettings &settings) {
  auto folder = ScratchFolder::create();
  if (!folder)
    return folder.takeError();
  const std::string path = (*folder)->file("model.onnx");
  if (Error error = ort::save(model, path))
    return error;
  std::vector<RunOutcome> outcomes;
  auto successes = [&]() -> size_t {
    return llvm::count_if(outcomes, [](const RunOutcome &run) { return run.failure.empty(); });
  };
  for (int timeouts = 0; timeouts < 3 && outcomes.size() < feeds.size() && successes() < settings.enough;) {
    const std::string logPath = (*folder)->file("log-" + std::to_string(outcomes.size()));
    const std::string death = runInChild([&] {
      std::error_code ignored;
      llvm::raw_fd_ostream log(logPath, ignored);
      serve(path, feeds.drop_front(outcomes.size()),
            {settings.customOpLibraries, settings.enough - successes(), settings.seconds}, log);
    });
    auto log = Buffer::open(logPath);
    if (Error error = log ? readLog(*log, death, outcomes) : log.takeError())
      return error;
    if (death.empty())
      break;
    if (outcomes.size() < feeds.size())
      outcomes.push_back({{}, "the runtime " + death});
    timeouts += death == outOfTime ? 1 : 0;
  }
  return outcomes;
}

} // namespace onnxopt
