// Inputs that go where ordinary ones do not: to the bounds, lengths, signs and branches that a model names.
#pragma once

#include "onnxopt/IR/Model.h"
#include "onnxopt/Ops/Views.h"

namespace onnxopt {

/// How one run differs from an ordinary one.
struct Probe {
  /// So many flags are tried in all their combinations.
  static constexpr unsigned maxCountedFlags = 3;

  /// Of the reals. With a sign, they are all on that side of 0, and at least so large.
  double scale = 1, sign = 0;
  /// Some reals are exactly these.
  std::vector<double> bounds = {};
  /// Integers that index no table lie around these.
  Integers integers = {};
  bool hasNegativeIntegers = false;
  /// Of the dynamic axes other than the batch; 0 for the ordinary ones.
  int64_t length = 0;
  /// Whether the axes that different inputs give one name get different lengths.
  bool untiesLengths = false;
  /// Which of the inputs that have defaults are given other values.
  enum { NoDefaults, RealDefaults, OtherDefaults } overrides = NoDefaults;
};

/// Those that are worth running to tell two versions of a model apart.
std::vector<Probe> probesFor(const Model &original, const Model &result);

} // namespace onnxopt
