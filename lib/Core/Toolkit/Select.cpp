#include "onnxopt/Toolkit/Select.h"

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
  for (const Name &name : names)
    if (StringRef(name.text).find_first_of(".*") != StringRef::npos || isOnnxOperator(name.text))
      known.push_back(name.text);
  return checkAgainst(known, "operator");
}

bool NodeSelection::contains(const Node &node) const {
  return operators.contains(node.qualifiedOpType()) || names.contains(node.name()) ||
         llvm::any_of(node.results(), [&](Value *result) {
           return result && (names.contains(result->name()) || names.contains(result->origin()));
         });
}

Error NodeSelection::checkAgainst(const Model &model) const {
  std::vector<std::string> known;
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
  return {domain == "ai.onnx" ? "" : domain, type};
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
