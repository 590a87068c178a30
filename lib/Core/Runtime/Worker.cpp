#include "Runtime/Worker.h"

#include "IR/Impl.h"
#include "IR/TensorData.h"
#include "Ops/Schema.h"

#include "Support/Interruption.h"
#include "Support/Libraries.h"
#include "Support/Platform.h"
#include "onnxopt/Support/Parallel.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/SaveAndRestore.h>

#include <deque>

namespace onnxopt::runtime {

using protocol::Command;

namespace {

void writeTensor(const Tensor &tensor, Channel &channel) {
  channel.writeInteger(static_cast<int64_t>(tensor.elementType()));
  channel.writeInteger(tensor.rank());
  for (int64_t dim : tensor.dims())
    channel.writeInteger(dim);
  for (const std::string &text : tensor.strings())
    channel.writeText(text);
  if (tensor.elementType() == ElementType::String)
    return;
  channel.writeInteger(static_cast<int64_t>(tensor.byteSize()));
  tensor.forEachChunk([&](StringRef bytes) { channel.writeBytes(bytes); });
}

/// A large tensor goes to a temporary file, unless it `isShortLived`.
Tensor readTensor(Channel &channel, bool isShortLived = false) {
  const auto type = static_cast<ElementType>(channel.readInteger());
  SmallVector<int64_t> dims(channel.readInteger());
  for (int64_t &dim : dims)
    dim = channel.readInteger();
  if (type == ElementType::String) {
    std::vector<std::string> strings(detail::elementCount(dims).value_or(0));
    for (std::string &text : strings)
      text = channel.readText();
    return Tensor::ofStrings(dims, std::move(strings));
  }
  const uint64_t size = channel.readInteger();
  auto read = [&](llvm::MutableArrayRef<char> bytes) {
    // The rest of the answer could not be understood.
    if (bytes.size() != size)
      throw Channel::Closed();
    channel.readBytes(bytes.data(), size);
  };
  if (!isShortLived)
    return Tensor::build(type, dims, read);
  auto data = detail::makeTensorData(type, dims);
  std::string bytes(data->size, '\0');
  read({bytes.data(), bytes.size()});
  const auto buffer = Buffer::own(std::move(bytes));
  data->storage = detail::storageIn(buffer, buffer->bytes());
  return Tensor(std::move(data));
}

void readComplaint(Channel &channel) {
  if (const std::string complaint = channel.readText(); !complaint.empty())
    throw Failure(Failure::Refused, StringRef(complaint).split('\n').first.str());
  channel.setDeadline(std::chrono::seconds(defaultSeconds));
}

} // namespace

/// One worker process, as long as it lives.
class Worker {
public:
  explicit Worker(const std::string &library) {
    if (Error error = ChildProcess::spawnWorker({library}).moveInto(process))
      throw Failure(Failure::Refused, llvm::toString(std::move(error)));
    process->channel.whileWaiting = allowInterruption;
  }

  bool isAlive() const { return process != nullptr; }

  void end() { process.reset(); }

  /// Any exchange, whose answers may take `seconds`.
  void talk(unsigned seconds, function_ref<void(Channel &)> exchange) {
    if (!process)
      throw Failure(Failure::Died, "has ended");
    try {
      process->channel.setDeadline(std::chrono::seconds(seconds));
      exchange(process->channel);
    } catch (const Channel::Closed &) {
      throw Failure(Failure::Died, std::exchange(process, nullptr)->end());
    } catch (const Interrupted &) {
      process.reset();
      throw;
    } catch (const Channel::TimedOut &) {
      process.reset();
      throw Failure(Failure::OutOfTime, "ran out of time after " + std::to_string(seconds) + " seconds");
    }
  }

  /// `write` adds to the request, and `read` takes what follows the complaint in the answer.
  void ask(Command command, int64_t session, unsigned seconds, function_ref<void(Channel &)> write,
           function_ref<void(Channel &)> read) {
    talk(seconds, [&](Channel &channel) {
      startRequest(command, session);
      if (write)
        write(channel);
      readComplaint(channel);
      if (read)
        read(channel);
    });
  }

  void unload(int64_t session) {
    if (!process)
      return;
    try {
      startRequest(Command::Unload, session);
      process->channel.flush();
    } catch (const Channel::Closed &) {
      process.reset();
    }
  }

  void startRequest(Command command, int64_t session) {
    process->channel.writeInteger(static_cast<int64_t>(command));
    process->channel.writeInteger(session);
  }

private:
  std::unique_ptr<ChildProcess> process;
};

LoadedModel::~LoadedModel() {
  if (isRunning)
    worker->end();
  worker->unload(number);
}

bool LoadedModel::isAlive() const { return worker->isAlive(); }

void LoadedModel::setInputs(const Feed &feed) {
  auto writeFeed = [&](Channel &channel) {
    channel.writeInteger(std::ssize(feed));
    for (const auto &[name, tensor] : feed) {
      channel.writeText(name);
      writeTensor(tensor, channel);
    }
  };
  worker->ask(Command::Feed, number, defaultSeconds, writeFeed, nullptr);
}

Outputs LoadedModel::run(unsigned seconds) {
  start({});
  next({}, seconds);
  return finish();
}

void LoadedModel::start(const RunMode &mode) {
  worker->talk(defaultSeconds, [&](Channel &channel) {
    worker->startRequest(Command::Run, number);
    channel.writeInteger(mode.jitter);
    channel.writeInteger(mode.reportsTaps);
    channel.flush();
  });
  isRunning = true;
}

std::optional<TapReport> LoadedModel::next(const Tensor &replacement, unsigned seconds) {
  std::optional<TapReport> report;
  worker->talk(seconds, [&](Channel &channel) {
    if (std::exchange(isAtTap, false)) {
      channel.writeInteger(static_cast<bool>(replacement));
      if (replacement)
        writeTensor(replacement, channel);
    }
    if (const int64_t tap = channel.readInteger(); tap != protocol::endOfReports)
      report = {static_cast<size_t>(tap), readTensor(channel, true)};
  });
  isAtTap = report.has_value();
  return report;
}

Outputs LoadedModel::finish() {
  ONNXOPT_ASSERT(isRunning && !isAtTap);
  isRunning = false;
  Outputs outputs;
  worker->talk(defaultSeconds, [&](Channel &channel) {
    readComplaint(channel);
    outputs.resize(channel.readInteger());
    for (std::vector<Tensor> &tensors : outputs) {
      tensors.resize(channel.readInteger());
      for (Tensor &tensor : tensors)
        tensor = readTensor(channel);
    }
  });
  return outputs;
}

double LoadedModel::time(unsigned seconds) {
  std::chrono::nanoseconds taken = {};
  worker->ask(Command::Time, number, seconds, nullptr,
              [&](Channel &channel) { taken = std::chrono::nanoseconds(channel.readInteger()); });
  return std::chrono::duration<double>(taken).count();
}

std::unique_ptr<LoadedModel> Engine::loadFile(StringRef path, const LoadSettings &settings) {
  return load(true, path, settings);
}

std::unique_ptr<LoadedModel> Engine::loadBytes(StringRef bytes) { return load(false, bytes, {}); }

void Engine::ensureWorker() {
  if (!worker || !worker->isAlive())
    worker = std::make_shared<Worker>(library.empty() ? folderOfThisCode() + "/" + runtimeFileName : library);
}

std::string Engine::describe() {
  ensureWorker();
  std::string version;
  worker->ask(Command::Version, 0, defaultSeconds, nullptr,
              [&](Channel &channel) { version = channel.readText(); });
  return "ONNX Runtime " + version;
}

std::unique_ptr<LoadedModel> Engine::load(bool isFile, StringRef model, const LoadSettings &settings) {
  ensureWorker();
  auto loaded = std::make_unique<LoadedModel>(worker, ++numLoaded);
  auto writeRequest = [&](Channel &channel) {
    channel.writeInteger(isFile);
    channel.writeText(model);
    channel.writeInteger(static_cast<int64_t>(settings.purpose));
    channel.writeInteger(settings.threads);
    channel.writeInteger(settings.leavesWeightsInFile);
    channel.writeInteger(std::ssize(settings.customOpLibraries));
    for (const std::string &library : settings.customOpLibraries)
      channel.writeText(library);
  };
  worker->ask(Command::Load, numLoaded, defaultSeconds, writeRequest, nullptr);
  return loaded;
}

std::shared_ptr<Engine> makeEngine() { return std::make_shared<Engine>(); }

const std::shared_ptr<Engine> &sharedEngineOf(const Model &model) {
  std::shared_ptr<Engine> &engine = impl(model).engine;
  if (!engine)
    engine = makeEngine();
  return engine;
}

LoadSettings settingsForPasses(const Model &model) {
  return {.customOpLibraries = impl(model).customOpLibraries, .threads = parallel::threadCount()};
}

bool keepsMeaningInMaxOpset(const Node &node) {
  // The runtime does not refuse this newer reduction, but takes it for "none".
  if (node.opType().starts_with("Scatter") && node.stringAttribute("reduction") == "mean")
    return false;
  const ops::Row *row = node.domain().empty() ? ops::findStandardRow("", node.opType()) : nullptr;
  return !row || llvm::none_of(row->versions, [&](const ops::Version &version) {
    return version.opset > maxOpset && version.opset <= node.graph().opset() &&
           version.change == ops::Change::Meaning;
  });
}

Error withKnownVersions(const Model &model, function_ref<Error()> save) {
  // If the model uses what newer versions add, the runtime refuses that.
  bool isSameInMaxOpset = !isNewerThanKnown({"", model.graph().opset()});
  if (model.graph().opset() > maxOpset)
    model.walk([&](Graph &graph) { isSameInMaxOpset &= llvm::all_of(graph.nodes(), keepsMeaningInMaxOpset); });
  std::deque<llvm::SaveAndRestore<OpsetImports>> lowered;
  auto lower = [&](OpsetImports &opsets) {
    if (isSameInMaxOpset && opsets.versionOf("") > maxOpset)
      lowered.emplace_back(opsets, opsets.withVersion("", maxOpset));
  };
  lower(impl(model).opsets);
  for (const Function *function : model.functions())
    lower(impl(*function).opsets);
  const llvm::SaveAndRestore irVersion(impl(model).irVersion, std::min(model.irVersion(), maxIrVersion));
  return save();
}

} // namespace onnxopt::runtime
