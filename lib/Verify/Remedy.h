// Finds conditions with which a refuted rule would stand.
#pragma once

#include "Verify/Search.h"

namespace onnxopt::verify {

struct Remedy {
  /// To add to the rule's `where`, in YAML. Empty if nothing helps.
  std::string conditions;
  /// On how many new instances the rule then agreed. 0 if other counterexamples remain.
  int64_t numAgreeing = 0;
};

/// Chooses conditions that part the counterexamples from the instances that agree, and searches again under them.
Remedy findRemedy(const Rule &rule, const Instance &counterexample, const Registry &registry,
                  const runtime::Backends &backends, const SearchOptions &options);

} // namespace onnxopt::verify
