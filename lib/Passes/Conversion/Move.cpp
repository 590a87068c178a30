// What holds for the conversion of any node.
#include "Conversion/Adapters.h"

namespace onnxopt {

bool hasDefaultValue(const Node &node, const Attribute &attribute) {
  // This default has the length of the kernel, so no schema can state it.
  if (attribute.name() == "dilations")
    return llvm::all_of(attribute.ints(), [](int64_t dilation) { return dilation == 1; });
  const auto fallback = defaultAttribute(node, attribute.name());
  return fallback && fallback->equals(attribute);
}

Move::Move(Node &node, int64_t to, PassContext &context)
    : node(&node), from(node.graph().opset()), to(to), context(&context) {
  for (const Attribute &attribute : node.attributes())
    if (hasDefaultValue(node, attribute))
      defaulted.push_back(attribute.name());
}

bool Move::crosses(ops::Change change) const {
  const ops::Row *row = ops::findStandardRow("", node->opType());
  return row && llvm::any_of(row->versions, [&](const ops::Version &version) {
           return version.change == change && crosses(version.opset);
         });
}

SmallVector<Value *> Move::rebuild(Editor &editor, ArrayRef<Value *> operands, ArrayRef<Attribute> changes,
                                   ArrayRef<StringRef> dropped) const {
  const Node &copy = editor.recreate(*node, operands, changes, dropped);
  if (fitsItsOpset(copy))
    return SmallVector<Value *>(copy.results());
  SmallVector<StringRef> unwanted(dropped);
  for (StringRef name : defaulted) {
    const bool isChanged = llvm::any_of(changes, [&](const Attribute &change) { return change.name() == name; });
    if (!isChanged)
      unwanted.push_back(name);
  }
  return SmallVector<Value *>(editor.recreate(*node, operands, changes, unwanted).results());
}

Conversion Move::same(ArrayRef<Attribute> changes, ArrayRef<StringRef> dropped) const {
  return [move = *this, changes = SmallVector<Attribute>(changes),
          dropped = SmallVector<StringRef>(dropped)](Editor &editor) {
    const bool canStay =
        changes.empty() && dropped.empty() && (fitsItsOpset(*move.node) || !move.node->bodies().empty());
    if (canStay)
      return SmallVector<Value *>(move.node->results());
    return move.rebuild(editor, SmallVector<Value *>(move.node->operands()), changes, dropped);
  };
}

bool needsAdapter(const Move &move) {
  using enum ops::Change;
  return move.crosses(Operands) || move.crosses(OneAxis) || move.crosses(Meaning) || move.crosses(Retired) ||
         move.goesBelow(MoreValues);
}

Expected<Conversion> adaptAnyNode(const Move &move) {
  const int64_t written = move.node->intAttribute("axis", 0);
  if (written >= 0 || !move.goesBelow(ops::Change::NegativeAxes))
    return move.same();
  // The axis of OneHot is one of its result's, which has one more.
  const int64_t rank =
      move.node->opType() == "OneHot" ? move.context->shapes().rankOf(move.node->result()) : move.typeOf(0).rank();
  const auto axis = normalizeAxis(written, rank);
  if (!axis)
    return fail("a negative axis needs opset 11, and the rank is unknown");
  return move.same(Attribute::ofInt("axis", *axis));
}

} // namespace onnxopt
