// What a static format adds to the steps of a job: all that concerns the activations.
#pragma once

#include "Compression/Choose/Candidates.h"
#include "Compression/Round/Calibration.h"

namespace onnxopt::compression {

class StaticQuantization {
public:
  StaticQuantization(const Job &job, const Candidates &candidates, const selectors::NodeSelection &excluded,
                     PassContext &context)
      : job(job), candidates(candidates), excluded(excluded), context(context) {}

  /// Sets what the user has not to what the target takes, or else to what is fastest.
  Error settle();
  /// The oldest in which the quantizers can be written.
  int64_t opset() const;
  bool mayQuantize(Node &node) const { return settings.placement == Placement::EveryNode || mayJoinLayers(node); }
  /// For an NPU: leaves only nodes that it has, and that can be quantized.
  Error prepareNodes(samples::Source &samples);
  /// Evens out the channels, and finds the activations that need more than 8 bits. It changes the weights.
  Error prepareActivations(ArrayRef<Weight> weights, samples::Source &samples, Summary &summary);
  /// Adds the activations whose ranges are needed to a request that has its weights and formats.
  void requestRanges(CalibrationRequest &request);
  /// Once the quantizers are in the model.
  Error finish(samples::Source &samples, Summary &summary);

  StaticSettings settings;

private:
  Error settleCoding(const Forms &forms);
  Error narrowRest(samples::Source &samples);
  NodeSet layersOf(ArrayRef<Weight> weights, ArrayRef<std::vector<Format>> formats) const;

  const Job &job;
  const Candidates &candidates;
  const selectors::NodeSelection &excluded;
  PassContext &context;
  llvm::DenseMap<const Value *, Range> evenedBounds;
  /// On an NPU, a constant that is no layer's weight has the type of its node's activations. By the node's label.
  llvm::StringMap<ElementType> typesOfConstants;
};

} // namespace onnxopt::compression
