// Follows lengths through reshapes. An axis of 196 tokens has the factors 14 and 14, of a height and a width, and
// so a later Reshape to [..., 14, 14] is known to give those back.
#pragma once

#include "Shapes/Probes.h"

namespace onnxopt {

/// A length that can be read off an axis of a value at run time.
struct Factor {
  ProbedLength length;
  Value *value;
  int64_t axis;
};

using Factors = std::vector<Factor>;

class FactorTracker {
public:
  FactorTracker(const Probes &probes, Shapes &shapes) : probes(probes), shapes(shapes) {}

  /// For each axis of a reshape's result, the factors of its operand that the length grows with. Nothing if that
  /// cannot be told. `isOpen` says whether the target leaves a length to the runtime or computes it. Where a length
  /// is split into fixed pieces, `growsOutside` says whether the outermost grows or the innermost.
  std::optional<std::vector<Factors>> throughReshape(const Node &reshape, function_ref<bool(int64_t axis)> isOpen,
                                                     function_ref<bool()> growsOutside);
  /// Hands the factors of the operands' axes on to those axes of the results that have the same lengths.
  void handOn(const Node &node);

private:
  using Place = std::pair<const Value *, int64_t>;

  const Probes &probes;
  Shapes &shapes;
  /// Of the axes that have more than one, outermost first.
  llvm::DenseMap<Place, Factors> compounds;
  std::vector<std::pair<ProbedLength, Factors>> byLength; ///< The latest for each length.
};

} // namespace onnxopt
