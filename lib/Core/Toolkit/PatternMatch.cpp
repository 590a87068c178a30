#include "onnxopt/Toolkit/PatternMatch.h"

#include "Ops/Schema.h"
#include "onnxopt/Ops/Specification.h"

namespace onnxopt::matchers {

bool detail::mismatch(const Value *value, const Twine &expected) {
  ONNXOPT_DEBUG("expected " + expected + ", but found " + describeOrigin(value));
  return false;
}

bool detail::isNumber(const Value *value, double number) {
  const std::optional<double> actual = scalarOf(value);
  if (actual && (*actual == number || isAbout(actual, number, constantOf(value).elementType())))
    return true;
  return debug::isOn() && detail::mismatch(value, "the number " + spellNumber(number));
}

Node *detail::producerWithOperands(const Value *value, StringRef qualifiedOpType, size_t count) {
  auto isMatch = [&](const Node &node) {
    if (node.isKept() || node.isErased() || node.result() != value)
      return false;
    if (!node.domain().empty())
      return node.qualifiedOpType() == qualifiedOpType;
    return node.opType() == qualifiedOpType && (!standardOp(node).empty() || !isOnnxOperator(node.opType()));
  };
  Node *node = value ? value->producer() : nullptr;
  if (!node || !isMatch(*node)) {
    detail::mismatch(value, qualifiedOpType);
    return nullptr;
  }
  if (count < node->operands().size() && std::ranges::any_of(node->operands().drop_front(count), std::identity())) {
    ONNXOPT_DEBUG(node->describe() + " has more than " + Twine(count) + " operands");
    return nullptr;
  }
  return node;
}

} // namespace onnxopt::matchers
