#include "Analysis/Work.h"

#include "onnxopt/Ops/Operators.h"

namespace onnxopt {

Dim multiplyAddsOf(const Node &node, Shapes &shapes) {
  const ops::Row *row = ops::rowOf(node);
  if (!row)
    return 0;
  auto type = [&](size_t operand) -> const Type & { return shapes.typeOf(node.operand(operand)); };
  const Dim results = shapes.typeOf(node.result()).numElements();
  if (row->axes == ops::AxisRule::Attention) {
    const Dim positions = type(1).dim(-2) + (node.operand(4) ? type(4).dim(-2) : 0);
    return (type(0).numElements() + results) * positions;
  }
  if (row->axes == ops::AxisRule::LSTM)
    return type(0).dim(0) * type(0).dim(1) * (type(1).numElements() + type(2).numElements());
  if (row->kind != ops::Kind::LinearLayer)
    return 0;
  if (row->axes != ops::AxisRule::FirstOnly)
    return results * type(0).dim(node.intAttribute("transA", 0) != 0 ? -2 : -1);
  const Type &filters = type(row->operandWith(ops::Role::Weight).value_or(1));
  const Dim perFilter = filters.rank() > 0 ? product(filters.shape().drop_front()) : Dim();
  return (isOp(node, "ConvTranspose") ? type(0).numElements() : results) * perFilter;
}

} // namespace onnxopt
