// A pipeline with its names resolved.
#pragma once

#include "Target/Profile.h"
#include "onnxopt/Pipeline/Pipeline.h"

#include <llvm/ADT/StringSet.h>

namespace onnxopt {

/// The pass with which a pipeline that has a target ends.
inline constexpr llvm::StringLiteral legalizingPass = "legalize";

/// A pass, or else a group. A group is repeated until nothing changes, unless it has goals.
struct Step {
  const Registry::PassEntry *entry = nullptr;
  std::unique_ptr<Pass> pass;
  std::string yaml;
  std::vector<Step> group;
  int64_t maxRounds = 0;
  /// Names of rewrites. The group runs once if that leads to one of them, and else not at all.
  std::vector<std::string> goals;
};

struct Pipeline::Plan {
  const Registry *registry = nullptr;
  std::vector<Step> steps;
  llvm::StringSet<> skipped;
  std::vector<std::string> filesToRead, filesToWrite, rewriteNames;
  std::optional<targets::Target> target;
  std::string targetYaml;
};

} // namespace onnxopt
