#include "Ops/Schema.h"

#include "IR/Bookkeeping.h"
#include "Ops/SchemaTable.h"
#include "onnxopt/Ops/Specification.h"

#include <llvm/ADT/PointerIntPair.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringMap.h>
#include <onnx/defs/schema.h>

namespace onnxopt {

using onnx::OpSchema;

namespace {

/// Before this opset, broadcasting and many attributes worked otherwise.
constexpr int64_t oldestRewrittenOpset = 7;

int64_t newestKnownOpset(StringRef domain) {
  static const auto &ranges = onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map();
  static const int64_t ofOnnx = ranges.at("").second;
  if (domain.empty())
    return ofOnnx;
  const auto range = ranges.find(domain.str());
  return range == ranges.end() ? INT64_MAX : range->second.second;
}

/// Null for an operator that the opset lacks or has retired, or that the table has not classified.
const Definition *lookUp(StringRef domain, StringRef opType, int64_t opset) {
  if (opset <= 0 || (!domain.empty() && domain != "ai.onnx.ml") || opset > newestKnownOpset(domain))
    return nullptr;
  const Definition *definition = findDefinition(domain, opType, opset);
  return definition && definition->row && !definition->schema->Deprecated() ? definition : nullptr;
}

bool fitsParameters(ArrayRef<Value *> values, ArrayRef<OpSchema::FormalParameter> formals, int least, int most,
                    bool variadicMayBeOmitted) {
  if (std::cmp_less(values.size(), least) || std::cmp_greater(values.size(), most))
    return false;
  for (auto [index, value] : llvm::enumerate(values)) {
    const auto option = formals[std::min(index, formals.size() - 1)].GetOption();
    if (!value && option != OpSchema::Optional && !(option == OpSchema::Variadic && variadicMayBeOmitted))
      return false;
  }
  return true;
}

/// These attributes are 0 or 1. Runtimes and ONNX's inference disagree on whether another number means true.
bool isOddFlag(const Attribute &attribute) {
  static constexpr StringRef flags[] = {"align_corners",
                                        "allowzero",
                                        "antialias",
                                        "ceil_mode",
                                        "count_include_pad",
                                        "exclude_outside",
                                        "exclusive",
                                        "fmod",
                                        "input_forget",
                                        "interleaved",
                                        "inverse",
                                        "is_causal",
                                        "keepdims",
                                        "largest",
                                        "linear_before_reset",
                                        "noop_with_empty_axes",
                                        "onesided",
                                        "periodic",
                                        "reverse",
                                        "saturate",
                                        "select_last_index",
                                        "sorted",
                                        "training_mode",
                                        "upper"};
  return attribute.ints().size() == 1 && attribute.ints()[0] != 0 && attribute.ints()[0] != 1 &&
         llvm::is_contained(flags, attribute.name());
}

bool fits(const Node &node, const Definition &definition) {
  const OpSchema &schema = *definition.schema;
  if (!fitsParameters(node.operands(), schema.inputs(), schema.min_input(), schema.max_input(), false) ||
      !fitsParameters(node.results(), schema.outputs(), schema.min_output(), schema.max_output(),
                      !node.bodies().empty()))
    return false;
  for (const Attribute &attribute : node.attributes()) {
    if (!llvm::is_contained(definition.attributes, std::pair(attribute.name(), attribute.kind())) ||
        node.attribute(attribute.name()) != &attribute || isOddFlag(attribute))
      return false;
    const bool holdsNothing = attribute.tensors().empty() && attribute.graphs().empty();
    if (holdsNothing && attribute.reference().empty() &&
        (attribute.kind() == Attribute::Kind::Tensor || attribute.kind() == Attribute::Kind::Graph))
      return false;
  }
  return llvm::all_of(definition.requiredAttributes, [&](StringRef name) { return node.attribute(name); });
}

const OpSchema *schemaOf(const Node &node) {
  const Definition *definition = definitionOf(node);
  return definition ? definition->schema : nullptr;
}

/// The last formal parameter stands for all that follow it.
template <typename Formals> const auto &formalAt(const Formals &formals, size_t index) {
  return formals[std::min(index, formals.size() - 1)];
}

StringRef constraintAt(ArrayRef<OpSchema::FormalParameter> formals, size_t index) {
  return formals.empty() ? StringRef() : formalAt(formals, index).GetTypeStr();
}

/// As schemas write types, such as "seq(tensor(float))". Empty if a part is unknown, and for maps.
std::string schemaSpellingOf(const Type &type) {
  if (type.isTensor())
    return nameOf(type.elementType()).empty() ? "" : ("tensor(" + nameOf(type.elementType()) + ")").str();
  if (type.kind() != Type::Kind::Sequence && type.kind() != Type::Kind::Optional)
    return "";
  const std::string inner = schemaSpellingOf(type.inner());
  if (inner.empty())
    return "";
  return (type.kind() == Type::Kind::Sequence ? "seq(" : "optional(") + inner + ")";
}

bool allows(const OpSchema::FormalParameter &formal, Definition::TypeSet tensorTypes, const Type &type) {
  if (type.isTensor())
    return type.elementType() == ElementType::Unknown || Definition::contains(tensorTypes, type.elementType());
  const std::string spelling = schemaSpellingOf(type);
  return spelling.empty() ||
         llvm::any_of(formal.GetTypes(), [&](const std::string *allowed) { return *allowed == spelling; });
}

/// Checks the types of a node's operands, and then those of its results.
class TypeChecker {
public:
  explicit TypeChecker(function_ref<const Type &(const Value *)> typeOf) : typeOf(typeOf) {}

  /// Returns what is wrong, if anything. `verb` is "take" or "give".
  std::string check(ArrayRef<Value *> values, ArrayRef<OpSchema::FormalParameter> formals,
                    ArrayRef<Definition::TypeSet> tensorTypes, StringRef verb) {
    for (auto [index, value] : llvm::enumerate(values)) {
      if (!value)
        continue;
      const OpSchema::FormalParameter &formal = formalAt(formals, index);
      const Type &type = typeOf(value);
      if (!allows(formal, formalAt(tensorTypes, index), type))
        return ("does not " + verb + " " + spell(type)).str();
      if (!formal.GetIsHomogeneous() || !type.isTensor() || type.elementType() == ElementType::Unknown)
        continue;
      const ElementType first = bind(formal.GetTypeStr(), type.elementType());
      if (first != type.elementType())
        return ("does not mix " + nameOf(first) + " and " + nameOf(type.elementType())).str();
    }
    return "";
  }

private:
  static std::string spell(const Type &type) {
    return type.isTensor() ? nameOf(type.elementType()).str() : schemaSpellingOf(type);
  }

  /// The type that the first value under this constraint had.
  ElementType bind(StringRef constraint, ElementType type) {
    for (auto [name, first] : bound)
      if (name == constraint)
        return first;
    bound.emplace_back(constraint, type);
    return type;
  }

  function_ref<const Type &(const Value *)> typeOf;
  SmallVector<std::pair<StringRef, ElementType>, 4> bound;
};

/// Whether the node broadcasts in an opset in which its operator does not yet.
bool broadcastsTooEarly(const Node &node, const ops::Row &row, function_ref<const Type &(const Value *)> typeOf) {
  if (!row.has(ops::Property::Variadic) || node.graph().opset() >= row.opsetOf(ops::Change::Broadcasts))
    return false;
  return !llvm::all_of(node.operands().drop_front(), [&](const Value *operand) {
    return operand == node.operand(0) || sameShape(typeOf(operand), typeOf(node.operand(0)));
  });
}

bool isStandard(const Node &node, const Definition &definition) {
  const bool isTooOld =
      definition.schema->SinceVersion() < oldestRewrittenOpset && node.graph().opset() < oldestRewrittenOpset;
  return node.domain().empty() && !refersToParameter(node) &&
         (!isTooOld || node.opType() == "Constant" || node.opType() == "Identity");
}

enum class Conformance { NotLookedUp, Other, Standard };
/// What a node's `operatorCache` holds.
using Standing = llvm::PointerIntPair<const Definition *, 2, Conformance>;

/// Out of line, so that the common case of `standingOf` is small enough to inline.
[[gnu::noinline]] Standing findStanding(const Node &node) {
  const Definition *definition = lookUp(node.domain(), node.opType(), node.graph().opset(node.domain()));
  if (!definition || node.callee() || !fits(node, *definition))
    return {nullptr, Conformance::Other};
  return {definition, isStandard(node, *definition) ? Conformance::Standard : Conformance::Other};
}

Standing standingOf(const Node &node) {
  const void *&cached = operatorCacheOf(node);
  if (!cached)
    cached = findStanding(node).getOpaqueValue();
  return Standing::getFromOpaqueValue(cached);
}

} // namespace

const Definition *definitionOf(const Node &node) { return standingOf(node).getPointer(); }

bool refersToParameter(const Node &node) {
  return llvm::any_of(node.attributes(), [](const Attribute &each) { return !each.reference().empty(); });
}

bool fitsSchema(const Node &node) { return definitionOf(node) != nullptr; }

bool isNewerThanKnown(const Opset &opset) { return opset.version > newestKnownOpset(opset.domain); }

const Definition *standardDefinitionOf(const Node &node) {
  const Standing standing = standingOf(node);
  return standing.getInt() == Conformance::Standard ? standing.getPointer() : nullptr;
}

StringRef standardOp(const Node &node) { return standardDefinitionOf(node) ? node.opType() : ""; }

Refusal ops::checkSchema(const Node &node, function_ref<const Type &(const Value *)> typeOf) {
  const int64_t opset = node.graph().opset(node.domain());
  auto inOpset = [&](const Twine &what) {
    return Refusal(node.opType() + " " + what + " in opset " + Twine(opset));
  };
  const Definition *definition = definitionOf(node);
  if (!definition) {
    if (node.callee() || !ops::findStandardRow(node.domain(), node.opType()) ||
        isNewerThanKnown({node.domain().str(), opset}))
      return {};
    if (lookUp(node.domain(), node.opType(), opset))
      return inOpset("does not take these operands, results or attributes");
    return customRowOf(node) ? Refusal() : inOpset("is not defined");
  }
  TypeChecker checker(typeOf);
  std::string violation =
      checker.check(node.operands(), definition->schema->inputs(), definition->operandTypes, "take");
  if (violation.empty())
    violation = checker.check(node.results(), definition->schema->outputs(), definition->resultTypes, "give");
  if (violation.empty() && broadcastsTooEarly(node, *definition->row, typeOf))
    violation = "does not broadcast";
  return violation.empty() ? Refusal() : inOpset(violation);
}

bool opsetHas(const Graph &graph, StringRef opType, ElementType type) {
  const Definition *definition = lookUp("", opType, graph.opset());
  return definition &&
         (definition->operandTypes.empty() || Definition::contains(definition->operandTypes[0], type));
}

std::optional<Attribute> defaultAttribute(const Node &node, StringRef name) {
  if (!schemaOf(node) || !schemaOf(node)->attributes().contains(name.str()))
    return std::nullopt;
  const onnx::AttributeProto &value = schemaOf(node)->attributes().at(name.str()).default_value;
  if (value.has_i())
    return Attribute::ofInt(name, value.i());
  if (value.has_f())
    return Attribute::ofFloat(name, value.f());
  if (value.has_s())
    return Attribute::ofString(name, value.s());
  if (!value.ints().empty())
    return Attribute::ofInts(name, ArrayRef(value.ints().data(), value.ints_size()));
  return std::nullopt;
}

SmallVector<Attribute> defaultAttributes(const Node &node) {
  SmallVector<Attribute> defaults;
  if (const Definition *definition = definitionOf(node))
    for (const StringRef name : llvm::make_first_range(definition->attributes))
      if (const std::optional<Attribute> usual = defaultAttribute(node, name))
        defaults.push_back(*usual);
  llvm::sort(defaults, [](const Attribute &a, const Attribute &b) { return a.name() < b.name(); });
  return defaults;
}

StringRef operandConstraint(const Node &node, size_t index) {
  return schemaOf(node) ? constraintAt(schemaOf(node)->inputs(), index) : "";
}

StringRef resultConstraint(const Node &node, size_t index) {
  return schemaOf(node) ? constraintAt(schemaOf(node)->outputs(), index) : "";
}

bool constraintAllows(const Node &node, StringRef constraint, ElementType type) {
  const Definition *definition = definitionOf(node);
  auto isMetIn = [&](ArrayRef<OpSchema::FormalParameter> formals, ArrayRef<Definition::TypeSet> sets) {
    for (auto [formal, set] : llvm::zip(formals, sets))
      if (formal.GetTypeStr() == constraint && Definition::contains(set, type))
        return true;
    return false;
  };
  return definition && (isMetIn(definition->schema->inputs(), definition->operandTypes) ||
                        isMetIn(definition->schema->outputs(), definition->resultTypes));
}

bool meansSameAt(const Node &node, int64_t opset) {
  return opset == node.graph().opset(node.domain()) || node.callee() ||
         (fitsSchema(node) && definitionOf(node) == lookUp(node.domain(), node.opType(), opset));
}

bool isOptionalResult(const Node &node, size_t index) {
  const OpSchema *schema = schemaOf(node);
  return schema && index < schema->outputs().size() && schema->outputs()[index].GetOption() == OpSchema::Optional;
}

} // namespace onnxopt
