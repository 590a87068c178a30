// A constant scale and shift for each channel, as BatchNormalization, Mul, Div, Add and Sub can apply.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt {

/// Where the channels of a tensor lie.
struct Channels {
  int64_t rank, axis, count;
};

/// y = x * scale + shift, with one scale and one shift for each channel.
struct Affine {
  /// The x of a node that may be affine; null for any other.
  static Value *variableOf(const Node &node);
  /// What such a node does, if that varies only from channel to channel.
  static std::optional<Affine> of(const Node &node, Channels channels);

  bool scales() const;
  bool shifts() const;

  std::vector<double> scale, shift;
};

/// The elements of a float constant that has `count` of them, or one that stands for all.
std::optional<std::vector<double>> valuesPerChannel(const Value *value, int64_t count);

} // namespace onnxopt
