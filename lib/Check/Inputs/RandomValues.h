// Seeded contents for made-up inputs.
#pragma once

#include "Check/Inputs/Conventions.h"
#include "Check/Inputs/Probes.h"

#include <random>

namespace onnxopt {

/// In this trial, integers of which nothing is known take more values than 0 and 1, unless the model refuses them.
constexpr unsigned boldTrial = 2;

/// Where an input stands among the others of its run.
struct Situation {
  bool isBold() const { return trial == boldTrial && guess == 0; }

  unsigned trial = 0;
  unsigned guess = 0;     ///< How often the trial has failed.
  int64_t pastLength = 0; ///< Of the caches.
  bool padsAtStart = false;
  int64_t length = 1; ///< What an input that holds lengths says.
  const Probe *probe = nullptr;
};

class RandomValues {
public:
  RandomValues(unsigned seed, const Situation &situation) : random(seed), situation(situation) {}

  /// Something else than the default of an input, but of the same kind.
  Tensor near(const Tensor &usual);
  Tensor draw(InputKind kind, ElementType type, ArrayRef<int64_t> shape, const Usage &usage);

private:
  double normal();
  double real();
  int64_t flag();
  int64_t integer(ElementType type, int64_t count, const Usage &usage);
  bool isPadding(int64_t index, ArrayRef<int64_t> shape, int64_t count) const;

  std::mt19937 random;
  unsigned numFlags = 0; ///< Drawn so far.
  Situation situation;
};

} // namespace onnxopt
