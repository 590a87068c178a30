#include "onnxopt/Rules/Rule.h"
#include "Rules/Reading.h"
#include "onnxopt/Ops/Specification.h"
#include "onnxopt/Pass/Select.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSet.h>

namespace onnxopt {
namespace {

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
    insertAll(bound, llvm::concat<Value *const>((*next)->operands(), (*next)->results()));
    rest.erase(next);
  }
  return rule.order.empty() ? failAt(rule.location, "match needs a node other than Constant") : Error::success();
}

Error linkSides(Rule &rule, const ValuesByName &bound) {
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
  const ValuesByName bound = valuesByName(rule.match->graph());
  if (Error error = linkSides(rule, bound))
    return error;
  if (const Setting *where = setting.find("where"))
    if (Error error = readConditions(*where, rule.match->graph()).moveInto(rule.conditions))
      return error;
  return rule;
}

} // namespace onnxopt
