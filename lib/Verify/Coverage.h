// What the instances of a rewrite have been like.
#pragma once

#include "Verify/Judging/Judge.h"

namespace onnxopt::verify {

class Coverage {
public:
  void add(const Instance &instance, const Trial &trial);
  /// In lines.
  std::vector<std::string> describe() const;
  /// The reason that most trials of that kind have given; empty if none has.
  std::string commonestReason(Trial::Kind kind) const;

  int64_t numInstances = 0, numRuns = 0;

private:
  std::set<ElementType> types, typesWithoutKernel;
  std::set<int64_t> ranks, opsets;
  int64_t numDynamic = 0, numBroadcast = 0, numEmpty = 0;
  /// The values that each attribute has had.
  std::map<std::string, std::set<std::string>> attributes;
  std::map<Trial::Kind, std::map<std::string, int64_t>> reasons;
};

} // namespace onnxopt::verify
