// A text in a model's arena.
#pragma once

#include "onnxopt/Support/Contract.h"

#include <llvm/Support/Allocator.h>

namespace onnxopt {

/// Takes half the room of a StringRef, of which a node and its result would have seven.
class SavedText {
public:
  SavedText() = default;
  SavedText(StringRef text, llvm::BumpPtrAllocator &arena) {
    if (text.empty())
      return;
    ONNXOPT_REQUIRE(text.size() <= UINT32_MAX, "a name or a description is longer than 4 GB");
    auto *saved = new (arena.Allocate(sizeof(uint32_t) + text.size(), alignof(uint32_t))) uint32_t(text.size());
    llvm::copy(text, reinterpret_cast<char *>(saved + 1));
    length = saved;
  }

  StringRef text() const { return {reinterpret_cast<const char *>(length + 1), *length}; }
  operator StringRef() const { return text(); }
  bool operator==(StringRef other) const { return text() == other; }
  size_t size() const { return *length; }
  bool empty() const { return *length == 0; }

private:
  static constexpr uint32_t zero = 0;
  const uint32_t *length = &zero; ///< The characters follow it.
};

} // namespace onnxopt
