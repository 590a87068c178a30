#include "Check/Running/Regions.h"

#include "Check/Running/Tapping.h"
#include "onnxopt/Ops/Operators.h"
#include <llvm/ADT/StringMap.h>

namespace onnxopt {
namespace {

/// An origin can have several values, since both branches of an If may use one name.
using Places = llvm::StringMap<SmallVector<const Value *, 1>>;

/// The results by origin. Those in loops are left out. Of several in one graph, the last is the one that readers
/// get.
void collectResults(const Graph &graph, Shapes &shapes, Places &places) {
  for (const Node &node : graph.nodes()) {
    if (isOp(node, "If"))
      for (const StringRef branch : {"then_branch", "else_branch"})
        collectResults(*node.graphAttribute(branch), shapes, places);
    for (const Value *result : node.results()) {
      if (!result || result->origin().empty() || !result->isUsed() || node.opType() == "Constant" ||
          !runtime::canTap(shapes.typeOf(result)))
        continue;
      SmallVector<const Value *, 1> &values = places[result->origin()];
      llvm::erase_if(values, [&](const Value *earlier) { return graph.encloses(earlier->graph()); });
      values.push_back(result);
    }
  }
}

/// Which branches lead to a graph, such as "te" for the else-branch within a then-branch.
std::string pathTo(const Graph &graph) {
  const Node *branching = graph.parentNode();
  if (!branching)
    return "";
  return pathTo(branching->graph()) + (branching->graphAttribute("then_branch") == &graph ? 't' : 'e');
}

/// The one of `values` that stands in the same branch as `value`, unless there is no choice.
const Value *counterpartOf(const Value &value, ArrayRef<const Value *> values, bool hasNamesake) {
  if (values.size() == 1 && !hasNamesake)
    return values[0];
  const auto alike =
      filterToVector(values, [&](const Value *each) { return pathTo(each->graph()) == pathTo(value.graph()); });
  return alike.size() == 1 ? alike[0] : nullptr;
}

bool hasSameAttributes(const Node &before, const Node &after) {
  return before.attributes().size() == after.attributes().size() &&
         llvm::all_of(before.attributes(), [&](const Attribute &attribute) {
           const Attribute *other = after.attribute(attribute.name());
           return other && other->equals(attribute);
         });
}

} // namespace

Regions::Regions(Version before, Version after, function_ref<bool(const Value &)> isExcluded) {
  Places old, now;
  collectResults(before.model.graph(), before.shapes, old);
  collectResults(after.model.graph(), after.shapes, now);
  std::vector<End> shared;
  forEachTappable(after.model, after.shapes, [&](const Value &value) {
    const auto namesakes = now.lookup(value.origin());
    if (!llvm::is_contained(namesakes, &value))
      return;
    const Value *counterpart = counterpartOf(value, old.lookup(value.origin()), namesakes.size() > 1);
    if (counterpart && !(isExcluded && isExcluded(*counterpart)) &&
        sharedBefore.try_emplace(counterpart, &value).second)
      shared.push_back({counterpart, &value});
  });
  for (const End &end : shared)
    if (before.shapes.elementTypeOf(end.before) != after.shapes.elementTypeOf(end.after) ||
        !isComputedAlike(*end.before, *end.after)) {
      endsAfter[end.after] = found.size();
      found.push_back(end);
    }
}

bool Regions::isSameOperand(const Value *before, const Value *after) const {
  if (!before || !after)
    return before == after;
  if (before->isInput() && after->isInput())
    return before->origin() == after->origin() && before->initializer().equals(after->initializer());
  if (const Tensor constant = constantOf(before))
    return constant.equals(constantOf(after));
  return sharedBefore.lookup(before) == after;
}

bool Regions::isComputedAlike(const Value &before, const Value &after) const {
  const Node &old = *before.producer(), &now = *after.producer();
  auto positionOf = [](const Value &value) {
    return llvm::find(value.producer()->results(), &value) - value.producer()->results().begin();
  };
  return old.opType() == now.opType() && old.domain() == now.domain() &&
         old.graph().opset(old.domain()) == now.graph().opset(now.domain()) && !old.callee() && !now.callee() &&
         old.bodies().empty() && positionOf(before) == positionOf(after) && hasSameAttributes(old, now) &&
         std::ranges::equal(old.operands(), now.operands(),
                            [&](const Value *a, const Value *b) { return isSameOperand(a, b); });
}

Regions::Followers Regions::followersOf(size_t end) const {
  Followers followers;
  llvm::SmallSetVector<const Value *, 16> reached;
  reached.insert(found[end].after);
  for (size_t next = 0; next < reached.size(); ++next) {
    const Value *value = reached[next];
    if (const auto other = endsAfter.find(value); next != 0 && other != endsAfter.end()) {
      followers.ends.push_back(other->second);
      continue;
    }
    for (const Use &use : value->uses()) {
      if (use.isOutput() && use.graph().isMain())
        followers.outputs.push_back(use.index());
      // What a body gives may end up in any result of its node.
      if (const Node *reader = use.user() ? use.user() : use.graph().parentNode())
        insertAll(reached, llvm::make_filter_range(reader->results(), [](Value *result) { return result; }));
    }
  }
  return followers;
}

llvm::SmallSetVector<const Node *, 8> Regions::nodesBehind(const Value &value) const {
  llvm::SmallSetVector<const Node *, 8> nodes;
  auto reach = [&](const Value *read) {
    if (read && read->producer() && !isShared(*read))
      nodes.insert(read->producer());
  };
  if (value.producer())
    nodes.insert(value.producer());
  for (size_t next = 0; next < nodes.size(); ++next) {
    const Node &node = *nodes[next];
    llvm::for_each(node.operands(), reach);
    for (const Graph *body : node.bodies())
      llvm::for_each(body->outputs(), reach);
  }
  return nodes;
}

} // namespace onnxopt
