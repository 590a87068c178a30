// Makes the rewrites that rules describe.
#pragma once

#include "onnxopt/Rules/Rule.h"
#include <llvm/ADT/DenseMap.h>

namespace onnxopt {

class Applier {
public:
  /// They are good while this and the rules live.
  std::vector<Pattern> patternsOf(ArrayRef<Rule> rules);
  std::string neverEnds() const;
  /// Success unless a rule has turned out to be wrong. No rule applies after that.
  Error outcome() const { return failure.empty() ? Error::success() : failAt(location, failure); }

  const Rule *last = nullptr;

private:
  Outcome apply(const Rule &rule, Node &root, Rewriter &rewriter);
  Outcome stop(StringRef place, const Twine &message, Rewriter &rewriter);

  std::string failure, location;
  llvm::DenseMap<const Node *, unsigned> generations;
};

} // namespace onnxopt
