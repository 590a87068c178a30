// The extremes of activations, channel by channel, on a few samples. They only have to show which channels are loud.
#pragma once

#include "Compression/Formats/Coding.h"

#include <llvm/ADT/MapVector.h>

namespace onnxopt::compression {

struct Extremes {
  /// Of all channels, once each has been cut to `bounds` and divided by its factor. `factors` may be empty.
  Range rangeAfter(ArrayRef<double> factors, Range bounds) const;

  /// Where the channels lie: 1 for those of a convolution, -1 for those of a matrix product. Without it, all
  /// elements are one channel.
  std::optional<int64_t> axis = {};
  /// Empty if the value was never computed. Numbers that are not finite are passed over.
  std::vector<Range> channels = {};
  /// In one sample, on average.
  double numElements = 0;
};

using Survey = llvm::MapVector<Value *, Extremes>;

/// Fills in each entry, whose axis is set. The number of channels along that must not vary.
Error takeSurvey(Survey &survey, samples::Source &source, PassContext &context);

} // namespace onnxopt::compression
