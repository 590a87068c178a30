// Shows that a model computes what another does, by running both.
#pragma once

#include "Check/Running/Reference.h"

namespace onnxopt {

class Checker {
public:
  /// One run, in one mode.
  struct Focus {
    size_t run;
    Mode mode;
  };

  /// Gets `original` ready for all that `result` needs of it. Fails for a bad hint or sample.
  static Expected<std::unique_ptr<Checker>> create(const Model &original, const Model &result,
                                                   const Registry &registry, CheckOptions options);
  explicit Checker(CheckOptions options) : options(std::move(options)), backends(this->options.backends) {}

  /// Compares the result, or a stage on the way to it. An error is one of the surroundings, such as a full disk or
  /// a bad sample.
  Expected<Verdict> check(const Model &candidate, std::optional<Focus> focus = std::nullopt);
  /// The inputs of `candidate` in a run.
  Expected<Feed> feedFor(const Model &candidate, size_t run);

  const CheckOptions options;
  BackendPool backends;
  std::unique_ptr<Reference> reference;
};

} // namespace onnxopt
