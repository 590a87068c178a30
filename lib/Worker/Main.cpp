// Runs models in ONNX Runtime for the process that started it, so that a kernel that crashes or never returns takes
// only this process with it. Runtime/Protocol.h has the commands.
#include "Runtime/Protocol.h"
#include "Support/Libraries.h"
#include "Values.h"

#include <cstdlib>
#include <map>
#include <thread>

namespace onnxopt::worker {
namespace {

using protocol::Command;

struct LoadRequest {
  bool isFile;
  std::string model;
  bool isForTiming;
  int threads;
  std::vector<std::string> customOpLibraries;
};

LoadRequest readLoadRequest(Channel &channel) {
  LoadRequest request;
  request.isFile = channel.readInteger() != 0;
  request.model = channel.readText();
  request.isForTiming = channel.readInteger() != 0;
  request.threads = static_cast<int>(channel.readInteger());
  request.customOpLibraries.resize(channel.readInteger());
  for (std::string &library : request.customOpLibraries)
    library = channel.readText();
  return request;
}

Ort::Env startRuntime() {
  // The runtime's own builds report their use over the network unless this is set before they start.
  ::setenv("ORT_DISABLE_TELEMETRY", "1", 1);
  void *entry = findSymbol(folderOfThisCode() + "/libonnxruntime.so.1", "OrtGetApiBase");
  const OrtApi *api = reinterpret_cast<decltype(&OrtGetApiBase)>(entry)()->GetApi(ORT_API_VERSION);
  if (!api)
    throw std::runtime_error("this ONNX Runtime is too old");
  Ort::InitApi(api);
  Ort::Env environment(ORT_LOGGING_LEVEL_FATAL, "onnx-opt");
  environment.DisableTelemetryEvents();
  return environment;
}

Ort::SessionOptions optionsFor(const LoadRequest &request) {
  Ort::SessionOptions options;
  options.SetLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL);
  if (request.isForTiming) {
    options.SetIntraOpNumThreads(request.threads);
    // Otherwise an idle session's threads would take the cores from the one that is timed.
    options.AddConfigEntry("session.force_spinning_stop", "1");
  } else {
    // The runtime is to compute just what the model says.
    options.SetIntraOpNumThreads(1).SetGraphOptimizationLevel(ORT_DISABLE_ALL);
    options.DisableCpuMemArena().DisableMemPattern();
  }
  for (const std::string &library : request.customOpLibraries)
    options.RegisterCustomOpsLibrary(library.c_str());
  return options;
}

std::vector<const char *> pointersTo(const std::vector<std::string> &names) {
  std::vector<const char *> pointers;
  pointers.reserve(names.size());
  for (const std::string &name : names)
    pointers.push_back(name.c_str());
  return pointers;
}

/// A loaded model, with its inputs.
struct Session {
  std::vector<Ort::Value> run() {
    const std::vector<std::string> outputNames = runtime.GetOutputNames();
    return runtime.Run(Ort::RunOptions(), pointersTo(inputNames).data(), inputs.data(), inputs.size(),
                       pointersTo(outputNames).data(), outputNames.size());
  }

  Ort::Session runtime{nullptr};
  std::vector<std::string> inputNames;
  std::vector<Ort::Value> inputs;
};

class Server {
public:
  explicit Server(Channel &channel) : channel(channel) {}

  /// Throws Channel::Closed when there are no more requests.
  void serve() {
    const auto command = static_cast<Command>(channel.readInteger());
    const int64_t number = channel.readInteger();
    // clang-format off
    switch (command) {
    case Command::Load: return load(sessions[number]);
    case Command::Feed: return feed(sessions[number]);
    case Command::Run: return run(sessions[number]);
    case Command::Time: return time(sessions[number]);
    case Command::Unload: sessions.erase(number);
    }
    // clang-format on
  }

private:
  /// Starts the answer. Returns whether `work` succeeded.
  template <typename Work> bool answer(Work work) {
    try {
      work();
    } catch (const std::exception &error) {
      channel.writeText(std::string_view(error.what()).empty() ? "it failed" : error.what());
      return false;
    }
    channel.writeText("");
    return true;
  }

  void load(Session &session) {
    const LoadRequest request = readLoadRequest(channel);
    answer([&] {
      if (!environment)
        environment = startRuntime();
      const Ort::SessionOptions options = optionsFor(request);
      if (request.isFile)
        session.runtime = Ort::Session(environment, request.model.c_str(), options);
      else
        session.runtime = Ort::Session(environment, request.model.data(), request.model.size(), options);
    });
  }

  void feed(Session &session) {
    session.inputNames.resize(channel.readInteger());
    session.inputs.clear();
    std::string complaint;
    for (std::string &name : session.inputNames) {
      name = channel.readText();
      session.inputs.push_back(readTensor(channel, complaint));
    }
    channel.writeText(complaint);
  }

  void run(Session &session) {
    std::vector<std::vector<Ort::Value>> outputs;
    poisonAllocations(true);
    const bool hasRun = answer([&] {
      for (Ort::Value &output : session.run())
        appendTensors(std::move(output), outputs.emplace_back());
    });
    poisonAllocations(false);
    if (!hasRun)
      return;
    channel.writeInteger(std::ssize(outputs));
    for (std::vector<Ort::Value> &tensors : outputs) {
      channel.writeInteger(std::ssize(tensors));
      for (const Ort::Value &tensor : tensors)
        writeTensor(tensor, channel);
      tensors.clear();
    }
  }

  void time(Session &session) {
    const auto start = std::chrono::steady_clock::now();
    if (answer([&] { session.run(); }))
      channel.writeInteger(std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count());
  }

  Channel &channel;
  Ort::Env environment{nullptr};
  std::map<int64_t, Session> sessions;
};

} // namespace
} // namespace onnxopt::worker

int main() {
  constexpr int standardInput = 0;
  onnxopt::Channel channel(standardInput);
  // A kernel may still be running when the parent ends, or is killed.
  std::thread([&] {
    channel.waitUntilClosed();
    std::_Exit(0);
  }).detach();
  onnxopt::worker::Server server(channel);
  try {
    while (true)
      server.serve();
  } catch (const onnxopt::Channel::Closed &) {
    std::_Exit(0);
  }
}
