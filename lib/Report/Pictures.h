// Draws what an output was and what it became.
#pragma once

#include "IO/Images.h"

namespace onnxopt {

struct Pictures {
  Image original, result, difference;
  std::string caption;
  double differenceScale; ///< The error that shows as brightest.
};

/// For the first sample of an image, with channels first or last, or the first channels of a feature map. Both
/// tensors are numeric and of one shape.
std::optional<Pictures> picturesOf(const Tensor &wanted, const Tensor &got);
/// The largest error in each of at most `count` equal stretches of the elements.
std::vector<double> errorProfile(const Tensor &wanted, const Tensor &got, size_t count);

} // namespace onnxopt
