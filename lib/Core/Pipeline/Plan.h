// A pipeline with its names resolved.
#pragma once

#include "onnxopt/Pipeline/Pipeline.h"

#include <llvm/ADT/StringSet.h>

namespace onnxopt {

/// A pass, or else a group that is repeated until nothing changes.
struct Step {
  const Registry::PassEntry *entry = nullptr;
  std::unique_ptr<Pass> pass;
  std::string yaml;
  std::vector<Step> group;
  int64_t maxRounds = 0;
};

struct Pipeline::Plan {
  const Registry *registry = nullptr;
  std::vector<Step> steps;
  llvm::StringSet<> skipped;
};

} // namespace onnxopt
