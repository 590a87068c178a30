// What takes the place of a node whose operator has another form or meaning in another opset.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt {

/// Makes the nodes that stand in for one, once the new opset holds, and returns their results.
using Conversion = std::function<SmallVector<Value *>(Editor &)>;

/// A node on its way to another opset. Its questions are asked while the old opset holds.
class Move {
public:
  Move(Node &node, int64_t to, PassContext &context);

  /// Whether one of the two opsets is older than `opset`, and the other is not.
  bool crosses(int64_t opset) const { return (from < opset) != (to < opset); }
  bool goesBelow(int64_t opset) const { return to < opset && from >= opset; }
  bool crosses(ops::Change change) const;
  bool goesBelow(ops::Change change) const { return to < from && crosses(change); }
  Type typeOf(size_t operand) const { return context->shapes().typeOf(node->operand(operand)); }

  /// The same operator with these changes, or the node itself if it needs none. Attributes that the new opset lacks
  /// are left out if they have their default values.
  Conversion same(ArrayRef<Attribute> changes = {}, ArrayRef<StringRef> dropped = {}) const;
  /// The same on other operands.
  SmallVector<Value *> rebuild(Editor &editor, ArrayRef<Value *> operands, ArrayRef<Attribute> changes = {},
                               ArrayRef<StringRef> dropped = {}) const;
  /// For a conversion with one result. `build` gets the editor and the node's first operand.
  template <typename Build> Conversion single(const Build &build) const {
    return [build, node = node](Editor &editor) { return SmallVector<Value *>{build(editor, node->operand(0))}; };
  }

  Node *node;
  int64_t from, to;
  PassContext *context;

private:
  SmallVector<StringRef> defaulted;
};

using Adapter = Expected<Conversion> (*)(const Move &);

bool hasDefaultValue(const Node &node, const Attribute &attribute);
/// Null for an operator that has no adapter of its own.
Adapter adapterOf(const Node &node);
/// Whether the operator table records a change on the way that only such an adapter can follow.
bool needsAdapter(const Move &move);
/// For any other node: it stays as it is, but for a negative axis.
Expected<Conversion> adaptAnyNode(const Move &move);

// AxisAdapters.cpp
/// For a node with the attribute `broadcast`, which opset 7 dropped. It needs no shapes.
Expected<Conversion> adaptOldBroadcast(const Move &move);
Expected<Conversion> adaptGather(const Move &move);
Expected<Conversion> adaptReduction(const Move &move);
Expected<Conversion> adaptReshape(const Move &move);
Expected<Conversion> adaptShape(const Move &move);
Expected<Conversion> adaptSlice(const Move &move);
Expected<Conversion> adaptSoftmax(const Move &move);
Expected<Conversion> adaptSplit(const Move &move);
Expected<Conversion> adaptSqueeze(const Move &move);
Expected<Conversion> adaptTopK(const Move &move);
Expected<Conversion> adaptTransform(const Move &move);

// ImageAdapters.cpp
Expected<Conversion> adaptGridSample(const Move &move);
Expected<Conversion> adaptPad(const Move &move);
Expected<Conversion> adaptResize(const Move &move);
Expected<Conversion> adaptRoiAlign(const Move &move);

inline bool fitsItsOpset(const Node &node) { return !resultConstraint(node, 0).empty(); }

} // namespace onnxopt
