// Looks for counterexamples to a rewrite. The instances that it applies to are mutated further, as by a fuzzer.
#pragma once

#include "Verify/Coverage.h"

namespace onnxopt::verify {

struct SearchOptions {
  /// The search ends once the rewrite has been compared on so many, or has been wrong on so many.
  int64_t numInstances = 1000, numCounterexamples = 1;
  uint64_t seed = 0;
};

struct Findings {
  Coverage coverage;
  std::vector<Instance> agreeing;
  std::vector<Counterexample> counterexamples;
  /// The first of each kind; see `Trial`.
  std::map<Excuse, std::string> excused;
};

/// `cases` are the models of tests, whether the rewrite applies to them or not. A rule needs none.
Findings search(const Subject &subject, ArrayRef<Instance> cases, const runtime::Backends &backends,
                const SearchOptions &options);

} // namespace onnxopt::verify
