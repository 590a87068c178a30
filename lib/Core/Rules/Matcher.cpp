#include "Rules/Matcher.h"
#include "Ops/Schema.h"
#include "onnxopt/Ops/Specification.h"
#include "onnxopt/Toolkit/PatternMatch.h"

#include <llvm/ADT/DenseSet.h>

namespace onnxopt {

using namespace matchers;

namespace {

bool equalsConstant(const Node &written, const Value *value) {
  if (written.attributes().size() != 1)
    return false;
  const Attribute &attribute = written.attributes()[0];
  const Tensor tensor = constantOf(value);
  if (attribute.tensors().empty())
    return attribute.floats().empty() ? holdsNumbers(tensor, SmallVector<double>(attribute.ints()))
                                      : holdsNumbers(tensor, SmallVector<double>(attribute.floats()));
  const Tensor &wanted = attribute.tensors()[0];
  return wanted.equals(tensor) || (wanted.isNumeric() && holdsNumbers(tensor, wanted.reals()) &&
                                   (wanted.numElements() == 1 || wanted.dims() == tensor.dims()));
}

bool saysSame(const Attribute &a, const Attribute &b) {
  const bool isNumber = a.kind() == Attribute::Kind::Int && b.kind() == Attribute::Kind::Float;
  return isNumber ? !a.ints().empty() && !b.floats().empty() && static_cast<float>(a.ints()[0]) == b.floats()[0]
                  : a.renamed(b.name()).equals(b);
}

class RuleMatcher {
public:
  RuleMatcher(const Rule &rule, Node &root, Shapes &shapes, Refusal &refusal)
      : rule(rule), root(root), shapes(shapes), refusal(refusal) {}

  /// Tries every way to extend `match` by the rule's next node.
  std::optional<Match> extend(const Match &match) {
    if (match.nodes.size() == rule.order.size())
      return accept(match);
    const Node &written = *rule.order[match.nodes.size()];
    for (Node *node : candidatesFor(written, match)) {
      if (!node || !fits(written, *node, match))
        continue;
      for (const bool isSwapped : {false, true}) {
        Match longer = match;
        longer.nodes.push_back(node);
        if ((!isSwapped || ops::commutes(*node)) && bindNode(written, *node, isSwapped, longer))
          if (auto whole = extend(longer))
            return whole;
      }
    }
    return std::nullopt;
  }

private:
  bool fits(const Node &written, Node &node, const Match &match) const {
    const bool isMalformed = node.domain().empty() && standardOp(node).empty() && isOnnxOperator(node.opType());
    return node.opType() == written.opType() && node.domain() == written.domain() && !isMalformed &&
           !node.isKept() && &node.graph() == &root.graph() && !llvm::is_contained(match.nodes, &node);
  }

  SmallVector<Node *> candidatesFor(const Node &written, const Match &match) const {
    if (match.nodes.empty())
      return {&root};
    for (const Value *result : written.results()) {
      const Value *value = match.values.lookup(result);
      if (!value)
        continue;
      if (!value->producer() || !fits(written, *value->producer(), match))
        ONNXOPT_DEBUG("expected " + written.opType() + " for " + quote(result->name()) + ", but found " +
                      describeOrigin(value));
      return {value->producer()};
    }
    for (const Value *operand : written.operands())
      if (const Value *value = match.values.lookup(operand))
        return llvm::map_to_vector(value->uses(), std::mem_fn(&Use::user));
    return {};
  }

  static bool bind(const Value *written, Value *value, Match &match) {
    auto mismatch = [&](const Twine &expected) { return matchers::detail::mismatch(value, expected); };
    if (!written || !value)
      return (!written && !value) ||
             mismatch(written ? "a value for " + quote(written->name()) : "no further operand");
    const Node *source = written->producer();
    const bool isSameValue = match.values.try_emplace(written, value).first->second == value;
    // Equal constants need not be one value.
    if (source && source->opType() == "Constant")
      return equalsConstant(*source, value) || mismatch("the constant '" + written->name() + "'");
    return isSameValue || mismatch("'" + written->name() + "' again");
  }

  static bool bindNode(const Node &written, const Node &node, bool isSwapped, Match &match) {
    for (size_t i = 0; i < std::max(written.operands().size(), node.operands().size()); ++i)
      if (!bind(written.operand(i), node.operand(isSwapped && i < 2 ? 1 - i : i), match))
        return false;
    for (size_t i = 0; i < written.results().size(); ++i)
      if (written.result(i) && !bind(written.result(i), node.result(i), match))
        return false;
    // How many results there are decides what a Split computes.
    return node.opType() != "Split" || written.results().size() == node.results().size();
  }

  Refusal bindAttributes(const Node &written, const Node &node, Match &match) const {
    for (const Attribute &wanted : written.attributes()) {
      const auto actual =
          node.attribute(wanted.name()) ? *node.attribute(wanted.name()) : defaultAttribute(node, wanted.name());
      const auto &expected = wanted.reference().empty()
                                 ? std::optional(wanted)
                                 : match.attributes.try_emplace(wanted.reference(), actual).first->second;
      if (actual.has_value() != expected.has_value() || (actual && !saysSame(*expected, *actual)))
        return Refusal("the attribute " + quote(wanted.name()) + " of " + node.describe() + " has another value");
    }
    if (rule.ignoresOtherAttributes)
      return {};
    for (const Attribute &attribute : node.attributes())
      if (const auto fallback = defaultAttribute(node, attribute.name());
          !written.attribute(attribute.name()) && !(fallback && fallback->equals(attribute)))
        return Refusal(node.describe() + " has the attribute " + quote(attribute.name()) +
                       ", which the rule does not mention; see ignore-other-attributes");
    return {};
  }

  /// Whether the replacement would read something that is computed from one of its own results.
  bool makesCycle(const Match &match) const {
    llvm::SmallDenseSet<const Value *> results, seen;
    const Node *first = &root;
    for (const auto &result : rule.results) {
      const Value *value = *results.insert(match.values.lookup(result.first)).first;
      if (value->producer()->isBefore(*first))
        first = value->producer();
    }
    auto pending =
        llvm::map_to_vector(rule.arguments, [&](Value *argument) { return match.values.lookup(argument); });
    while (!pending.empty()) {
      const Value *value = pending.pop_back_val();
      if (results.contains(value))
        return true;
      if (value && value->producer() && &value->graph() == &root.graph() && first->isBefore(*value->producer()) &&
          seen.insert(value).second)
        value->producer()->forEachRead([&](Value &read) { pending.push_back(&read); });
    }
    return false;
  }

  Refusal check(Match &match) const {
    for (auto [written, node] : llvm::zip(rule.order, match.nodes))
      if (Refusal ofAttributes = bindAttributes(*written, *node, match))
        return ofAttributes;
    if (Refusal ofConditions = checkConditions(rule.conditions, match, shapes))
      return ofConditions;
    return Refusal::unless(!makesCycle(match), "the replacement would depend on its own result");
  }

  std::optional<Match> accept(Match match) const {
    Refusal found = check(match);
    if (!found)
      return match;
    refusal = std::move(found);
    return std::nullopt;
  }

  const Rule &rule;
  Node &root;
  Shapes &shapes;
  Refusal &refusal;
};

} // namespace

bool holdsNumbers(const Tensor &tensor, ArrayRef<double> numbers) {
  return tensor && tensor.isNumeric() && tensor.numElements() == std::ssize(numbers) &&
         llvm::all_of(llvm::zip(tensor.reals(), numbers), [&](const auto &pair) {
           const auto [actual, wanted] = pair;
           return actual == wanted || isAbout(actual, wanted, tensor.elementType());
         });
}

std::optional<Match> findMatch(const Rule &rule, Node &root, Shapes &shapes, Refusal &refusal) {
  return RuleMatcher(rule, root, shapes, refusal).extend(Match());
}

} // namespace onnxopt
