#include "Pass/Succession.h"

#include "onnxopt/Table/Row.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SetVector.h>

namespace onnxopt {
namespace {

using Region = llvm::SmallSetVector<Node *, 8>;

class Succession {
public:
  explicit Succession(const Edits &edits) {
    ArrayRef<Value *> operands = edits.erasedOperands;
    for (const Node *node : edits.erased) {
      operandsOfErased[node] = operands.take_front(node->operands().size());
      operands = operands.drop_front(node->operands().size());
    }
    created.insert_range(edits.created);
    unclaimed = created;
    unclaimed.insert_range(edits.altered);
    for (auto [from, to] : edits.replaced)
      ends.insert_range(std::array{from, to});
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
    const NodeImpl &layer = impl(**llvm::find_if(old, isLayerNode));
    if (layer.name.empty() && layer.otherFields.empty())
      return;
    for (Node *node : made)
      if (node->name() == layer.name && impl(*node).otherFields == layer.otherFields.text())
        impl(*node).name = impl(*node).otherFields = {};
    NodeImpl &heir = impl(**llvm::find_if(made, isLayerNode));
    heir.name = layer.name;
    heir.otherFields = layer.otherFields;
  }

  /// A name goes to all new nodes. An operator goes only to its like, so that to spare every Mul does not spare
  /// each Conv into which one was folded.
  void handOnMarks(const Node &old, Node &heir, Tracing &tracing) const {
    const Marks &given = *impl(old).marks;
    Marks marks = impl(heir).marks ? *impl(heir).marks : Marks();
    marks.names.insert(given.names.begin(), given.names.end());
    if (old.callee() || old.opType() == heir.opType() || (isLayer(old) && isLayer(heir)))
      marks.operators.insert(given.operators.begin(), given.operators.end());
    impl(heir).marks = tracing.intern(std::move(marks));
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

void handOnNamesAndMarks(ModelImpl &model, const Edits &edits) {
  if (edits.erased.empty() || (edits.created.empty() && edits.altered.empty()))
    return;
  Succession succession(edits);
  for (auto [from, to] : edits.replaced) {
    const Region old = succession.oldNodesBehind(*from), made = succession.takeNewNodesBehind(*to);
    succession.handOnName(old, made);
    for (const Node *node : old)
      if (impl(*node).marks)
        for (Node *heir : made)
          succession.handOnMarks(*node, *heir, *model.tracing);
  }
}

} // namespace onnxopt
