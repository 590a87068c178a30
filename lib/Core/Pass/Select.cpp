#include "onnxopt/Pass/Select.h"

#include "IR/Bookkeeping.h"
#include "onnxopt/Ops/Specification.h"

#include <llvm/ADT/DenseSet.h>

#include <set>

namespace onnxopt::selectors {

Selection::Selection(ArrayRef<Name> names) : names(names) {
  for (const Name &name : names)
    globs.push_back(llvm::expectedToOptional(llvm::GlobPattern::create(name.text)));
}

bool Selection::matches(size_t entry, StringRef name) const {
  return names[entry].text == name || (globs[entry] && globs[entry]->match(name));
}

bool Selection::contains(StringRef name) const {
  return llvm::any_of(llvm::seq(names.size()), [&](size_t entry) { return matches(entry, name); });
}

Error Selection::checkAgainst(ArrayRef<std::string> candidates, const Twine &what) const {
  for (auto [entry, name] : llvm::enumerate(names))
    if (llvm::none_of(candidates, [&, entry = entry](StringRef candidate) { return matches(entry, candidate); }))
      return failAt(name.location,
                    "no " + what + " matches " + quote(name.text) + didYouMean(name.text, candidates));
  return Error::success();
}

Error Selection::checkOperators(const Model &model) const {
  std::vector<std::string> known = operatorsIn(model);
  if (const Tracing *tracing = tracingOf(model))
    llvm::append_range(known, tracing->matched.operators);
  for (const Name &name : names)
    if (StringRef(name.text).find_first_of(".*") != StringRef::npos || isOnnxOperator(name.text))
      known.push_back(name.text);
  return checkAgainst(known, "operator");
}

bool NodeSelection::matchesName(size_t entry, const Node &node) const {
  return names.matches(entry, node.name()) || llvm::any_of(node.results(), [&](Value *result) {
           return result && (names.matches(entry, result->name()) || names.matches(entry, result->origin()));
         });
}

void NodeSelection::trace(Model &model) const {
  if (operators.empty() && names.empty())
    return;
  std::shared_ptr<Tracing> &tracing = tracingOf(model);
  if (!tracing)
    tracing = std::make_shared<Tracing>();
  model.walk([&](Graph &graph) {
    for (Node &node : graph.nodes()) {
      Marks marks = marksOf(node) ? *marksOf(node) : Marks();
      for (auto [entry, name] : llvm::enumerate(operators.names))
        if (operators.matches(entry, node.qualifiedOpType()))
          marks.operators.insert(*tracing->matched.operators.insert(name.text).first);
      for (auto [entry, name] : llvm::enumerate(names.names))
        if (matchesName(entry, node))
          marks.names.insert(*tracing->matched.names.insert(name.text).first);
      if (marks != Marks())
        setMarks(node, std::move(marks));
    }
  });
}

bool NodeSelection::contains(const Node &node) const {
  const Tracing *tracing = tracingOf(std::as_const(node.graph().model()));
  const Marks *marks = marksOf(node);
  for (auto [entry, name] : llvm::enumerate(operators.names)) {
    const bool isTraced = tracing && tracing->matched.operators.contains(name.text);
    if (isTraced ? marks && marks->operators.contains(name.text) : operators.matches(entry, node.qualifiedOpType()))
      return true;
  }
  for (auto [entry, name] : llvm::enumerate(names.names))
    if (matchesName(entry, node) || (marks && marks->names.contains(name.text)))
      return true;
  return false;
}

Error NodeSelection::checkAgainst(const Model &model) const {
  std::vector<std::string> known;
  if (const Tracing *tracing = tracingOf(model))
    llvm::append_range(known, tracing->matched.names);
  model.walk([&](Graph &graph) {
    if (names.empty())
      return;
    for (const Node &node : graph.nodes()) {
      known.emplace_back(node.name());
      for (const Value *result : node.results())
        if (result)
          known.insert(known.end(), {result->name().str(), result->origin().str()});
    }
  });
  return llvm::joinErrors(operators.checkOperators(model), names.checkAgainst(known, "node"));
}

void NodeSelection::forEachEntry(function_ref<void(const Name &, const NodeSelection &)> visit) const {
  for (const Name &name : operators.names)
    visit(name, NodeSelection(name, {}));
  for (const Name &name : names.names)
    visit(name, NodeSelection({}, name));
}

std::vector<std::string> operatorsIn(const Model &model) {
  std::set<std::string> operators;
  model.walk([&](Graph &graph) {
    for (const Node &node : graph.nodes())
      operators.insert(node.qualifiedOpType());
  });
  return {operators.begin(), operators.end()};
}

std::pair<StringRef, StringRef> splitOperator(StringRef qualified) {
  const auto [domain, type] = qualified.contains('.') ? qualified.rsplit('.') : std::pair(StringRef(), qualified);
  return {canonicalDomain(domain), type};
}

llvm::DenseMap<Value *, Value *> neededBy(ArrayRef<Editor::Port> outputs, ArrayRef<Editor::Port> inputs) {
  llvm::DenseSet<Value *> boundary;
  for (const Editor::Port &input : inputs)
    boundary.insert(input.value);
  llvm::DenseMap<Value *, Value *> needed;
  for (const Editor::Port &output : outputs)
    for (SmallVector<Value *> pending = {output.value}; !pending.empty();) {
      Value *value = pending.pop_back_val();
      if (needed.try_emplace(value, output.value).second && !boundary.contains(value) && value->producer())
        value->producer()->forEachRead([&](Value &read) { pending.push_back(&read); });
    }
  return needed;
}

} // namespace onnxopt::selectors
