#include "Scheduling/Search.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

#include <random>

namespace onnxopt::scheduling {
namespace {

/// The whole search copies about so many entries of its states.
constexpr size_t allowedWork = 20'000'000, maxBeamWidth = 4096;
/// A state goes on only with so many of the earliest tasks that are ready.
constexpr size_t maxChoices = 32;
constexpr unsigned noStep = UINT_MAX;

/// A set of tasks that have run, and the best order of them that is known.
struct State {
  size_t size() const {
    return ready.size() + (numPredecessorsRun.getMemorySize() + numReadersRun.getMemorySize()) / 32;
  }

  uint64_t hash = 0; ///< Of the set.
  int64_t live = 0, peak = 0;
  unsigned lastStep = noStep;
  std::vector<unsigned> ready; ///< The earliest last.
  /// Only where some have run and others have not.
  llvm::DenseMap<unsigned, unsigned> numPredecessorsRun, numReadersRun;
};

/// A state and one more task.
struct Move {
  size_t state;
  unsigned task;
  uint64_t hash;
  int64_t live, peak;
};

class BeamSearch {
public:
  explicit BeamSearch(const Problem &problem)
      : tasks(problem.tasks), buffers(problem.buffers), numPredecessors(tasks.size()) {
    // The order must be the same in every run.
    std::mt19937_64 random(tasks.size());
    State start;
    start.live = start.peak = problem.bytesAtStart;
    for (const Task &task : tasks) {
      hashes.push_back(random());
      for (const unsigned successor : task.successors)
        ++numPredecessors[successor];
      // Every order reaches this, so states below it are alike in their peak.
      int64_t least = task.bytesNeeded;
      for (const unsigned buffer : task.buffersRead)
        least += buffers[buffer].bytes;
      start.peak = std::max(start.peak, least);
    }
    for (const unsigned task : llvm::reverse(llvm::seq<unsigned>(tasks.size())))
      if (numPredecessors[task] == 0)
        start.ready.push_back(task);
    beam.push_back(std::move(start));
  }

  std::vector<unsigned> run() {
    for (size_t left = tasks.size(); left != 0; --left)
      advance(workLeft / left);
    std::vector<unsigned> order;
    for (unsigned step = beam.front().lastStep; step != noStep; step = steps[step].before)
      order.push_back(steps[step].task);
    std::ranges::reverse(order);
    return order;
  }

private:
  Move moveOf(size_t index, unsigned task) const {
    const State &state = beam[index];
    int64_t live = state.live + tasks[task].bytesLeft;
    for (const unsigned buffer : tasks[task].buffersRead)
      if (state.numReadersRun.lookup(buffer) + 1 == buffers[buffer].numReaders)
        live -= buffers[buffer].bytes;
    return {index, task, state.hash ^ hashes[task], live,
            std::max(state.peak, state.live + tasks[task].bytesNeeded)};
  }

  void addMovesOf(size_t index, std::vector<Move> &moves) const {
    const State &state = beam[index];
    const size_t first = moves.size();
    for (const unsigned task : llvm::reverse(ArrayRef(state.ready).take_back(maxChoices))) {
      const Move move = moveOf(index, task);
      // A task that raises neither the peak nor the memory is never the worse for running now.
      const bool isFree = move.peak == state.peak && move.live <= state.live;
      if (isFree)
        moves.resize(first);
      moves.push_back(move);
      if (isFree)
        return;
    }
  }

  State after(State state, const Move &move) {
    state.hash = move.hash;
    state.live = move.live;
    state.peak = move.peak;
    steps.push_back({state.lastStep, move.task});
    state.lastStep = steps.size() - 1;
    auto placeOf = [&](unsigned task) { return std::ranges::lower_bound(state.ready, task, std::greater()); };
    state.ready.erase(placeOf(move.task));
    for (const unsigned buffer : tasks[move.task].buffersRead)
      if (++state.numReadersRun[buffer] >= buffers[buffer].numReaders)
        state.numReadersRun.erase(buffer);
    for (const unsigned successor : llvm::reverse(tasks[move.task].successors)) {
      if (++state.numPredecessorsRun[successor] != numPredecessors[successor])
        continue;
      state.numPredecessorsRun.erase(successor);
      state.ready.insert(placeOf(successor), successor);
    }
    return state;
  }

  void advance(size_t allowance) {
    std::vector<Move> moves;
    for (const size_t index : llvm::seq(beam.size()))
      addMovesOf(index, moves);
    std::ranges::stable_sort(moves, {}, [](const Move &move) { return std::pair(move.peak, move.live); });
    const size_t workOfState = beam.front().size() + maxChoices;
    const size_t width = std::clamp<size_t>(allowance / workOfState, 1, maxBeamWidth);
    llvm::SmallDenseSet<uint64_t> seen;
    std::erase_if(moves,
                  [&](const Move &move) { return seen.size() == width || !seen.insert(move.hash >> 1).second; });
    std::vector<State> next;
    if (moves.size() == 1) {
      next.push_back(after(std::move(beam[moves.front().state]), moves.front()));
    } else {
      for (const Move &move : moves)
        next.push_back(after(beam[move.state], move));
      workLeft -= std::min(workLeft, moves.size() * workOfState);
    }
    beam = std::move(next);
  }

  struct Step {
    unsigned before, task;
  };

  const std::vector<Task> &tasks;
  const std::vector<Buffer> &buffers;
  std::vector<unsigned> numPredecessors;
  std::vector<uint64_t> hashes;
  std::vector<Step> steps;
  std::vector<State> beam;
  size_t workLeft = allowedWork;
};

} // namespace

std::vector<unsigned> orderWithLeastPeak(const Problem &problem) { return BeamSearch(problem).run(); }

} // namespace onnxopt::scheduling
