// Cuts the main graph into stages, and runs samples through one stage after the other.
#include "Analysis/ShapeAnalysis.h"
#include "IR/Copies.h"
#include "Runtime/Taps.h"
#include "Samples/FeedFile.h"
#include "onnxopt/Ops/Operators.h"
#include "onnxopt/Samples/Samples.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SetVector.h>

namespace onnxopt::samples {
namespace {

/// A stage ends once its weights and what the observer holds for it come to this.
constexpr uint64_t bytesPerStage = 96 << 20;

/// Where the values of the main graph are computed and read, by the positions of the nodes that depend on the
/// inputs.
class Timeline {
public:
  explicit Timeline(const Model &model) : graph(model.graph()) {
    for (Node &node : graph.nodes()) {
      const bool isFixed = node.bodies().empty() && ops::rowOf(node) && !ops::has(node, ops::Property::Random) &&
                           llvm::all_of(node.operands(), [&](Value *each) { return !each || !varies(*each); });
      if (isFixed)
        continue;
      const size_t position = positions[&node] = nodes.size();
      nodes.push_back(&node);
      node.forEachRead([&](Value &read) {
        firstReads.try_emplace(&read, position);
        lastReads[&read] = position;
      });
    }
  }

  /// What does not vary is computed anew in each stage that needs it.
  bool varies(const Value &value) const { return value.isInput() || positions.contains(value.producer()); }
  bool isReadFrom(const Value &value, size_t position) const {
    return lastReads.contains(&value) && lastReads.at(&value) >= position;
  }
  size_t positionOf(const Value &value) const {
    const Node *holder = value.graph().parentNode();
    if (!holder)
      return lookupOr(positions, value.producer(), firstReads.lookup(&value));
    while (!holder->graph().isMain())
      holder = holder->graph().parentNode();
    return positions.at(holder);
  }

  uint64_t weightBytesOf(const Node &node) const {
    uint64_t bytes = encodedSize(node);
    llvm::SmallSetVector<const Value *, 8> fixed;
    auto add = [&](const Value &value) {
      if (!varies(value) || value.isInitializer())
        fixed.insert(&value);
    };
    node.forEachRead(add);
    for (size_t index = 0; index < fixed.size(); ++index) {
      const Node *producer = fixed[index]->producer();
      bytes += producer ? encodedSize(*producer) : encodedSize(*fixed[index]);
      if (producer)
        producer->forEachRead(add);
    }
    return bytes;
  }

  const Graph &graph;
  std::vector<const Node *> nodes;

private:
  llvm::DenseMap<const Node *, size_t> positions;
  llvm::DenseMap<const Value *, size_t> firstReads, lastReads;
};

/// Some of the nodes, as a model of their own. Its outputs are the values that later nodes read.
class Stage {
public:
  Stage(const Timeline &timeline, Shapes &shapes, size_t begin, size_t end)
      : excerpt(timeline.graph.model()), timeline(timeline), shapes(shapes) {
    for (const Node *node : ArrayRef(timeline.nodes).slice(begin, end - begin)) {
      node->forEachRead([&](Value &read) { provide(read); });
      excerpt.addNode(*node);
      for (Value *result : node->results())
        if (result && timeline.isReadFrom(*result, end))
          addOutput(*result);
    }
  }

  /// The stage's copy of a value.
  Value &provide(Value &value) {
    // A chain of constants may be too long for recursion.
    for (SmallVector<Value *> pending = {&value}; !pending.empty();) {
      Value &next = *pending.back();
      const size_t depth = pending.size();
      if (!isCopied(next) && !timeline.varies(next) && next.producer())
        next.producer()->forEachRead([&](Value &read) {
          if (!isCopied(read))
            pending.push_back(&read);
        });
      if (pending.size() == depth && !isCopied(*pending.pop_back_val()))
        copy(next);
    }
    return *excerpt.copyOf(value);
  }

  /// A model needs one, even if only its taps matter.
  void ensureOutput() {
    const Graph &graph = excerpt.model().graph();
    for (const Node *node = graph.lastNode(); node && graph.outputs().empty(); node = node->previous())
      if (node->result())
        excerpt.addOutput(*node->result());
  }

  Excerpt excerpt;
  /// Of the first outputs.
  std::vector<std::string> outputNames;

private:
  bool isCopied(Value &value) const { return excerpt.copyOf(value) != nullptr; }

  void copy(Value &value) {
    if (!timeline.varies(value))
      return value.producer() ? excerpt.addNode(*value.producer()) : excerpt.addInitializer(value);
    const Type &type = shapes.typeOf(&value);
    excerpt.addInput(value, type.hasRank() ? type.withShape(Shape(type.rank())) : type);
  }

  void addOutput(Value &value) {
    excerpt.addOutput(*excerpt.copyOf(value));
    outputNames.emplace_back(value.name());
  }

  const Timeline &timeline;
  Shapes &shapes;
};

class StagedRun {
public:
  StagedRun(const Model &model, Source &source, ArrayRef<Watch> watches, Observer &observer)
      : source(source), watches(watches), observer(observer), timeline(model), shapes(model) {
    for (auto [index, watch] : llvm::enumerate(watches)) {
      const size_t position = timeline.positionOf(*watch.value);
      watchesAt.resize(std::max(watchesAt.size(), position + 1));
      watchesAt[position].push_back(index);
    }
    watchesAt.resize(std::min(watchesAt.size(), timeline.nodes.size()));
    for (const Value *input : model.graph().inputs())
      carried[input->name()] = input;
  }

  Error run() {
    if (Error error = ScratchFolder::create().moveInto(folder))
      return error;
    for (size_t begin = 0; begin < watchesAt.size();) {
      const size_t end = endOfStage(begin);
      if (Error error = runStage(begin, end))
        return error;
      begin = end;
    }
    return Error::success();
  }

private:
  /// Only tensors of a known element type can pass from one stage to the next.
  size_t endOfStage(size_t begin) {
    uint64_t bytes = 0;
    SmallVector<const Value *> unfit;
    for (size_t position = begin; position < watchesAt.size(); ++position) {
      const Node &node = *timeline.nodes[position];
      uint64_t own = timeline.weightBytesOf(node);
      for (const size_t index : watchesAt[position])
        own += watches[index].bytes;
      llvm::erase_if(unfit, [&](const Value *value) { return !timeline.isReadFrom(*value, position); });
      if (own != 0 && bytes != 0 && bytes + own > bytesPerStage && unfit.empty())
        return position;
      bytes += own;
      for (const Value *result : node.results())
        if (result && !runtime::canTap(shapes.typeOf(result)))
          unfit.push_back(result);
    }
    return watchesAt.size();
  }

  /// One node with many layers in its bodies is run several times, so that the observer need not hold all at once.
  std::vector<std::vector<size_t>> roundsOf(size_t begin, size_t end) const {
    std::vector<std::vector<size_t>> rounds(1);
    uint64_t bytes = 0;
    for (const std::vector<size_t> &indices : ArrayRef(watchesAt).slice(begin, end - begin))
      for (const size_t index : indices) {
        if (bytes > 2 * bytesPerStage) {
          rounds.emplace_back();
          bytes = 0;
        }
        rounds.back().push_back(index);
        bytes += watches[index].bytes;
      }
    return rounds;
  }

  Error runStage(size_t begin, size_t end) {
    Stage stage(timeline, shapes, begin, end);
    for (const Node *node : ArrayRef(timeline.nodes).slice(begin, end - begin))
      for (const Value *result : node->results())
        if (result)
          carried[result->name()] = result;
    const std::vector<std::vector<size_t>> rounds = roundsOf(begin, end);
    const double step =
        static_cast<double>(end - begin) / static_cast<double>(watchesAt.size() * rounds.size() * source.size());
    for (const std::vector<size_t> &round : rounds) {
      const bool handsOn = &round == &rounds.back() && end < watchesAt.size();
      if (Error error = runRound(stage, round, handsOn ? std::optional(end) : std::nullopt, step))
        return error;
      for (const size_t index : round)
        observer.finish(index);
    }
    return Error::success();
  }

  Expected<std::unique_ptr<runtime::Runner>> loadTapped(Stage &stage, ArrayRef<size_t> round) const {
    const auto values =
        llvm::map_to_vector(round, [&](size_t index) { return &stage.provide(*watches[index].value); });
    stage.ensureOutput();
    runtime::TappedCopy copy(stage.excerpt.model());
    for (const Value *value : values)
      copy.report(*value);
    return copy.loadInReference();
  }

  /// With `nextBegin`, it stores what the nodes from there on read.
  Error runRound(Stage &stage, ArrayRef<size_t> round, std::optional<size_t> nextBegin, double step) {
    auto runner = loadTapped(stage, round);
    if (!runner)
      return runner.takeError();
    auto nextFile = FeedFile::create(*folder);
    if (!nextFile)
      return nextFile.takeError();
    for (size_t sample = 0; sample < source.size(); ++sample) {
      Expected<Feed> values = handedOn ? handedOn->read(sample) : source.read(sample);
      if (Error error = values ? runSample(**runner, stage, round, *values) : values.takeError())
        return inContext(std::move(error), source.nameOf(sample));
      std::erase_if(*values, [&](const auto &entry) {
        return !nextBegin || !timeline.isReadFrom(*carried.at(entry.first), *nextBegin);
      });
      (*nextFile)->add(*values);
      observer.progress(done += step);
    }
    if (!nextBegin)
      return Error::success();
    handedOn = std::move(*nextFile);
    return handedOn->close();
  }

  /// Adds the stage's outputs to `values`.
  Error runSample(runtime::Runner &runner, const Stage &stage, ArrayRef<size_t> round, Feed &values) {
    Feed feed;
    for (const Value *input : stage.excerpt.model().graph().inputs())
      if (const auto found = values.find(input->name().str()); found != values.end())
        feed.insert(*found);
    runner.start(feed, {});
    while (const auto report = runner.next())
      observer.see(round[report->tap], report->tensor);
    const runtime::RunOutcome outcome = runner.finish();
    if (outcome.refusal)
      return outcome.refusal.toError("the model does not run: ");
    for (auto [name, tensors] : llvm::zip(stage.outputNames, outcome.outputs))
      if (tensors.size() == 1)
        values[name] = tensors.front();
    return Error::success();
  }

  Source &source;
  ArrayRef<Watch> watches;
  Observer &observer;
  const Timeline timeline;
  ShapeAnalysis shapes;
  /// For each node, up to the last that has any.
  std::vector<std::vector<size_t>> watchesAt;
  llvm::StringMap<const Value *> carried;
  std::unique_ptr<ScratchFolder> folder;
  std::unique_ptr<FeedFile> handedOn; ///< Null in the first stage, which reads the samples themselves.
  double done = 0;
};

} // namespace

Error watchInStages(const Model &model, Source &source, ArrayRef<Watch> watches, Observer &observer) {
  for (const Watch &watch : watches)
    if (&watch.value->graph().model() != &model || watch.value->graph().function())
      return fail(quote(watch.value->name()) + " is not in the main graph or in a body within it");
  model.settleNames();
  return StagedRun(model, source, watches, observer).run();
}

} // namespace onnxopt::samples
