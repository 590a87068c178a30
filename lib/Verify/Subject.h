// What is verified: a rule, a pattern or a pass.
#pragma once

#include "Verify/Instance.h"
#include "onnxopt/Pipeline/Pipeline.h"
#include "onnxopt/Rules/Rule.h"

namespace onnxopt::verify {

struct Application {
  enum Kind { LeftAlone, Rewritten, Faulty };
  Kind kind;
  /// What the fault is, or why the model was left alone, if that is known.
  std::string reason = {};
};

struct Subject {
  /// Makes one rewrite, even where the rule would go on. Without that limit, one that never ends is `Faulty`.
  static Subject ofRule(Rule rule, const Registry &registry, const runtime::Backends &backends,
                        uint64_t rewriteLimit = 1);
  /// A pattern or a pass, which has applied if the pipeline counts a rewrite of that name.
  static Subject inPipeline(std::string name, Pipeline pipeline, const runtime::Backends &backends);

  std::string name;
  std::function<Application(Model &)> apply;
  /// Null for what is written in code. That has only the instances that it is given, and their mutations.
  std::shared_ptr<const Rule> rule = {};
};

} // namespace onnxopt::verify
