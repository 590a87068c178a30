// What a model says about itself for people and for other tools. `Editor::setDocumentation` changes it.
#pragma once

#include "onnxopt/IR/Model.h"

#include <variant>

namespace onnxopt::documentation {

struct Notes {
  bool operator==(const Notes &) const = default;
  /// The text under a key of the metadata; empty if there is none.
  StringRef lookUp(StringRef key) const {
    const auto found = llvm::find_if(metadata, [&](const auto &entry) { return entry.first == key; });
    return found == metadata.end() ? StringRef() : found->second;
  }

  std::string docString;
  std::vector<std::pair<std::string, std::string>> metadata; ///< Keys and values, in the order of the file.
};

/// A value must be an input or an output of the main graph.
using Subject = std::variant<const Model *, const Graph *, const Node *, const Value *>;

Notes notesOf(Subject subject);

} // namespace onnxopt::documentation
