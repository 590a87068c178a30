#include "IR/Encoding/ShapeOperands.h"

#include "onnxopt/Table/Row.h"

#include <llvm/ADT/DenseSet.h>

namespace onnxopt {
namespace {

/// Integer vectors up to this length may reach a shape through arithmetic, or be read by an unknown operator.
constexpr int64_t maxShapeLength = 64;

bool decidesShapes(const Node &user, size_t operand) {
  const ops::Row *row = ops::findStandardRow(user.domain(), user.opType());
  if (!row)
    row = ops::findVendorRow(user.domain(), user.opType());
  return row && (row->roleOf(operand) == ops::Role::Sizes || row->roleOf(operand) == ops::Role::Axes);
}

} // namespace

bool isReadByShapeInference(const Value &value, const Tensor &tensor) {
  if (tensor.rank() > 1)
    return false;
  const bool isIndex = tensor.elementType() == ElementType::Int64 || tensor.elementType() == ElementType::Int32;
  if (isIndex && tensor.numElements() <= maxShapeLength)
    return true;
  SmallVector<const Value *> pending = {&value};
  llvm::DenseSet<const Value *> seen;
  while (!pending.empty())
    for (const Use &use : pending.pop_back_val()->uses()) {
      if (!use.user())
        continue;
      if (decidesShapes(*use.user(), use.index()))
        return true;
      const Function *callee = use.user()->callee();
      if (!callee || use.index() >= callee->body().inputs().size())
        continue;
      if (const Value *parameter = callee->body().inputs()[use.index()]; seen.insert(parameter).second)
        pending.push_back(parameter);
    }
  return false;
}

} // namespace onnxopt
