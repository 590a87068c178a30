// The two ways of joining another model to the one that a pass works on. Both models have the same opsets.
#pragma once

#include "onnxopt/Transforms/Interface.h"

namespace onnxopt::merging {

struct Wiring {
  /// For outputs of our model, the inputs of the other that they feed.
  NameMap<Name> connections;
  bool keepsConnected;
  /// For the other model's ports. With one, no port is joined by its name alone.
  std::string prefix;
};

/// Puts the other model behind ours, or beside it. Returns a part for ours, and one for the other, without a model.
Expected<passes::Parts> mergeInRow(Model &other, const Wiring &wiring, PassContext &context);
/// Makes an If on a new input, which runs the other model if it is true and ours if not. Returns the same.
Expected<passes::Parts> mergeUnderIf(Model &other, const Name &flag, PassContext &context);

/// `stem`, or else the first of `stem_2`, `stem_3` and so on that is not taken.
inline std::string freeName(StringRef stem, function_ref<bool(StringRef)> isTaken) {
  std::string name = stem.str();
  for (int number = 2; isTaken(name); ++number)
    name = (stem + "_" + Twine(number)).str();
  return name;
}

inline bool haveDifferentDefaults(const Value &a, const Value &b) {
  return a.initializer() && b.initializer() && !a.initializer().equals(b.initializer());
}

/// An input like one of another model, with its default.
inline Value &addInputLike(const Value &input, StringRef name, const Type &type, Editor &editor) {
  Value &added = editor.addInput(name, type);
  if (input.initializer())
    editor.setInitializer(added, input.initializer());
  editor.setDocumentation(&added, documentation::notesOf(&input));
  return added;
}

} // namespace onnxopt::merging
