#include "Pass/Inheritance.h"

#include "IR/Bookkeeping.h"
#include "onnxopt/Table/Row.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SetVector.h>

namespace onnxopt {
namespace {

using Region = llvm::SmallSetVector<Node *, 8>;

class Inheritance {
public:
  explicit Inheritance(const Edits &edits) {
    ArrayRef<Value *> operands = edits.erasedOperands;
    for (const Node *node : edits.erased) {
      operandsOfErased[node] = operands.take_front(node->operands().size());
      operands = operands.drop_front(node->operands().size());
    }
    insertAll(created, edits.created);
    unclaimed = created;
    insertAll(unclaimed, edits.altered);
    for (auto [from, to] : edits.replaced)
      insertAll(ends, std::array{from, to});
  }

  /// The removed nodes that computed `value`, back to other values that were replaced.
  Region oldNodesBehind(const Value &value) const {
    return nodesBehind(value, [&](const Node &node) { return node.isErased() && !created.contains(&node); });
  }
  /// The nodes that compute it now. Each is given only once.
  Region takeNewNodesBehind(const Value &value) {
    Region region = nodesBehind(value, [&](const Node &node) { return unclaimed.contains(&node); });
    for (const Node *node : region)
      unclaimed.erase(node);
    region.remove_if([](const Node *node) { return node->isErased(); });
    return region;
  }

  /// Whether it multiplies by a weight, or looks rows up in one.
  bool isLayer(const Node &node) const {
    if (node.opType() == "Gather" || node.opType() == "GatherBlockQuantized") {
      const Value *table = operandsOf(node).empty() ? nullptr : operandsOf(node).front();
      return table && !table->isInput() && (!table->producer() || node.opType() != "Gather");
    }
    const ops::Row *row = ops::findStandardRow(node.domain(), node.opType());
    row = row ? row : ops::findVendorRow(node.domain(), node.opType());
    return row &&
           (row->kind == ops::Kind::LinearLayer || row->kind == ops::Kind::Recurrent || row->opType == "Einsum");
  }

  void handOnName(const Region &old, const Region &made) const {
    auto isLayerNode = [&](const Node *node) { return isLayer(*node); };
    if (llvm::count_if(old, isLayerNode) != 1 || llvm::none_of(made, isLayerNode))
      return;
    onnxopt::handOnName(**llvm::find_if(old, isLayerNode), **llvm::find_if(made, isLayerNode), made.getArrayRef());
  }

  /// A name goes to all new nodes. An operator goes only to its like, so that to spare every Mul does not spare
  /// each Conv into which one was folded.
  void handOnMarks(const Node &old, Node &heir) const {
    const Marks &given = *marksOf(old);
    Marks marks = marksOf(heir) ? *marksOf(heir) : Marks();
    marks.names.insert(given.names.begin(), given.names.end());
    if (old.callee() || old.opType() == heir.opType() || (isLayer(old) && isLayer(heir)))
      marks.operators.insert(given.operators.begin(), given.operators.end());
    setMarks(heir, std::move(marks));
  }

private:
  ArrayRef<Value *> operandsOf(const Node &node) const {
    return node.isErased() ? operandsOfErased.lookup(&node) : node.operands();
  }

  Region nodesBehind(const Value &end, function_ref<bool(const Node &)> belongs) const {
    Region region;
    auto reach = [&](const Value &value) {
      if (value.producer() && belongs(*value.producer()))
        region.insert(value.producer());
    };
    reach(end);
    for (size_t index = 0; index < region.size(); ++index)
      for (const Value *operand : operandsOf(*region[index]))
        if (operand && !ends.contains(operand))
          reach(*operand);
    return region;
  }

  llvm::SmallDenseMap<const Node *, ArrayRef<Value *>, 8> operandsOfErased;
  llvm::SmallDenseSet<const Node *, 8> created, unclaimed;
  llvm::SmallDenseSet<const Value *, 8> ends;
};

} // namespace

void handOnNamesAndMarks(const Edits &edits) {
  if (edits.erased.empty() || (edits.created.empty() && edits.altered.empty()))
    return;
  Inheritance inheritance(edits);
  for (auto [from, to] : edits.replaced) {
    const Region old = inheritance.oldNodesBehind(*from), made = inheritance.takeNewNodesBehind(*to);
    inheritance.handOnName(old, made);
    for (const Node *node : old)
      if (marksOf(*node))
        for (Node *heir : made)
          inheritance.handOnMarks(*node, *heir);
  }
}

} // namespace onnxopt
