#include "Check/Inputs/Conventions.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

namespace onnxopt {
namespace {

/// How many rows the node picks from with an index; as many as there can be if that is unknown.
int64_t rowsIndexedBy(const Node &node, const ops::Row &row, Shapes &shapes) {
  if (row.axes != ops::AxisRule::Gather && row.axes != ops::AxisRule::GatherElements)
    return INT64_MAX;
  return shapes.typeOf(node.operand(0))
      .dim(node.intAttribute("axis", row.defaultAxis))
      .constant()
      .value_or(INT64_MAX);
}

} // namespace

bool mayScaleNoise(StringRef name) {
  return llvm::any_of(std::array{"noise", "scale", "temperature"},
                      [&](StringRef word) { return name.contains_insensitive(word); });
}

Usage usageOf(const Value &input, Shapes &shapes) {
  constexpr size_t maxValuesFollowed = 256;
  Usage usage;
  llvm::SmallDenseSet<const Value *> seen;
  for (SmallVector<const Value *> pending = {&input}; !pending.empty() && seen.size() < maxValuesFollowed;) {
    const Value *value = pending.pop_back_val();
    if (!seen.insert(value).second)
      continue;
    for (const Use &use : value->uses()) {
      const Node *user = use.user();
      const ops::Row *row = user ? ops::rowOf(*user) : nullptr;
      if (!row)
        continue;
      if (row->roleOf(use.index()) == ops::Role::Indices)
        usage.limit = std::min(usage.limit, rowsIndexedBy(*user, *row, shapes));
      else if (isOp(*user, "Equal"))
        llvm::append_range(usage.comparedWith,
                           constantIntegers(user->operand(1 - use.index())).value_or(Integers()));
      else if (use.index() == 0 && (row->rearranges() || isOp(*user, "Cast")))
        pending.push_back(user->result());
    }
  }
  llvm::sort(usage.comparedWith);
  usage.comparedWith.erase(llvm::unique(usage.comparedWith), usage.comparedWith.end());
  // With a single number, what the model does for any other would go untested.
  if (usage.comparedWith.size() == 1)
    usage.comparedWith.push_back(usage.comparedWith[0] == 1 ? 0 : 1);
  return usage;
}

} // namespace onnxopt
