// Chooses an encoding for each weight, so that the model keeps a budget and is as small or as fast as that allows.
#pragma once

#include "Compression/Choose/Judge.h"
#include "Compression/Emit/Plan.h"
#include "Compression/Round/Calibration.h"

namespace onnxopt::compression {

struct SearchRequest {
  /// Without encodings.
  const Plan &plan;
  const Calibration &calibration;
  /// Those that were calibrated on, and the others.
  samples::Source &seen, &unseen;
  const selectors::NodeSelection &excluded;
  metrics::Limits budget;
  bool wantsSpeed, mayLeaveFloat;
};

struct SearchResult {
  /// The best that keeps the budget, or else the closest to the original.
  std::vector<const Encoding *> encodings;
  Summary::Search report;
};

Expected<SearchResult> search(const SearchRequest &request, PassContext &context);

} // namespace onnxopt::compression
