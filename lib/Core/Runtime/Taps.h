// Taps: nodes that only our worker runs, and that pass a tensor on. They let us into a run without keeping its
// values, so memory follows the widest layer. A tap can
//
// - report its tensor, and give another in its place;
// - jitter it, that is, move its numbers as another order of rounding might;
// - just stand there. The runtime computes most float16 nodes in float32, and rounds only where it must, as here.
#pragma once

#include "IR/Copies.h"
#include "Runtime/StagedModel.h"
#include "onnxopt/IR/Counterparts.h"

namespace onnxopt::runtime {

/// Whether values of this type can be tapped.
bool canTap(const Type &type);

/// A copy of a model that gets taps. All arguments are of the model itself, and not in its functions.
class TappedCopy {
public:
  explicit TappedCopy(const Model &model);

  /// All readers of `value` get it from a tap that reports. These taps are numbered from 0, in the order of calls.
  void report(const Value &value);
  /// All readers of `value` get it from a tap that jitters.
  void jitter(const Value &value);
  /// The same for one reader.
  void jitterOperand(const Node &node, unsigned index);
  /// All readers of `value` get it in its true type.
  void round(const Value &value);

  bool hasTaps() const { return numReporting + numSilent != 0; }
  Expected<StagedModel::Ref> stage(StagedModel::Ref base = nullptr) const {
    return StagedModel::create(*copy, std::move(base));
  }
  /// In the reference of the running pipeline, on as many threads as that may use.
  Expected<std::unique_ptr<Runner>> loadInReference() const;

private:
  enum class Duty { None, Report, Jitter };

  Interposed nextTap(Duty duty);

  std::unique_ptr<Model> copy;
  Counterparts twins;
  int64_t numReporting = 0, numSilent = 0;
};

} // namespace onnxopt::runtime
