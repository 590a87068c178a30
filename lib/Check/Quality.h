// Measures a lossy result, and holds it to the user's limits.
#pragma once

#include "Check/Options.h"
#include "Check/Verdict.h"

namespace onnxopt {

/// Gathers the scores of one output, sample by sample.
class Scorer {
public:
  /// `difference` is that of the same tensors.
  void add(ArrayRef<Tensor> wanted, ArrayRef<Tensor> got, const Difference &difference, const std::string &sample);
  Scores scores() const;

  /// Whether the last axis holds classes or features, so that KL divergence and cosine mean something.
  bool measuresRows = false;

private:
  Difference total;
  /// While samples are added, the means hold sums.
  Spread kl, cosine;
  int64_t numMeasured = 0;
};

/// Makes the verdict Different if an output falls short in either mode, or Undecided if a limit applies to none.
void judgeQuality(const Quality &quality, Verdict &verdict);

} // namespace onnxopt
