// Runs models in ONNX Runtime for the process that started it, so that a kernel that crashes or never returns takes
// only this process with it. Runtime/Protocol.h has the commands.
//
//   onnx-opt-worker LIBRARY KERNELS...   serves with that ONNX Runtime, and those libraries of custom operators
//   onnx-opt-worker --remove PATH        waits for the process that started it to end, and then removes a folder
//   onnx-opt-worker --shell COMMAND LOG  runs it and sends its status; ends it if that process ends first
#include "Runtime/Protocol.h"
#include "Support/Path.h"
#include "Support/ThisProcess.h"
#include "Tap.h"

#include <csignal>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <span>
#include <sstream>
#include <thread>

namespace onnxopt::worker {
namespace {

using protocol::Command;
using protocol::Mode;
using protocol::Status;

struct LoadRequest {
  std::string path, bytes;
  Mode mode;
  int threads;
  bool leavesWeightsInFile;
};

LoadRequest readLoadRequest(Channel &channel) {
  LoadRequest request;
  request.path = channel.readText();
  request.bytes = channel.readText();
  // The runtime knows the names of the inputs, and of the outputs.
  for (int list = 0; list < 2; ++list)
    for (int64_t left = channel.readInteger(); left > 0; --left)
      channel.readText();
  request.mode = static_cast<Mode>(channel.readInteger());
  request.threads = static_cast<int>(channel.readInteger());
  request.leavesWeightsInFile = channel.readInteger() != 0;
  return request;
}

const OrtApiBase &openRuntime(const std::string &library) {
  // The runtime's own builds report their use over the network unless this is set before they start.
  setEnvironmentVariable("ORT_DISABLE_TELEMETRY", "1");
  return *reinterpret_cast<decltype(&OrtGetApiBase)>(findSymbol(library, "OrtGetApiBase"))();
}

Ort::Env startRuntime(const OrtApiBase &runtime) {
  const OrtApi *api = runtime.GetApi(oldestApiVersion);
  if (!api)
    throw std::runtime_error(std::string("this is ONNX Runtime ") + runtime.GetVersionString() +
                             ", and 1.16 or later is needed");
  // The table of an old runtime ends early. Cutting every table there makes a call past its end fail in any test.
  static OrtApi oldestFunctions = {};
  std::memcpy(&oldestFunctions, api, offsetof(OrtApi, SetUserLoggingFunction));
  Ort::InitApi(&oldestFunctions);
  Ort::Env environment(ORT_LOGGING_LEVEL_FATAL, "onnx-opt");
  environment.DisableTelemetryEvents();
  return environment;
}

Ort::SessionOptions optionsFor(const LoadRequest &request) {
  Ort::SessionOptions options;
  options.SetLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL);
  options.SetIntraOpNumThreads(request.threads);
  // Otherwise an idle session's threads would take the cores from the one that runs.
  options.AddConfigEntry("session.force_spinning_stop", "1");
  if (request.mode == Mode::Profiled)
    options.EnableProfiling(toPath(request.path).c_str());
  if (request.mode < Mode::Timed) {
    options.DisableCpuMemArena().DisableMemPattern();
    // A run may pause at a tap while another goes on.
    options.AddConfigEntry("session.intra_op.allow_spinning", "0");
  }
  if (request.mode == Mode::Literal)
    options.SetGraphOptimizationLevel(ORT_DISABLE_ALL);
  if (request.leavesWeightsInFile)
    options.AddConfigEntry("session.disable_prepacking", "1");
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
  Server(Channel &channel, std::span<const std::string> libraries)
      : channel(channel), library(libraries.front()), customOpLibraries(libraries.subspan(1)) {}

  /// Throws Channel::Closed when there are no more requests.
  void serve() {
    const auto command = static_cast<Command>(channel.readInteger());
    const int64_t number = channel.readInteger();
    // clang-format off
    switch (command) {
    case Command::Hello: return greet();
    case Command::Load: return load(sessions[number]);
    case Command::Feed: return feed(sessions[number]);
    case Command::Run: return run(sessions[number]);
    case Command::Time: return time(sessions[number]);
    case Command::Profile: return profile(sessions[number]);
    case Command::Unload: sessions.erase(number);
    }
    // clang-format on
  }

private:
  struct Outcome {
    Status status = Status::Done;
    std::string reason = {};
  };

  template <typename Work> static Outcome outcomeOf(Work work) {
    try {
      work();
      return {};
    } catch (const Ort::Exception &error) {
      return {error.GetOrtErrorCode() == ORT_NOT_IMPLEMENTED ? Status::NoKernel : Status::Failed, error.what()};
    } catch (const std::exception &error) {
      return {Status::Failed, error.what()};
    }
  }

  /// Returns whether the work is done.
  bool answer(const Outcome &outcome) {
    channel.writeInteger(static_cast<int64_t>(outcome.status));
    if (outcome.status != Status::Done)
      channel.writeText(outcome.reason.empty() ? "it failed" : outcome.reason.substr(0, outcome.reason.find('\n')));
    return outcome.status == Status::Done;
  }

  void greet() {
    channel.writeInteger(protocol::version);
    if (!answer(outcomeOf([&] { environment = startRuntime(openRuntime(library)); })))
      return;
    const std::string version = openRuntime(library).GetVersionString();
    channel.writeText("ONNX Runtime " + version);
    channel.writeText(version);
    channel.writeInteger(protocol::runsLiterally + protocol::hasTaps);
  }

  Ort::Session open(const LoadRequest &request) {
    Ort::SessionOptions options = optionsFor(request);
    if (request.path.empty())
      return {environment, request.bytes.data(), request.bytes.size(), options};
    for (const std::string &kernels : customOpLibraries)
      options.RegisterCustomOpsLibrary(toPath(kernels).c_str());
    if (request.mode == Mode::Literal) {
      registerTap(options, taps);
      reuseFreedMemory();
    }
    return {environment, toPath(request.path).c_str(), options};
  }

  void load(Session &session) {
    const LoadRequest request = readLoadRequest(channel);
    Outcome outcome = outcomeOf([&] { session.runtime = open(request); });
    // The path of a temporary copy tells the user nothing.
    const std::string opening = "Load model from " + request.path + " failed:";
    if (const size_t at = outcome.reason.find(opening); at != std::string::npos)
      outcome.reason.erase(at, opening.size());
    if (answer(outcome))
      channel.writeInteger(protocol::noAccelerator);
  }

  void feed(Session &session) {
    session.inputNames.resize(channel.readInteger());
    session.inputs.clear();
    std::string reason;
    for (std::string &name : session.inputNames) {
      name = channel.readText();
      session.inputs.push_back(readTensor(channel, reason));
    }
    answer({reason.empty() ? Status::Done : Status::Failed, reason});
  }

  void run(Session &session) {
    taps.jitter = channel.readInteger();
    taps.channel = channel.readInteger() != 0 ? &channel : nullptr;
    std::vector<std::vector<Ort::Value>> outputs;
    poisonAllocations(true);
    const Outcome outcome = outcomeOf([&] {
      for (Ort::Value &output : session.run())
        appendTensors(std::move(output), outputs.emplace_back());
    });
    poisonAllocations(false);
    channel.writeInteger(protocol::endOfReports);
    if (!answer(outcome))
      return;
    channel.writeInteger(std::ssize(outputs));
    for (std::vector<Ort::Value> &tensors : outputs) {
      channel.writeInteger(std::ssize(tensors));
      for (const Ort::Value &tensor : tensors)
        writeTensor(tensor.GetConst(), channel);
      tensors.clear();
    }
  }

  void time(Session &session) {
    const auto start = std::chrono::steady_clock::now();
    if (answer(outcomeOf([&] { session.run(); })))
      channel.writeInteger(std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count());
  }

  void profile(Session &session) {
    constexpr int numRuns = 5;
    std::ostringstream trace;
    const Outcome outcome = outcomeOf([&] {
      for (int run = 0; run < numRuns; ++run)
        session.run();
      trace << std::ifstream(
                   toPath(session.runtime.EndProfilingAllocated(Ort::AllocatorWithDefaultOptions()).get()))
                   .rdbuf();
    });
    if (answer(outcome))
      channel.writeText(trace.str());
  }

  Channel &channel;
  std::string library;
  std::span<const std::string> customOpLibraries;
  TapSettings taps;
  Ort::Env environment{nullptr};
  std::map<int64_t, Session> sessions;
};

} // namespace
} // namespace onnxopt::worker

/// Windows removes no file that is open, and the other workers may take a moment to end.
static void removeFolder(const std::filesystem::path &folder) {
  for (int attempt = 0; attempt < 50; ++attempt) {
    std::error_code cause;
    std::filesystem::remove_all(folder, cause);
    if (!cause)
      return;
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }
}

int main(int argc, char **argv) {
  const std::vector<std::string> arguments = onnxopt::argumentsOf(argc, argv);
  if (arguments.empty())
    return 1;
  onnxopt::Channel channel(onnxopt::channelToParent());
  if (arguments.size() == 2 && arguments[0] == "--remove") {
    channel.waitUntilClosed();
    removeFolder(onnxopt::toPath(arguments[1]));
    return 0;
  }
  if (arguments.size() == 3 && arguments[0] == "--shell") {
    onnxopt::endWithParent(channel, /*isDetached=*/true);
    channel.writeInteger(onnxopt::runShell(arguments[1], arguments[2]));
    channel.flush();
    std::_Exit(0);
  }
  // Ctrl-C reaches the whole group of processes, and is for the parent to act on.
  std::signal(SIGINT, SIG_IGN);
  onnxopt::endWithParent(channel, /*isDetached=*/false);
  onnxopt::worker::Server server(channel, arguments);
  try {
    while (true)
      server.serve();
  } catch (const onnxopt::Channel::Closed &) {
    std::_Exit(0);
  }
}
