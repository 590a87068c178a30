#include "Shapes/Follower.h"
#include <llvm/ADT/StringExtras.h>

namespace onnxopt {

using namespace builders;

std::string describeConstant(const Value &value, Shapes &shapes) {
  constexpr size_t maxShown = 8;
  const Shape *contents = shapes.contentsOf(&value);
  if (!contents || contents->size() > maxShown)
    return quote(value.name()) + ", " + shapes.typeOf(&value).str() + ",";
  return quote(value.name()) + " = [" + llvm::join(llvm::map_range(*contents, std::mem_fn(&Dim::str)), ", ") + "]";
}

Follower::Follower(const ResizedAxes &axes, Readings &readings, Rewriter &rewriter)
    : readings(readings), rewriter(rewriter), probes(axes, rewriter), factors(probes, rewriter.shapes()) {
  for (Value *input : llvm::make_first_range(axes))
    llvm::append_range(seen, factorsOf(input));
}

void Follower::visitAll(ArrayRef<Node *> nodes) {
  for (Node *node : nodes)
    if (probes.reach(*node))
      visit(*node);
}

void Follower::visit(Node &node) {
  for (Graph *body : node.bodies())
    visitAll(llvm::to_vector(llvm::make_pointer_range(body->nodes())));
  rewriter.insertBefore(node);
  const size_t numCreated = rewriter.createdNodes().size();
  Node &repaired = repair(node);
  for (Node *created : SmallVector<Node *>(rewriter.createdNodes().drop_front(numCreated)))
    probes.extendOver(*created);
  if (&repaired == &node)
    probes.extendOver(node);
  factors.handOn(repaired);
  for (Value *result : repaired.results())
    llvm::append_range(seen, factorsOf(result));
}

Node &Follower::repair(Node &node) {
  const StringRef opType = standardOp(node);
  if (opType == "Slice")
    return repairSlice(node);
  if (opType == "AveragePool" || opType == "MaxPool" || opType == "LpPool")
    return repairPool(node);
  if (ops::is(node, ops::Kind::Reshaping))
    repairReshape(node);
  else if (opType == "Resize")
    repairResize(node);
  else if (opType == "Expand")
    repairExpand(node);
  else if (opType == "TopK")
    repairSort(node);
  else if (ops::is(node, ops::Kind::Broadcasting) || opType == "Clip" || opType == "Gemm")
    repairNumbers(node);
  else if (opType == "ConvTranspose" && node.attribute("output_shape") && follows(node.operand(0)))
    decline("the attribute output_shape of " + node.describe() + " cannot follow the new size");
  else if (opType != "Pad" && opType != "Split")
    checkOtherOperands(node);
  return node;
}

Factors Follower::factorsOf(Value *value) const {
  Factors own;
  for (const int64_t axis : allAxes(rankOf(value)))
    if (ProbedLength length = probes.lengthOf(value, axis); length.follows())
      own.push_back({std::move(length), value, axis});
  return own;
}

const Factor *Follower::earlierLength(const Node &node, int64_t old, const ProbedLength &own, int64_t axis) const {
  for (const Factor &factor : llvm::reverse(seen)) {
    const bool isAlike = own.follows() ? factor.length.followed() == own.followed()
                                       : factor.axis == axis && rankOf(factor.value) == rankOf(node.result());
    if (factor.length.old.is(old) && isAlike && factor.value->graph().encloses(node.graph()))
      return &factor;
  }
  return nullptr;
}

Term Follower::grown(int64_t old, ArrayRef<Factor> own) {
  Term length;
  int64_t divisor = 1;
  for (const Factor &factor : own) {
    const Term now = op("Shape", Term(rewriter, factor.value)).gather(0, factor.axis);
    length = length ? length * now : now;
    divisor *= required(factor.length.old.constant(),
                        "the old shape of " + quote(factor.value->name()) + " is not known; run shrink first");
  }
  const int64_t common = std::gcd(old, divisor), times = old / common, over = divisor / common;
  return length * static_cast<double>(times) / static_cast<double>(over);
}

void Follower::setEntries(Node &node, unsigned operand, const Entries &entries) {
  if (entries.empty())
    return;
  const Term target(rewriter, node.operand(operand));
  Terms pieces;
  for (const int64_t index : allAxes(target.staticLength(0))) {
    const auto number = probes.fixedEntryOf(target.value(), index);
    if (entries.contains(index))
      pieces.push_back(entries.at(index));
    else
      pieces.push_back(number ? Term(rewriter, rewriter.int64s(*number)) : target.gather(0, index));
  }
  rewriter.setOperand(node, operand, concat(pieces, 0).value());
}

Node &Follower::replace(Node &node, Value *result) {
  rewriter.replace(node, result);
  return *result->producer();
}

bool Follower::cameFromSize(const Node &node, unsigned operand, bool canFollow) {
  const Value *constant = node.operand(operand);
  const std::string subject =
      constant ? "the constant " + describeConstant(*constant, rewriter.shapes()) : "an attribute";
  return readings.follows(node, subject + " came from the old size", canFollow);
}

} // namespace onnxopt
