// Makes up inputs that a model is likely to accept, and that a real caller might give.
#pragma once

#include "Analysis/InputSizes.h"
#include "Check/Inputs/Conventions.h"
#include "Check/Inputs/Probes.h"
#include "onnxopt/IO/ModelIO.h"

namespace onnxopt {

/// What the user says of the inputs, by their names.
struct InputHints {
  std::map<std::string, SmallVector<int64_t>> shapes;
  Feed values;
  /// Unless it is 0, the least length that a convolution is to leave.
  int64_t room = 0;
  /// Whether dynamic axes get the lengths of real pictures and sounds, rather than small ones.
  bool prefersLargeSizes = false;
};

struct Trial {
  Feed feed;
  double work = 0; ///< As `InputSizes::workAt` gives it.
};

/// Gives seeded trials, small and promising ones first. Sizes meet what is known of the model's needs, and indices
/// stay within their tables. Inputs with defaults are fed only if a hint gives them a value.
///
/// A decoder with a cache gets a prompt with an empty cache, and then further tokens with the cache that it gave.
class InputMaker {
public:
  /// Fails for an input whose values cannot be made up.
  static Expected<std::unique_ptr<InputMaker>> create(const Model &model, InputHints hints, unsigned seed = 0);
  InputMaker(const Model &model, InputHints hints, unsigned seed);

  /// Nothing once there are no more. Trials with too large inputs are left out.
  std::optional<Trial> next();
  /// Says that the last trial ran, and what it gave.
  void accept(const Feed &outputs);
  /// Like the first trial that ran, but for what the probe changes. `number` counts the probes. Of the inputs that
  /// have defaults, it gives values only to those in `overridable`.
  std::optional<Trial> probe(const Probe &probe, unsigned number, const Feed &overridable);
  /// How many trials are worth running.
  size_t numWanted() const;

private:
  struct Input {
    std::string name;
    Type type;
    InputKind kind;
    Usage usage;
    std::string nextCache; ///< The name of that output, for a cache.
  };
  struct Plan {
    Integers sizes; ///< Those that successive symbols get.
    enum { Independent, Prompt, NextStep } role = Independent;
  };
  class SizeChooser;

  static std::vector<Plan> plansFor(bool hasCache);
  /// How often a plan that fails is tried, each time with other ranks and settings.
  unsigned numGuesses() const;
  void advance();
  Integers shapeOf(const Input &input, const Plan &plan, const SymbolSizes &symbols) const;
  std::optional<Trial> make(const Plan &plan, bool hasSmallBatch, const Probe *probe = nullptr);
  SymbolSizes chooseSizes(const Plan &plan, const Feed &feed, bool hasSmallBatch) const;
  /// The main input: the first that has a batch and a length. Null if there is none.
  const Input *tokens() const;
  bool hasCache() const;
  int64_t lengthOfTokens(const SymbolSizes &symbols) const;
  int64_t lengthOfPast(const SymbolSizes &symbols) const;

  InputSizes sizes;
  InputHints hints;
  unsigned seed;
  std::vector<Input> inputs; ///< Those without a default.
  std::vector<Plan> plans;
  unsigned numTried = 0, guess = 0; ///< Of the trial at hand.
  unsigned rankThatRan = 0;         ///< A position in `likelyRanks`.
  std::optional<Plan> firstThatRan;
  enum { None, Failed, Ran } lastTrial = None;
  Feed lastFeed, carriedOver; ///< The latter has what the next step of decoding takes from the last.
};

/// Runs with this much work in all take a few seconds.
constexpr double affordableWork = 8e10;

} // namespace onnxopt
