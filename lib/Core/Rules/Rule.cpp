#include "onnxopt/Rules/Rule.h"
#include "onnxopt/Ops/Specification.h"
#include "onnxopt/Pass/Select.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSet.h>

namespace onnxopt {
namespace {

using Values = std::map<std::string, Value *>;

template <typename T> Error read(const Setting &map, StringRef key, T &into) {
  const Setting *setting = map.find(key);
  return setting ? OptionType<T>::parse(*setting).moveInto(into) : Error::success();
}

Error readSide(const Setting &rule, StringRef key, std::shared_ptr<const Model> &side) {
  const Setting *text = rule.find(key);
  if (!text || StringRef(text->text).trim().empty())
    return rule.error("a rule needs " + quote(key) + ", with nodes such as: y = Relu(x)");
  if (Error error = parseNodes(text->text, text->location).moveInto(side))
    return error;
  for (const Node &node : side->graph().nodes())
    if (!node.bodies().empty() || !node.result())
      return failAt(node.name(), "a node in a rule needs a result, and cannot have a body");
  return Error::success();
}

Values valuesOf(const Graph &graph) {
  Values values;
  for (const Node &node : graph.nodes())
    for (Value *value : llvm::concat<Value *const>(node.operands(), node.results()))
      if (value)
        values[value->name().str()] = value;
  return values;
}

Error unbound(StringRef location, StringRef name, const Values &bound) {
  const auto names = llvm::make_first_range(bound);
  return failAt(location, quote(name) + " is not bound by match" +
                              didYouMean(name, std::vector<std::string>(names.begin(), names.end())));
}

Error orderNodes(Rule &rule) {
  std::vector<const Node *> rest;
  for (const Node &node : rule.match->graph().nodes())
    if (node.opType() != "Constant")
      rest.insert(rest.begin(), &node);
  llvm::DenseSet<const Value *> bound;
  auto touches = [&](ArrayRef<Value *> values) {
    return llvm::any_of(values, [&](Value *value) { return value && bound.contains(value); });
  };
  while (!rest.empty()) {
    // A producer is found at once, while readers have to be searched.
    auto next =
        llvm::find_if(rest, [&](const Node *node) { return rule.order.empty() || touches(node->results()); });
    if (next == rest.end())
      next = llvm::find_if(rest, [&](const Node *node) { return touches(node->operands()); });
    if (next == rest.end())
      return failAt(rest.back()->name(), "this node shares no value with the rest of match");
    rule.order.push_back(*next);
    bound.insert_range(llvm::concat<Value *const>((*next)->operands(), (*next)->results()));
    rest.erase(next);
  }
  return rule.order.empty() ? failAt(rule.location, "match needs a node other than Constant") : Error::success();
}

Error linkSides(Rule &rule, const Values &bound) {
  llvm::StringSet<> parameters;
  for (const Node *node : rule.order)
    for (const Attribute &attribute : node->attributes())
      parameters.insert(attribute.reference());
  for (const Node &node : rule.replace->graph().nodes()) {
    for (const Attribute &attribute : node.attributes())
      if (!attribute.reference().empty() && !parameters.contains(attribute.reference()))
        return failAt(node.name(), quote(("@" + attribute.reference()).str()) + " is not bound by match");
    for (const Value *operand : node.operands()) {
      if (!operand || !operand->isInput())
        continue;
      auto found = bound.find(operand->name().str());
      if (found == bound.end() ||
          (!found->second->isUsed() && !llvm::is_contained(rule.order, found->second->producer())))
        return unbound(node.name(), operand->name(), bound);
    }
    for (Value *result : node.results()) {
      auto old = result ? bound.find(result->name().str()) : bound.end();
      if (old != bound.end() && !llvm::is_contained(rule.order, old->second->producer()))
        return failAt(node.name(),
                      quote(result->name()) + " is an input or a constant of match, so replace cannot define it");
      if (old != bound.end())
        rule.results.emplace_back(old->second, result);
    }
  }
  for (const Value *input : rule.replace->graph().inputs())
    rule.arguments.push_back(bound.at(input->name().str()));
  if (llvm::none_of(rule.results, [&](const auto &result) { return result.first->producer() == rule.order[0]; }))
    return failAt(rule.order[0]->name(), "replace does not define " + quote(rule.order[0]->result()->name()) +
                                             ", so nothing would take its place");
  return Error::success();
}

Error readCondition(const Setting &setting, Condition &condition) {
  if (setting.kind != Setting::Kind::Map)
    return setting.error("expected a map such as {type: float, rank: 4}");
  if (Error error = setting.checkKeys({"type", "rank", "shape", "constant", "value"}, "condition"))
    return error;
  Error errors = llvm::joinErrors(read(setting, "type", condition.types), read(setting, "rank", condition.rank));
  errors = llvm::joinErrors(std::move(errors), read(setting, "shape", condition.shape));
  errors = llvm::joinErrors(std::move(errors), read(setting, "constant", condition.isConstant));
  if (Error error = llvm::joinErrors(std::move(errors), read(setting, "value", condition.numbers)))
    return error;
  std::vector<std::string> known;
  for (ElementType type : types::all())
    known.emplace_back(nameOf(type));
  for (const Name &type : condition.types)
    if (!llvm::is_contained(known, type.text))
      return failAt(type.location, "unknown type " + quote(type.text) + didYouMean(type.text, known));
  return Error::success();
}

Error readConditions(const Setting &where, const Values &bound, Rule &rule) {
  if (where.kind != Setting::Kind::Map)
    return where.error("expected a map from the names in match to conditions");
  for (auto [name, setting] : llvm::zip(where.keys, where.items)) {
    if (!bound.contains(name.text))
      return unbound(name.location, name.text, bound);
    if (Error error = readCondition(setting, rule.conditions.emplace_back(Condition{bound.at(name.text)})))
      return error;
  }
  return Error::success();
}

} // namespace

Expected<Rule> Rule::parse(const Setting &setting) {
  if (setting.kind != Setting::Kind::Map)
    return setting.error("expected a rule: a map with name, match and replace");
  if (Error error = setting.checkKeys({"name", "match", "replace", "where", "opsets", "ignore-other-attributes"},
                                      "key", " of a rule"))
    return error;
  Rule rule;
  rule.location = setting.location;
  if (Error error =
          llvm::joinErrors(readSide(setting, "match", rule.match), readSide(setting, "replace", rule.replace)))
    return error;
  if (Error error = orderNodes(rule))
    return error;
  rule.name = "rewrite-" + rule.order[0]->opType().lower();
  if (Error error =
          llvm::joinErrors(llvm::joinErrors(read(setting, "name", rule.name), read(setting, "opsets", rule.opsets)),
                           read(setting, "ignore-other-attributes", rule.ignoresOtherAttributes)))
    return error;
  const Values bound = valuesOf(rule.match->graph());
  if (Error error = linkSides(rule, bound))
    return error;
  if (Error error = setting.find("where") ? readConditions(*setting.find("where"), bound, rule) : Error::success())
    return error;
  return rule;
}

} // namespace onnxopt
