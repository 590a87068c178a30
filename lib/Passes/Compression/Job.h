// Compression, in five steps. Each has a folder:
//
//   1. find the weights, and the layers that read them;
//   2. transform the model so that they round better, with no change to what it computes;
//   3. round each weight to each of its candidate formats;
//   4. choose one of those for each weight;
//   5. emit the nodes of the chosen formats.
//
// Smoothing is a transform that depends on the format, so it is worked out with the rounding, and applied when
// emitting.
#pragma once

#include "Compression/Round/Ranges.h"

namespace onnxopt::compression {

/// What the options of `compress` or `quantize` ask for.
struct Job {
  bool searches() const { return !format && !choices; }
  /// All that are named.
  std::vector<Name> formatNames() const;

  StringRef name; ///< Of the pass, and of its rewrite.
  /// For all weights, and for single layers. Without either, there is a search.
  std::optional<Name> format = {};
  std::optional<NameMap<Name>> choices = {};
  FormatOptions formatOptions = {};
  int64_t commonTokens = 0;
  bool hasWideValues = false, hasOneScale = false, sparesSmallWeights = true;
  /// Takes the weights of Conv, Gemm and MatMul even if they are small. A static format for all weights does
  /// anyway.
  bool takesAllLayers = false;

  std::vector<Name> searched = {};
  /// Whether those among them that the target lacks are left out, as the user has not named them.
  bool mayDropSearched = false;
  metrics::Limits budget = {};
  bool wantsSpeed = false;

  /// For static formats. What is not set follows the target.
  struct Flag {
    bool value;
    std::string location;
  };
  std::optional<Flag> symmetricActivations = {};
  /// With the name of their type.
  std::optional<Name> activations = {};
  RangeRule rangeRule = {};
  bool usesOperators = false, mixesPrecisions = true, needsAllNodes = false;

  /// Where the samples come from, and the share of them that a single format is not calibrated on.
  Summary::Samples samples = {};
  double heldOutShare = 0;
};

/// `samples` may be null if there is neither a search nor a static format.
Error run(const Job &job, samples::Source *samples, const selectors::NodeSelection &excluded, PassContext &context);

} // namespace onnxopt::compression
