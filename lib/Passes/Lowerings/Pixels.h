// Channels last, an image is a matrix with a row for each pixel. One Gather of rows then makes any windows or
// tiles, by whole runs of memory. Its indices are computed in the graph: that keeps the file small and the lengths
// dynamic, and a runtime does it as it loads the model if they are static.
#pragma once

#include "Lowerings/Families.h"

namespace onnxopt::lowerings {

/// From then on, Min and Max take integers.
constexpr int64_t opsetOfIntegerBounds = 12;

/// A convolution or a pool along one or two axes, with explicit pads.
struct Sliding {
  /// Declines for any other.
  Sliding(const Site &site, ArrayRef<int64_t> kernel);

  int64_t numAxes() const { return std::ssize(kernel); }
  Length outputLength(int64_t axis) const;

  /// Channels last. Its lengths are read from this too, so that nothing needs the other layout.
  Term image;
  Integers kernel;
  ops::Window window;
};

/// The filters of a convolution of one group. They may be computed, as by an earlier rewrite.
struct Filters {
  explicit Filters(const Site &site);

  int64_t inputs, outputs;
  Integers kernel;
};

/// Rounded down.
Length operator/(const Length &length, int64_t divisor);
Term channelsLast(const Term &image);
Term channelsFirst(const Term &image);
/// The filters of a Conv as [taps..., inputs, outputs].
Term tapsFirst(const Term &filters);
/// With at most one -1.
Term reshaped(const Term &x, ArrayRef<int64_t> target);

enum class Outside { Zeros, Nearest };

/// `image` has its channels last, and `places` has [taps, windows] for each axis. The result is [taps..., batch,
/// windows..., channels], or with `tapsLast` [batch, windows..., taps..., channels].
Term pixelsAt(const Term &image, ArrayRef<Term> places, Outside outside, bool tapsLast = false);

/// Makes the axes of `x` those `axes` of `rank`.
Term spreadOver(const Term &x, ArrayRef<int64_t> axes, int64_t rank);

} // namespace onnxopt::lowerings
