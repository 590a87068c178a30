// Many constants can be read in two ways. A pool of 7 by 7 on a map of 7 by 7 may be meant to cover any map, or to
// keep its window. One reading counts if the user has named it, or if the model runs at the new size only with it.
// If it runs with both, the choice would be a guess, and is refused.
#pragma once

#include "onnxopt/Plugin.h"
#include <llvm/ADT/MapVector.h>

namespace onnxopt {

/// The nodes that the user has named in the options of those names.
struct NamedReadings {
  ArrayRef<Name> follow, keep;
};

class Readings {
public:
  explicit Readings(NamedReadings named) : followed({}, named.follow), kept({}, named.keep) {}

  /// For a repair to ask whether the constant of a node came from the old size. `doubt` completes "it is not known
  /// whether". Without `canFollow` there is no repair, so only the user can say that none is needed.
  bool follows(const Node &node, const Twine &doubt, bool canFollow = true);

  /// Settles what `follows` answers from then on. `attempt` repairs a copy of the model, and says why that cannot
  /// run at the new size.
  Error settle(const Model &model, function_ref<Refusal()> attempt);

private:
  struct Question {
    std::string text;
    bool canFollow;
  };

  Error ask(ArrayRef<std::string> nodes) const;

  selectors::NodeSelection followed, kept;
  /// By the name of the node's result, which it has in each copy.
  llvm::MapVector<std::string, Question, llvm::StringMap<unsigned>> questions;
  llvm::StringMap<bool> answers;
  bool usualAnswer = true;
};

} // namespace onnxopt
