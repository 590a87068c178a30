// Notices outputs whose agreement shows little.
#pragma once

#include "onnxopt/IR/Tensor.h"

namespace onnxopt {

/// Follows what the original gives at one output, run by run.
class OutputHistory {
public:
  void add(ArrayRef<Tensor> tensors);
  /// "empty", "all NaN", "constant" or nothing. `shouldChange` says that the runs had different inputs.
  StringRef weakness(bool shouldChange) const;

private:
  int64_t numRuns = 0, numNumbers = 0;
  uint64_t firstHash = 0;
  double firstNumber = 0;
  bool hasChanged = false, hasOtherNumber = false, isAllNaN = true, hasElements = false;
};

} // namespace onnxopt
