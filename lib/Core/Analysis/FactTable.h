// What the shape analyses of one run have worked out. A model repeats a few types, and its layers repeat each
// other, so each analysis after the first few layers of the first one is mostly look-ups in here.
#pragma once

#include "onnxopt/IR/Model.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/Support/Allocator.h>

namespace onnxopt {

struct Facts {
  Type type;
  std::shared_ptr<const Shape> contents;
};

/// What a node needs of its operands' lengths.
struct Requirement {
  enum Kind { Equal, EqualUnlessOne, AtLeast };
  Kind kind;
  Dim left, right;
};

/// All that the rule of a node's operator has said.
struct Conclusion {
  SmallVector<const Facts *, 1> results;
  SmallVector<Requirement, 0> requirements;
};

class FactTable {
public:
  /// All that a rule's conclusion depends on, as numbers.
  using Premises = SmallVector<uint64_t, 16>;

  /// Facts that no question can tell apart get one address, which is good as long as the table.
  const Facts *intern(const Facts &facts);
  /// Of a constant.
  const Facts *factsOf(const Tensor &tensor, bool withContents);

  /// Null if nothing has been concluded from those premises.
  const Conclusion *recall(const Premises &premises) const;
  /// Holds on to the node's attributes, whose addresses are among the premises.
  void remember(const Premises &premises, const Node &node, Conclusion conclusion);

  size_t size() const { return distinct.size() + conclusions.size(); }

private:
  struct ByContents : llvm::DenseMapInfo<const Facts *> {
    static unsigned getHashValue(const Facts *facts);
    static bool isEqual(const Facts *a, const Facts *b);
  };

  llvm::SpecificBumpPtrAllocator<Facts> arena;
  llvm::DenseSet<const Facts *, ByContents> distinct;
  llvm::StringMap<const Facts *, llvm::BumpPtrAllocator> constants;
  llvm::StringMap<Conclusion, llvm::BumpPtrAllocator> conclusions;
  std::vector<Attribute> attributes;
};

} // namespace onnxopt
