// Makes the rewrites that rules describe.
#pragma once

#include "Rules/Matcher.h"

namespace onnxopt {

class Applier {
public:
  /// They are good while this and the rules live.
  std::vector<Pattern> patternsOf(ArrayRef<Rule> rules);
  std::string neverEnds() const;

  /// Set once a rule has turned out to be wrong. No rule applies after that.
  std::string failure, location;
  const Rule *last = nullptr;

private:
  Outcome apply(const Rule &rule, Node &root, Rewriter &rewriter);
  Outcome stop(StringRef place, const Twine &message, Rewriter &rewriter);

  llvm::DenseMap<const Node *, unsigned> generations;
};

} // namespace onnxopt
