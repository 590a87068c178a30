// Applies a rewrite to an instance, runs both models, and says whether it has done wrong.
#pragma once

#include "Verify/Generation/Numbers.h"
#include "Verify/Subject.h"

namespace onnxopt::verify {

/// An instance on whose own inputs the two models differ.
struct Counterexample {
  Instance instance;
  std::string difference;
  /// As opposed to a shape that differs, or a result that does not run.
  bool isOfElements = false;
};

enum class Excuse {
  Rounding,
  OriginalOverflows,
  InputIsNotFinite,
  /// The result is valid, but the runtime's kernel fails on a tensor without elements.
  KernelRefusesEmpty,
};

struct Trial {
  enum Kind {
    Invalid,   ///< The original does not run.
    LeftAlone, ///< The rewrite does not apply.
    NoKernel,  ///< The runtime lacks an operator of either model, or lacks it for these types.
    Agrees,
    Differs,
  };

  Kind kind;
  std::string reason = {};
  std::optional<Counterexample> counterexample = {};
  /// Differences that do not refute a rewrite, but that its author may care about.
  std::map<Excuse, std::string> excused = {};
  /// The inputs on which the two models were compared.
  std::vector<Feed> runs = {};
  bool tookDeployment = false;
};

class Judge {
public:
  /// The deployment backend serves for a model that the reference cannot load.
  Judge(const Subject &subject, runtime::Backends backends) : subject(subject), backends(std::move(backends)) {}

  /// On the instance's own inputs, and with `random` on others of each kind too.
  Trial tryOut(const Instance &instance, Random *random = nullptr) const;
  runtime::Backend &reference() const { return *backends.reference; }

  /// Numbers at and around which inputs are to lie, besides those in the instance.
  std::vector<double> named;

private:
  const Subject &subject;
  runtime::Backends backends;
};

} // namespace onnxopt::verify
