// Finds the ranges of values by running a model on samples.
#pragma once

#include <onnxopt/Plugin.h>

#include <llvm/ADT/DenseMap.h>

#include <cmath>

namespace onnxopt {

struct Statistics {
  /// False if the value was always empty, or ever not finite.
  bool isUsable() const { return low <= high && isFinite; }

  double low = INFINITY, high = -INFINITY;
  bool isFinite = true;
  std::vector<double> channelMeans; ///< Along axis 1, if that always had one length.
};

/// Runs the samples in `folder`, one at a time. With a `percentile` below 100, the ranges leave out the rest
/// of the elements, half at each end.
Expected<llvm::DenseMap<const Value *, Statistics>> calibrate(const Model &model, ArrayRef<Value *> values,
                                                              const Path &folder, double percentile);

} // namespace onnxopt
