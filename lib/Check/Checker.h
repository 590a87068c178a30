// Shows that a model computes what another does, by running both.
#pragma once

#include "Check/Difference.h"
#include "Check/Inputs.h"

namespace onnxopt {

struct CheckOptions {
  Tolerance tolerance;
  InputHints hints; ///< By the names of the original's inputs.
  std::vector<std::string> customOpLibraries;
};

struct Verdict {
  enum Kind { Same, Different, Undecided };

  Kind kind = Same;
  std::string reason, note;                                  ///< Why not the same, and the way out.
  std::vector<std::pair<std::string, double>> largestErrors; ///< Of each output.
  std::vector<std::string> warnings;
  size_t runs = 0;
  size_t failingRun = 0;
};

/// Values are matched by their origins, so a model that was renamed, cut or given sizes is compared with the part
/// of the original that it stands for.
class Checker {
public:
  /// Runs `original` for all that `result` needs of it. Fails if a hint names no input.
  static Expected<std::unique_ptr<Checker>> create(const Model &original, const Model &result,
                                                   const Registry &registry, const CheckOptions &options);

  Checker(const Registry &registry, CheckOptions options) : registry(registry), options(std::move(options)) {}

  /// Compares the result or a stage on the way to it, on all runs or on one.
  Verdict check(const Model &candidate, std::optional<size_t> onlyRun = std::nullopt) const;
  /// The inputs of `candidate` in a run.
  Expected<Feed> feedFor(const Model &candidate, size_t run) const;
  /// Describes the first value of the main graph that differs between two stages; empty if there is none.
  std::string firstDifference(const Model &before, const Model &after, size_t run) const;

private:
  using Values = std::map<std::string, std::vector<Tensor>>;

  Error runReference(const Model &original, const Model &result);
  Values valuesOf(const Model &model, size_t run) const;
  void warnOfWeakOutputs(const Model &candidate, Verdict &verdict) const;

  const Registry &registry;
  CheckOptions options;
  std::vector<Values> runs; ///< The original's inputs and outputs, by name.
  Verdict obstacle;         ///< Undecided if the original gives nothing to compare with.
};

} // namespace onnxopt
