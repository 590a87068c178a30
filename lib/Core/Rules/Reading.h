// What the readers of a rule and of its conditions share.
#pragma once

#include "onnxopt/IR/Model.h"
#include "onnxopt/Settings/Setting.h"

#include <llvm/ADT/STLExtras.h>

#include <map>

namespace onnxopt {

using ValuesByName = std::map<std::string, Value *>;

/// Leaves `into` as it is if the map lacks the key.
template <typename T> Error read(const Setting &map, StringRef key, T &into) {
  const Setting *setting = map.find(key);
  return setting ? OptionType<T>::parse(*setting).moveInto(into) : Error::success();
}

inline ValuesByName valuesByName(const Graph &graph) {
  ValuesByName values;
  for (const Node &node : graph.nodes())
    for (Value *value : llvm::concat<Value *const>(node.operands(), node.results()))
      if (value)
        values[value->name().str()] = value;
  return values;
}

inline Error unbound(StringRef location, StringRef name, const ValuesByName &bound) {
  const auto names = llvm::make_first_range(bound);
  return failAt(location, quote(name) + " is not bound by match" +
                              didYouMean(name, std::vector<std::string>(names.begin(), names.end())));
}

} // namespace onnxopt
