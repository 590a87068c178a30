// A rewrite that a user writes in ONNX's text syntax.
#pragma once

#include "onnxopt/Rules/Condition.h"
#include "onnxopt/Toolkit/Build.h"

namespace onnxopt {

/// Each node of `match` and `replace` is named by its place in the file.
struct Rule {
  static Expected<Rule> parse(const Setting &setting);

  std::string name, location;
  std::shared_ptr<const Model> match, replace;
  /// The nodes of `match` other than Constants: the root first, and each of the others joined to an earlier one.
  std::vector<const Node *> order;
  /// Values that both sides define.
  std::vector<std::pair<Value *, Value *>> results;
  /// For each input of `replace`, the value of that name in `match`.
  std::vector<Value *> arguments;
  std::vector<Condition> conditions;
  NameMap<int64_t> opsets;
  bool ignoresOtherAttributes = false;
};

} // namespace onnxopt
