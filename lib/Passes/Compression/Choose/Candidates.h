// The formats that each weight may get.
#pragma once

#include "Compression/Find/Placement.h"
#include "Compression/Job.h"

namespace onnxopt::compression {

/// The formats that a job names, as the target has them.
class Candidates {
public:
  static Expected<Candidates> create(const Job &job, PassContext &context);

  /// For each weight, fitted to it. There are several only in a search.
  Expected<std::vector<std::vector<Format>>> of(ArrayRef<Weight> weights, const StaticSettings &statics) const;

  bool mayLeaveFloat = false, hasStatic = false, hasFloat8 = false, takesAllLayers = false;
  bool hasOnlyInt8Statics = true;
  int64_t opset = 0; ///< That all of them need.

private:
  explicit Candidates(const Job &job) : job(&job) {}
  /// Nothing for floats.
  Expected<std::optional<Format>> configure(const Name &name, PassContext &context);
  /// Nothing if the weight would gain nothing by it.
  std::optional<Format> fitted(const Format &format, const Weight &weight, const StaticSettings &statics) const;

  /// For each weight, its entry among the choices: that with its name, or else the last glob that matches.
  Expected<std::vector<std::optional<size_t>>> choicesOf(ArrayRef<Weight> weights) const;

  const Job *job;
  int64_t leastChannels = 1;
  bool hasStaticIntegers = false;
  std::optional<Format> ofAll, ofSmall;
  std::vector<std::optional<Format>> chosen; ///< For each of the job's choices.
  std::vector<Format> searched;
};

} // namespace onnxopt::compression
