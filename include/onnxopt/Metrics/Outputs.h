// What the outputs of a model hold, which decides how their loss is measured.
#pragma once

#include "onnxopt/IR/Model.h"

namespace onnxopt::metrics {

enum class OutputKind {
  /// Floats, or integers of up to 16 bits, such as the bytes of a picture. Wider integers and text are labels.
  Plain,
  /// What --max-kl and --min-cosine are meant for: logits by their name, or else the only output besides caches.
  Main,
  /// The keys or values that a decoder keeps. Their rows are neither classes nor features.
  Cache,
  /// The indices of a TopK, whose order within a row does not count.
  Ranking,
  /// Rows that the data picks, as NonMaxSuppression does. Neither their order nor their number is fixed.
  Detections,
};

/// One for each output of the main graph.
std::vector<OutputKind> kindsOfOutputs(const Model &model);
bool isCacheOutput(StringRef name);

/// What the original and the result have given at one output.
struct OutputPair {
  OutputKind kind;
  std::vector<Tensor> wanted, got;
  /// Of detections: those that both sides have, and those that are no longer among the tensors.
  int64_t numPaired = 0, numUnpaired = 0;
};

/// Finds the result's counterpart of each detection. All outputs of that kind then have only the rows that were
/// paired, in the same order on both sides.
void pairDetections(llvm::MutableArrayRef<OutputPair> outputs);

} // namespace onnxopt::metrics
