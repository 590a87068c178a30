// Shows that a model computes what another does, by running both.
#pragma once

#include "Check/Batch.h"
#include "Check/Difference.h"
#include "Check/Images.h"
#include "Check/Inputs.h"

namespace onnxopt {

/// What a lossy result must reach on every output.
struct Quality {
  double minSnr = 0, minTop1 = 0;
};

struct CheckOptions {
  Tolerance tolerance;
  std::optional<Quality> quality; ///< Takes the place of the tolerance.
  InputHints hints;               ///< By the names of the original's inputs, as are the images.
  std::map<std::string, Image> images;
  std::vector<std::string> customOpLibraries;
};

struct Verdict {
  enum Kind { Same, Different, Undecided };
  struct Output {
    std::string name;
    Difference difference = {};   ///< Over all runs.
    Tensor wanted = {}, got = {}; ///< In the run with the largest error.
  };
  /// A node of the original, with the signal-to-noise ratio of its result and how much less that is than its
  /// operands'.
  struct Loss {
    std::string node;
    double snr, drop;
  };

  Kind kind = Same;
  bool isLossy = false;
  std::string reason, note; ///< Why not the same, and the way out.
  std::vector<Output> outputs;
  std::vector<Loss> losses;
  std::vector<std::string> warnings;
  size_t runs = 0;
  size_t failingRun = 0;
};

/// Values are matched by their origins, so a model that was renamed, cut, transposed or given sizes is compared
/// with the part of the original that it stands for.
class Checker {
public:
  /// Runs `original` for all that `result` needs of it. Fails if a hint does not suit the original's inputs.
  static Expected<std::unique_ptr<Checker>> create(const Model &original, const Model &result,
                                                   const Registry &registry, const CheckOptions &options);
  Checker(const Registry &registry, CheckOptions options) : registry(registry), options(std::move(options)) {}

  /// Compares the result or a stage on the way to it, on all runs or on one.
  Verdict check(const Model &candidate, std::optional<size_t> onlyRun = std::nullopt) const;
  /// The inputs of `candidate` in a run.
  Expected<Feed> feedFor(const Model &candidate, size_t run) const;
  /// All results in the main graph, by origin. Empty if the model does not run.
  Feed valuesOf(const Model &model, size_t run) const;
  const Tolerance &tolerance() const { return options.tolerance; }

private:
  using Values = std::map<std::string, std::vector<Tensor>>;
  /// The original's inputs and outputs by name, for each sample.
  using Run = std::vector<Values>;

  Error resolveHints(const Model &reference);
  Error runReference(const Model &reference, const Model &original);
  Error addSamples(const Model &reference, const Model &result);
  Error refuseRandomness(const Model &reference) const;
  std::vector<Tensor> wantedOf(const Model &candidate, size_t output, size_t run, ArrayRef<Tensor> got) const;
  void judgeQuality(Verdict &verdict) const;
  void warnOfWeakOutputs(const Model &candidate, Verdict &verdict) const;

  const Registry &registry;
  CheckOptions options;
  Batch batch;
  std::vector<Run> runs;
  Verdict obstacle; ///< Undecided if the original gives nothing to compare with.
};

/// The verdict that `error` stands in the way of.
Verdict verdictOf(Verdict::Kind kind, const Twine &prefix, Error error);

} // namespace onnxopt
