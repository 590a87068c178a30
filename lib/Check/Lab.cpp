#include "Check/Lab.h"

#include "onnxopt/Support/Parallel.h"

namespace onnxopt {

using runtime::Engine;

Lab::Lab(const CheckOptions &options, std::shared_ptr<Engine> ownEngine)
    : options(options), ownEngine(std::move(ownEngine)) {
  for (std::shared_ptr<Engine> &engine : engines)
    engine = std::make_shared<Engine>(options.runtimeLibrary);
  if (options.runtimeLibrary.empty())
    runOriginalInOwnRuntime();
}

void Lab::runOriginalInOwnRuntime() {
  engines[Original] = ownEngine;
  engines[SecondOriginal] = runtime::makeEngine();
}

std::unique_ptr<Runner> Lab::runnerFor(Seat seat, StagedModel::Ref file, Mode mode) const {
  // Each loaded model has threads of its own, and the inputs are too small to keep many busy.
  constexpr unsigned maxThreads = 8;
  const bool isLiteral = mode == Mode::Literal;
  const runtime::LoadSettings settings = {.customOpLibraries = options.customOpLibraries,
                                          .purpose =
                                              isLiteral ? runtime::Purpose::Literal : runtime::Purpose::Optimized,
                                          .threads = std::min(parallel::threadCount(), maxThreads),
                                          .leavesWeightsInFile = isLiteral};
  return std::make_unique<Runner>(engines.at(seat), std::move(file), settings);
}

Expected<std::string> Lab::describe(Seat seat) const {
  try {
    return engines.at(seat)->describe();
  } catch (const runtime::Failure &failure) {
    const std::string cause = failure.cause == runtime::Failure::Refused ? failure.what() : failure.sentence();
    if (options.runtimeLibrary.empty())
      return fail("ONNX Runtime does not start: " + cause);
    return failAt("--runtime-library", cause,
                  "it takes libonnxruntime.so; the Python package has one in onnxruntime/capi");
  }
}

void forEachTappable(const Model &model, Shapes &shapes, function_ref<void(const Value &)> visit) {
  model.graph().walk([&](Graph &graph) {
    for (const Node &node : graph.nodes())
      for (const Value *result : node.results())
        if (result && result->isUsed() && node.opType() != "Constant" && runtime::canTap(shapes.typeOf(result)))
          visit(*result);
  });
}

void roundHalves(const Model &model, Shapes &shapes, runtime::TappedCopy &copy) {
  forEachTappable(model, shapes, [&](const Value &value) {
    if (shapes.elementTypeOf(&value) == ElementType::Float16)
      copy.round(value);
  });
}

bool mayRound(const Node &node) {
  using enum ops::Kind;
  return !llvm::is_contained({Reshaping, Movement, Joining, Generator, Container, Ranking}, ops::kindOf(node));
}

} // namespace onnxopt
