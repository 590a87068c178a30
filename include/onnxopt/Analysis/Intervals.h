// Bounds on the elements of a value that hold for every input.
#pragma once

#include "onnxopt/Analysis/Manager.h"
#include "onnxopt/Ops/Views.h"

#include <cmath>
#include <llvm/ADT/DenseMap.h>

namespace onnxopt {

struct Interval {
  /// All that the type has.
  static Interval of(ElementType type);

  double magnitude() const { return std::max(-low, high); }
  /// Whether `type` holds each element: exactly if they are whole numbers, and else without overflow.
  bool fitsIn(ElementType type) const;

  double low = -INFINITY, high = INFINITY;
  bool isWhole = false;
};

/// Works each out when it is first asked for.
class Intervals : public Analysis {
public:
  static constexpr AnalysisInfo info{"intervals", "Bounds on the elements of each value"};
  explicit Intervals(AnalysisManager &analyses) : shapes(analyses.shapes()) {}
  explicit Intervals(Shapes &shapes) : shapes(shapes) {}

  Interval of(const Value *value, int depth = 0);
  /// Of the node's first result, and of the sums on the way to it, if it were computed without overflow. Nothing
  /// for an operator without a rule.
  std::optional<Interval> ofResult(const Node &node, int depth = 0);
  void print(const Model &model, llvm::raw_ostream &out) override;

private:
  std::optional<Interval> ofArithmetic(const Node &node, int depth);
  Interval ofData(const Node &node, int depth);

  Shapes &shapes;
  llvm::DenseMap<const Value *, Interval> known;
  size_t numKnownBefore = 0; ///< When the running question was asked.
};

} // namespace onnxopt
