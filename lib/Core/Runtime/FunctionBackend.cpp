// Backends that are one call: a function of a plugin or of Python, and the command of --runner.
#include "IO/NumPy.h"
#include "Runtime/Answers.h"
#include "Support/Process.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include <chrono>

namespace onnxopt::runtime {
namespace {

using Cause = Refusal::Cause;
/// Gets the seconds that it may take, and fills in the outputs by name.
using Call = std::function<Refusal(const ModelFile &, const Feed &inputs, unsigned seconds, Feed &outputs)>;

class CallRunner final : public Runner {
public:
  CallRunner(Call call, std::shared_ptr<const ModelFile> file) : call(std::move(call)), file(std::move(file)) {}

  Refusal load() override {
    for (const auto &[name, type] : file->outputs)
      if (type.isKnown() && !type.isTensor())
        return {Cause::Transport, "a runner gives only tensors, and " + quote(name) + " is " + type.str()};
    return {};
  }

  RunOutcome run(const Feed &feed) override {
    Feed given;
    if (Refusal refusal = load())
      return {{}, std::move(refusal)};
    if (Refusal refusal = call(*file, feed, secondsOfPatience, given))
      return {{}, std::move(refusal)};
    RunOutcome outcome;
    for (const std::string &name : llvm::make_first_range(file->outputs)) {
      if (!given.contains(name))
        return {{}, Refusal("it gives no array named " + quote(name))};
      outcome.outputs.push_back({given.at(name)});
    }
    outcome.refusal = conformOutputs(*file, outcome.outputs);
    return outcome;
  }

  /// It is that of the whole call, which also loads the model.
  Expected<double> time(const Feed &feed) override {
    const auto start = std::chrono::steady_clock::now();
    if (const Refusal refusal = run(feed).refusal)
      return refusal.toError("the model does not run: ");
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

private:
  Call call;
  std::shared_ptr<const ModelFile> file;
};

class CallBackend final : public Backend {
public:
  CallBackend(std::string name, Call call) : name(std::move(name)), call(std::move(call)) {}
  Expected<Description> describe() override { return Description{name}; }
  std::unique_ptr<Runner> open(std::shared_ptr<const ModelFile> file, const LoadSettings &) override {
    return std::make_unique<CallRunner>(call, std::move(file));
  }
  std::shared_ptr<Backend> clone() const override { return std::make_shared<CallBackend>(name, call); }

private:
  std::string name;
  Call call;
};

Refusal runCommand(const std::string &command, const ModelFile &model, const Feed &inputs, unsigned seconds,
                   Feed &outputs) {
  auto folder = ScratchFolder::create();
  if (!folder)
    return {Cause::Transport, llvm::toString(folder.takeError())};
  const std::string in = (*folder)->file("inputs.npz"), out = (*folder)->file("outputs.npz"),
                    log = (*folder)->file("log");
  if (Error error = writeNpz(in, inputs))
    return {Cause::Transport, llvm::toString(std::move(error))};
  const std::string arguments = llvm::join(llvm::map_range(std::array{model.path, in, out}, shellWord), " ");
  if (const Refusal refusal = runInShell(StringRef(command).rtrim().str() + " " + arguments, seconds, log))
    return {refusal.cause, "it " + refusal.reason};
  auto isOutput = [&](StringRef name) { return llvm::is_contained(llvm::make_first_range(model.outputs), name); };
  if (Error error = readNpz(out, isOutput).moveInto(outputs))
    return Refusal("it exited with 0, but as for its OUTPUTS.npz, " + llvm::toString(std::move(error)));
  return {};
}

} // namespace

std::shared_ptr<Backend> ofFunction(std::string name, RunFunction run) {
  return std::make_shared<CallBackend>(
      std::move(name), [run = std::move(run)](const ModelFile &model, const Feed &inputs, unsigned, Feed &outputs) {
        Error error = run(model, inputs).moveInto(outputs);
        return error ? Refusal(llvm::toString(std::move(error))) : Refusal();
      });
}

std::shared_ptr<Backend> ofCommand(std::string command) {
  return std::make_shared<CallBackend>("the runner", std::bind_front(runCommand, std::move(command)));
}

} // namespace onnxopt::runtime
