// The extremes of activations, channel by channel, on a few samples. They only have to show which channels are
// loud.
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
  /// Numbers below this are passed over, as are those that are not finite.
  double floor = -INFINITY;
  /// Empty if the value was never computed.
  std::vector<Range> channels = {};
  /// In one sample, on average.
  double numElements = 0;
  bool holdsOnly0And1 = true;
};

using Survey = llvm::MapVector<Value *, Extremes>;

/// Fills in each entry, whose axis is set. The number of channels along that must not vary.
Error takeSurvey(Survey &survey, samples::Source &source, PassContext &context);

} // namespace onnxopt::compression
