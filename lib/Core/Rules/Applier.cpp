#include "onnxopt/Rules/Applier.h"
#include "Rules/Matcher.h"
#include "onnxopt/Ops/Specification.h"
#include "onnxopt/Pass/Select.h"
#include "onnxopt/Transforms/ValueInfo.h"

namespace onnxopt {

using namespace builders;

namespace {

/// A rewrite whose nodes have all been made by rules is one generation after the oldest of them.
constexpr unsigned maxGenerations = 100;

Node &build(const Node &written, ArrayRef<Value *> operands, const Rule &rule, const Match &match,
            Rewriter &rewriter) {
  SmallVector<Attribute> attributes;
  for (const Attribute &attribute : written.attributes())
    if (const auto &value =
            attribute.reference().empty() ? std::optional(attribute) : match.attributes.at(attribute.reference()))
      attributes.push_back(value->renamed(attribute.name()));
  auto stated = llvm::find_if(rule.opsets, [&](const auto &entry) { return entry.first.text == written.domain(); });
  if (!written.domain().empty())
    rewriter.importOpset(written.domain(), stated == rule.opsets.end() ? 1 : stated->second);
  return rewriter.createNode(written.domain(), written.opType(), operands, attributes, written.results().size());
}

} // namespace

std::vector<Pattern> Applier::patternsOf(ArrayRef<Rule> rules) {
  std::vector<Pattern> patterns;
  for (const Rule &rule : rules) {
    auto applyRule = [this, &rule](Node &root, Rewriter &rewriter) { return apply(rule, root, rewriter); };
    patterns.emplace_back(rule.name, "", rule.order[0]->qualifiedOpType().c_str(), applyRule).allowGrowth();
  }
  return patterns;
}

Outcome Applier::apply(const Rule &rule, Node &root, Rewriter &rewriter) {
  Refusal refusal;
  const auto match = failure.empty() ? findMatch(rule, root, rewriter.shapes(), refusal) : std::nullopt;
  if (!match)
    return rewriter.decline(refusal);
  // A node that stays for the sake of its other results has been served.
  if (llvm::none_of(rule.results, [&](const auto &result) { return match->values.lookup(result.first)->isUsed(); }))
    return rewriter.noMatch();
  last = &rule;
  rewriter.waiveTarget();
  const unsigned generation =
      std::ranges::min(llvm::map_to_vector(match->nodes, [&](Node *node) { return generations.lookup(node); })) + 1;
  if (generation > maxGenerations)
    return stop(rule.location, neverEnds(), rewriter);

  llvm::DenseMap<const Value *, Value *> values;
  for (auto [input, argument] : llvm::zip(rule.replace->graph().inputs(), rule.arguments))
    values[input] = match->values.lookup(argument);
  for (const Node &written : rule.replace->graph().nodes()) {
    const auto operands =
        llvm::map_to_vector(written.operands(), [&](Value *operand) { return values.lookup(operand); });
    if (written.qualifiedOpType() == "Identity" && operands.size() == 1 && operands[0]) {
      values[written.result()] = operands[0];
      continue;
    }
    const Node &node = build(written, operands, rule, *match, rewriter);
    if (node.domain().empty() && resultConstraint(node, 0).empty() && isOnnxOperator(node.opType()))
      return stop(written.name(),
                  "this node does not fit " + node.opType() + " in opset " + Twine(rewriter.opset()), rewriter);
    generations[&node] = generation;
    for (auto [from, to] : llvm::zip(written.results(), node.results()))
      values[from] = from ? to : nullptr;
  }
  for (auto [old, now] : rule.results) {
    Value &from = *match->values.lookup(old), &to = *values.lookup(now);
    const Type type = bestType(from.statedType(), rewriter.typeOf(&from), {.names = true});
    // Only what a model states tells the type of a custom operator's result.
    if (to.producer() && standardOp(*to.producer()).empty() && isComplete(type) && !from.isOutput())
      rewriter.stateType(to, type);
    if (!(isOp(*from.producer(), "Identity") && from.producer()->operand(0) == &to &&
          rewriter.needsIdentity(from, to)))
      rewriter.replace(from, to);
  }
  return rewriter.done();
}

std::string Applier::neverEnds() const {
  return "the rule " + quote(last->name) + " would apply for ever: what it makes is matched again";
}

Outcome Applier::stop(StringRef place, const Twine &message, Rewriter &rewriter) {
  location = place.str();
  failure = message.str();
  return rewriter.noMatch();
}

} // namespace onnxopt
