// Finds an order of tasks in which the buffers that are live at once take the least memory.
#pragma once

#include "onnxopt/Support/Diagnostic.h"

namespace onnxopt::scheduling {

struct Buffer {
  int64_t bytes = 0;
  /// It is freed after the last of so many tasks. 0 for one that is never freed.
  unsigned numReaders = 0;
};

struct Task {
  /// By how much the memory grows at most while it runs, and by how much it has grown at its end, before it frees
  /// what it has read.
  int64_t bytesNeeded = 0, bytesLeft = 0;
  /// Each is listed once.
  SmallVector<unsigned, 2> buffersRead = {}, successors = {};
};

struct Problem {
  /// In an order that is valid. Where orders tie, earlier tasks go first.
  std::vector<Task> tasks;
  std::vector<Buffer> buffers;
  int64_t bytesAtStart = 0;
};

/// A beam search over the sets of tasks that may have run. It is exact as long as few enough such sets have one
/// size, and else keeps the most promising. Its time is about linear in the number of tasks.
std::vector<unsigned> orderWithLeastPeak(const Problem &problem);

} // namespace onnxopt::scheduling
