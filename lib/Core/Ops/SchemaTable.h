// libonnx's schemas, each made when it is first asked for. Its own registry makes all of them at once, which takes
// longer than most runs.
#pragma once

#include "onnxopt/IR/Attribute.h"
#include "onnxopt/Table/Row.h"

namespace onnx {
class OpSchema;
}

namespace onnxopt {

/// One version of one of ONNX's operators.
struct Definition {
  /// The tensor types that an operand or a result may have, with one bit for each ElementType.
  using TypeSet = uint64_t;
  static bool contains(TypeSet set, ElementType type) {
    return static_cast<uint32_t>(type) < 64 && (set >> static_cast<uint32_t>(type) & 1) != 0;
  }

  const onnx::OpSchema *schema;
  /// Null if the operator table has not classified this version.
  const ops::Row *row;
  /// One for each formal operand and result of the schema.
  SmallVector<TypeSet> operandTypes, resultTypes;
  SmallVector<std::pair<StringRef, Attribute::Kind>, 0> attributes = {};
  SmallVector<StringRef, 0> requiredAttributes = {};
  /// The name of each formal operand's type, such as "T". Operands of one name have one type.
  SmallVector<StringRef, 0> operandConstraints = {};
  size_t numRequiredOperands = 0;
};

/// The operator as it is in `opset`, even if deprecated there; null if there is none.
const Definition *findDefinition(StringRef domain, StringRef opType, int64_t opset);
const onnx::OpSchema *findSchema(StringRef domain, StringRef opType, int64_t opset);

struct SchemaName {
  StringRef domain, opType;
  int64_t version;
};
/// Every version of every operator in the domains "" and "ai.onnx.ml".
std::vector<SchemaName> allSchemaNames();

} // namespace onnxopt
