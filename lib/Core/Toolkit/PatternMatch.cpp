#include "onnxopt/Toolkit/PatternMatch.h"

#include "onnxopt/Ops/Specification.h"

namespace onnxopt::matchers {

Node *detail::producerWithOperands(const Value *value, StringRef qualifiedOpType, size_t count) {
  Node *node = value ? value->producer() : nullptr;
  if (!node || node->isKept() || node->isErased() || node->result() != value)
    return nullptr;
  const bool isSameOperator =
      node->domain().empty() ? node->opType() == qualifiedOpType : node->qualifiedOpType() == qualifiedOpType;
  if (!isSameOperator)
    return nullptr;
  if (node->domain().empty() && standardOp(*node).empty() && isOnnxOperator(node->opType()))
    return nullptr;
  for (size_t extra = count; extra < node->operands().size(); ++extra)
    if (node->operand(extra))
      return nullptr;
  return node;
}

} // namespace onnxopt::matchers
