#include "Check/Judging/OutputHistory.h"

#include "onnxopt/Metrics/Difference.h"

#include <llvm/ADT/Hashing.h>

#include <cmath>

namespace onnxopt {

void OutputHistory::add(ArrayRef<Tensor> tensors) {
  if (hasChanged && hasOtherNumber && !isAllNaN)
    return;
  uint64_t hash = 0;
  for (const Tensor &tensor : tensors) {
    hash = llvm::hash_combine(hash, tensor.hash(), tensor.dims());
    hasElements |= tensor.numElements() != 0;
    if (tensor.isNumeric())
      forEachPieceOfBoth(tensor, tensor, [&](int64_t, ArrayRef<double> numbers, ArrayRef<double>) {
        for (double number : numbers) {
          firstNumber = numNumbers++ == 0 ? number : firstNumber;
          hasOtherNumber |= number != firstNumber;
          isAllNaN &= std::isnan(number);
        }
      });
  }
  firstHash = numRuns++ == 0 ? hash : firstHash;
  hasChanged |= hash != firstHash;
}

StringRef OutputHistory::weakness(bool shouldChange) const {
  if (numRuns != 0 && !hasElements)
    return "empty";
  if (numNumbers == 0)
    return "";
  if (isAllNaN)
    return "all NaN";
  const bool isOneNumber = numNumbers > numRuns && !hasOtherNumber;
  return isOneNumber || (shouldChange && numRuns > 1 && !hasChanged) ? "constant" : "";
}

} // namespace onnxopt
