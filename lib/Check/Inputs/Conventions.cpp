#include "Check/Inputs/Conventions.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

namespace onnxopt {
namespace {

bool mentions(StringRef name, ArrayRef<StringRef> words) {
  return llvm::any_of(words, [&](StringRef word) { return name.contains_insensitive(word); });
}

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

InputKind kindOfInput(StringRef name, const Type &type) {
  const ElementType element = type.elementType();
  if (element == ElementType::Bool && mentions(name, {"use_cache", "use_past"}))
    return InputKind::CacheSwitch;
  // A mask of floats with more axes is mostly added to the scores, and can hold anything.
  const bool isPaddingMask =
      isReal(element) ? type.rank() == 2 && mentions(name, {"attention_mask", "input_mask"}) : type.rank() >= 2;
  if (mentions(name, {"mask"}))
    return isPaddingMask && element != ElementType::String ? InputKind::Mask : InputKind::Other;
  if (isReal(element) && type.rank() >= 3 && mentions(name, {"past", "cache"}))
    return InputKind::Cache;
  if (isInteger(element) && mentions(name, {"position", "pos_id"}))
    return InputKind::Positions;
  if (isInteger(element) && type.rank() <= 1 &&
      (mentions(name, {"length"}) || name.ends_with("len") || name.ends_with("lens")))
    return InputKind::Lengths;
  return InputKind::Other;
}

bool isOfEncoder(StringRef name) { return mentions(name, {"encoder", "cross"}); }

bool mayScaleNoise(StringRef name) { return mentions(name, {"noise", "scale", "temperature"}); }

SmallVector<std::string> namesOfNextCache(StringRef input) {
  SmallVector<std::string> names = {("new_" + input).str(), ("out_" + input).str(), (input + "_out").str()};
  for (const StringRef stem : {"past_key_values", "past"})
    if (const auto [before, after] = input.split(stem); input.contains(stem))
      names.push_back((before + "present" + after).str());
  return names;
}

std::optional<int64_t> timeAxisOfCache(const Type &type) {
  std::optional<int64_t> last;
  for (int64_t axis = 1; axis < type.rank(); ++axis) {
    const Dim dim = type.dim(axis);
    if (mentions(dim.name(), {"past", "seq", "len"}))
      return axis;
    if (!dim.isConstant() && !mentions(dim.name(), {"batch"}))
      last = axis;
  }
  return last;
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
