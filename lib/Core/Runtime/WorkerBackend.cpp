// A backend in a process of its own, so that a kernel that crashes or hangs ends only that. Protocol.h says what
// the two processes say to each other.
#include "IR/TensorData.h"
#include "Runtime/Answers.h"
#include "Runtime/Protocol.h"
#include "Runtime/SpareWorker.h"
#include "Support/Interruption.h"
#include "Support/Process.h"
#include "Support/ThisProcess.h"
#include "onnxopt/Runtime/Backend.h"

namespace onnxopt::runtime {
namespace {

using Cause = Refusal::Cause;
using protocol::Command;
using protocol::Status;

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

Refusal readStatus(Channel &channel) {
  // clang-format off
  switch (static_cast<Status>(channel.readInteger())) {
  case Status::Done: return {};
  case Status::NoKernel: return {Cause::Operator, channel.readText()};
  case Status::NoTransport: return {Cause::Transport, channel.readText()};
  default: return Refusal(channel.readText());
  }
  // clang-format on
}

std::optional<std::vector<Layer>> readLayersOnCpu(Channel &channel) {
  const int64_t count = channel.readInteger();
  if (count == protocol::noAccelerator)
    return std::nullopt;
  std::vector<Layer> layers(count);
  for (Layer &layer : layers)
    layer = {channel.readText(), channel.readText()};
  return layers;
}

/// Starts its process when it is first asked, and again after that has ended.
class Worker {
public:
  using Exchange = function_ref<Refusal(Channel &)>;

  explicit Worker(std::vector<std::string> commandLine) : commandLine(std::move(commandLine)) {}
  Worker(const Worker &) = delete;
  Worker &operator=(const Worker &) = delete;
  ~Worker() {
    if (process && description.hasTaps && !hasRunFiles)
      offerSpareWorker(commandLine, std::move(process));
  }

  Refusal start() {
    if (process)
      return {};
    // Something may have killed it meanwhile.
    process = takeSpareWorker(commandLine);
    if (process && !greet())
      return {};
    if (Error error = ChildProcess::spawn(commandLine).moveInto(process))
      return Refusal(llvm::toString(std::move(error)));
    return greet();
  }

  /// Any exchange, whose answers may take `seconds`.
  Refusal talk(unsigned seconds, Exchange exchange) {
    if (!process)
      return {Cause::Crash, "the runtime has ended"};
    try {
      process->channel.setDeadline(std::chrono::seconds(seconds));
      return exchange(process->channel);
    } catch (const Channel::Closed &) {
      return {Cause::Crash, "the runtime " + std::exchange(process, nullptr)->end()};
    } catch (const Interrupted &) {
      process.reset();
      throw;
    } catch (const Channel::TimedOut &) {
      process.reset();
      return {Cause::Timeout, "the runtime ran out of time after " + Twine(seconds) + " seconds"};
    }
  }

  /// `exchange` writes the rest of the request, and reads the answer.
  Refusal ask(Command command, int64_t number, unsigned seconds, Exchange exchange) {
    return talk(seconds, [&](Channel &channel) {
      channel.writeInteger(static_cast<int64_t>(command));
      channel.writeInteger(number);
      return exchange(channel);
    });
  }

  /// Tells one process from the next; 0 while there is none.
  int64_t life() const { return process ? numStarts : 0; }
  void end() { process.reset(); }

  const std::vector<std::string> commandLine;
  Backend::Description description;
  int64_t numModels = 0;
  /// Only one that has folded single nodes is worth keeping. After a whole model, it holds on to much memory.
  bool hasRunFiles = false;

private:
  Refusal greet() {
    process->channel.whileWaiting = allowInterruption;
    ++numStarts;
    Refusal refusal = ask(Command::Hello, protocol::version, Runner::usualPatience,
                          [&](Channel &channel) { return readHello(channel); });
    if (refusal)
      process.reset();
    return refusal;
  }

  Refusal readHello(Channel &channel) {
    if (const int64_t version = channel.readInteger(); version != protocol::version)
      return Refusal("the worker speaks version " + Twine(version) + " of the protocol, not " +
                     Twine(protocol::version));
    if (Refusal refusal = readStatus(channel))
      return refusal;
    description.name = channel.readText();
    description.version = channel.readText();
    const int64_t abilities = channel.readInteger();
    description.runsLiterally = (abilities & protocol::runsLiterally) != 0;
    description.hasTaps = (abilities & protocol::hasTaps) != 0;
    return {};
  }

  std::unique_ptr<ChildProcess> process;
  int64_t numStarts = 0;
};

class WorkerRunner final : public Runner {
public:
  WorkerRunner(std::shared_ptr<Worker> worker, std::shared_ptr<const ModelFile> file, LoadSettings settings)
      : worker(std::move(worker)), file(std::move(file)), settings(settings), number(++this->worker->numModels) {}

  ~WorkerRunner() override {
    if (state != Idle)
      worker->end();
    if (isLoaded())
      worker->ask(Command::Unload, number, usualPatience, [](Channel &channel) {
        channel.flush();
        return Refusal();
      });
  }

  Refusal load() override {
    if (isLoaded())
      return {};
    if (Refusal refusal = worker->start())
      return refusal;
    worker->hasRunFiles |= !file->path.empty();
    Refusal refusal = worker->ask(Command::Load, number, secondsToLoad, [&](Channel &channel) {
      channel.writeText(file->path);
      channel.writeText(file->bytes);
      for (const auto *ports : {&file->inputs, &file->outputs}) {
        channel.writeInteger(std::ssize(*ports));
        for (const std::string &name : llvm::make_first_range(*ports))
          channel.writeText(name);
      }
      channel.writeInteger(static_cast<int64_t>(settings.mode));
      channel.writeInteger(settings.threads);
      channel.writeInteger(settings.leavesWeightsInFile);
      Refusal status = readStatus(channel);
      if (!status)
        onCpu = readLayersOnCpu(channel);
      return status;
    });
    lifeOfLoad = refusal ? 0 : worker->life();
    return refusal;
  }

  RunOutcome run(const Feed &feed) override {
    start(feed, {.reports = false});
    return finish();
  }

  Expected<double> time(const Feed &feed) override {
    Refusal failed = setInputs(feed);
    std::chrono::nanoseconds taken = {};
    if (!failed)
      failed = worker->ask(Command::Time, number, secondsOfPatience, [&](Channel &channel) {
        Refusal status = readStatus(channel);
        taken = std::chrono::nanoseconds(status ? 0 : channel.readInteger());
        return status;
      });
    if (failed)
      return failed.toError("the model does not run: ");
    return std::chrono::duration<double>(taken).count();
  }

  std::vector<Layer> profile(const Feed &feed) override {
    std::string trace;
    if (!setInputs(feed))
      worker->ask(Command::Profile, number, secondsOfPatience, [&](Channel &channel) {
        Refusal status = readStatus(channel);
        trace = status ? "" : channel.readText();
        return status;
      });
    return layersInTrace(trace);
  }

  std::optional<std::vector<Layer>> layersOnCpu() override { return onCpu; }

  void start(const Feed &feed, TapSettings taps) override {
    refusal = setInputs(feed);
    if (!refusal)
      refusal = worker->ask(Command::Run, number, usualPatience, [&](Channel &channel) {
        channel.writeInteger(taps.jitter);
        channel.writeInteger(taps.reports);
        channel.flush();
        return Refusal();
      });
    state = refusal ? Idle : Running;
  }

  std::optional<TapReport> next(const Tensor &replacement) override {
    std::optional<TapReport> report;
    if (state != Running && state != AtTap)
      return report;
    refusal = worker->talk(secondsOfPatience, [&](Channel &channel) {
      if (state == AtTap)
        channel.writeInteger(static_cast<bool>(replacement));
      if (state == AtTap && replacement)
        writeTensor(replacement, channel);
      if (const int64_t tap = channel.readInteger(); tap != protocol::endOfReports)
        report = {static_cast<size_t>(tap), readTensor(channel, /*isShortLived=*/true)};
      return Refusal();
    });
    state = report ? AtTap : Ending;
    return report;
  }

  RunOutcome finish() override {
    while (next({})) {
    }
    Outputs outputs;
    if (!refusal)
      refusal = worker->talk(usualPatience, [&](Channel &channel) { return readOutputs(channel, outputs); });
    state = Idle;
    // ONNX Runtime, which has taps, needs no such help.
    if (!refusal && !worker->description.hasTaps)
      refusal = conformOutputs(*file, outputs);
    return {refusal ? Outputs() : std::move(outputs), refusal};
  }

private:
  bool isLoaded() const { return lifeOfLoad != 0 && lifeOfLoad == worker->life(); }

  Refusal setInputs(const Feed &feed) {
    if (Refusal failed = load())
      return failed;
    return worker->ask(Command::Feed, number, usualPatience, [&](Channel &channel) {
      channel.writeInteger(std::ssize(feed));
      for (const auto &[name, tensor] : feed) {
        channel.writeText(name);
        writeTensor(tensor, channel);
      }
      return readStatus(channel);
    });
  }

  static Refusal readOutputs(Channel &channel, Outputs &outputs) {
    if (Refusal status = readStatus(channel))
      return status;
    outputs.resize(channel.readInteger());
    for (std::vector<Tensor> &tensors : outputs) {
      tensors.resize(channel.readInteger());
      for (Tensor &tensor : tensors)
        tensor = readTensor(channel);
    }
    return {};
  }

  std::shared_ptr<Worker> worker;
  std::shared_ptr<const ModelFile> file;
  LoadSettings settings;
  std::optional<std::vector<Layer>> onCpu;
  int64_t number, lifeOfLoad = 0;
  enum { Idle, Running, AtTap, Ending } state = Idle;
  Refusal refusal; ///< Of the run that is going on.
};

class WorkerBackend final : public Backend {
public:
  explicit WorkerBackend(std::vector<std::string> commandLine)
      : worker(std::make_shared<Worker>(std::move(commandLine))) {}

  Expected<Description> describe() override {
    if (const Refusal refusal = worker->start())
      return refusal.toError();
    return worker->description;
  }

  std::unique_ptr<Runner> open(std::shared_ptr<const ModelFile> file, const LoadSettings &settings) override {
    return std::make_unique<WorkerRunner>(worker, std::move(file), settings);
  }

  std::shared_ptr<Backend> clone() const override { return std::make_shared<WorkerBackend>(worker->commandLine); }

private:
  std::shared_ptr<Worker> worker;
};

} // namespace

std::shared_ptr<Backend> onnxRuntime(std::string library, std::vector<std::string> customOpLibraries) {
  std::vector<std::string> words = {workerProgram(), library.empty() ? folderOfThisCode() + "/" ONNXOPT_RUNTIME_NAME
                                                                     : std::move(library)};
  llvm::move(customOpLibraries, std::back_inserter(words));
  return std::make_shared<WorkerBackend>(std::move(words));
}

std::shared_ptr<Backend> inPython(std::string python, std::string runtime, std::string provider,
                                  std::vector<std::string> customOpLibraries) {
  std::vector<std::string> words = {std::move(python), "-B", folderOfThisCode() + "/python/worker.py",
                                    std::move(runtime), std::move(provider)};
  llvm::move(customOpLibraries, std::back_inserter(words));
  return std::make_shared<WorkerBackend>(std::move(words));
}

} // namespace onnxopt::runtime
