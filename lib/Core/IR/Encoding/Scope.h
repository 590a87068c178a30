// The values of one graph by name, while it is being linked.
#pragma once

#include "IR/Impl.h"

namespace onnxopt {

class Scope {
public:
  /// Has room for `capacity` values.
  Scope(const Scope *outer, size_t capacity);

  /// Stops at the first value whose name is empty or taken, and returns it.
  ValueImpl *add(ArrayRef<ValueImpl *> more);
  ValueImpl *findHere(StringRef name) const;
  ValueImpl *findOutside(StringRef name) const { return outer ? outer->find(name) : nullptr; }
  ValueImpl *find(StringRef name) const;
  std::vector<std::string> visibleNames() const;

private:
  struct Slot {
    uint32_t hash = 0;
    uint32_t number = 0; ///< The position in `values`, plus 1; 0 in a free slot.
  };

  /// Of the slot that holds the name, or else of the free one where it belongs.
  size_t positionOf(StringRef name, uint32_t hash) const;

  const Scope *outer;
  std::vector<ValueImpl *> values;
  /// A hash table of our own, since a library's cannot be told to fetch a slot ahead of time. For a million names,
  /// waiting for each slot would take most of the time.
  std::vector<Slot> slots;
};

} // namespace onnxopt
