// Tells what floating point explains from what it does not. A rewrite may round otherwise, and may be right where
// the original overflows. It may not give a number where the original divides by zero, nor overflow by itself.
#pragma once

#include "Verify/Instance.h"
#include "onnxopt/Metrics/Difference.h"
#include "onnxopt/Runtime/Backend.h"

namespace onnxopt::verify {

/// Saves the time that a file would take. A Cast to float16 truly rounds there.
std::unique_ptr<runtime::Runner> openInMemory(const Model &model, runtime::Backend &backend);

/// The largest finite magnitude.
double largestOf(ArrayRef<Tensor> tensors);

/// Like `differenceOf`, with a tolerance of 1e-4. Where the original has a NaN any infinity will do, and where it
/// has an infinity so will the other one, since that may follow from the sign of a zero.
Difference compare(ArrayRef<Tensor> wanted, ArrayRef<Tensor> got);

/// One run of an instance, with all its inner values.
class RecordedRun {
public:
  RecordedRun(const Instance &instance, runtime::Backend &backend);

  /// Null if it is no tensor, or the run has failed.
  Tensor valueOf(const std::string &name) const;
  /// Whether some number is so large or so small that a product of two such would leave its type.
  bool isExtreme() const;
  /// Whether a node has left the range in which its type can follow it.
  bool overflows() const;
  /// Whether a reduction or a power has had integers so large that it may overflow. Add and Mul then wrap around,
  /// but these may saturate, or compute in doubles.
  bool hasUnspecifiedIntegers() const;
  /// Whether an error of that size is lost beside the numbers that some node combines: the terms of a sum, or
  /// scores on their way to a Softmax, next to which even a mask is small.
  bool drowns(double error) const;
  /// How far an output moves, as a multiple of the tolerance, if each node that rounds does so in another way.
  double noiseIn(const std::string &output) const;

private:
  bool overflowsAt(const Operation &operation) const;

  const Instance &instance;
  runtime::Backend &backend;
  Feed values;
};

} // namespace onnxopt::verify
