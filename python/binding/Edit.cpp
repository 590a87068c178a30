#include "Edit.h"

#include "Bindings.h"
#include "Conversions.h"

#include "Pass/Roots.h"
#include "onnxopt/Ops/Specification.h"

namespace onnxopt::python {
namespace {

constexpr size_t maxResults = 1 << 16;

/// Python's own numbers have no element type, unlike NumPy's.
bool isUntyped(nb::handle operand) { return nb::cast<bool>(helper("_arrays", "is_untyped")(operand)); }

SmallVector<Attribute> toAttributes(nb::handle dictionary, llvm::SmallVectorImpl<std::string> *dropped = nullptr) {
  SmallVector<Attribute> attributes;
  for (const auto [name, value] : nb::borrow<nb::dict>(dictionary))
    if (!value.is_none())
      attributes.push_back(toAttribute(textOf(name), value));
    else if (dropped)
      dropped->push_back(textOf(name));
  return attributes;
}

} // namespace

Rewriter &Edit::rewriter() const {
  access->session();
  if (!active)
    raise("a rewriter works only inside its `with` block, or its call of a pattern", "StaleHandleError");
  return *active;
}

Rewriter &Edit::changing() {
  hasChanged = true;
  return rewriter();
}

void Edit::enter() {
  access->requireNoEdit("start an edit");
  access->requireSameFiles();
  root = before.is_none() ? nullptr : &nb::cast<const NodeHandle &>(before).in(*access);
  outcome.reset();
  isApplied = false;
  active = &access->openEdit.emplace(access->session().beginRewrite(name, root));
}

void Edit::leave(bool hasEndedNormally) {
  const CrashGuard guard;
  const Outcome end = hasEndedNormally ? outcome.value_or(rewriter().done()) : rewriter().noMatch();
  ONNXOPT_REQUIRE(access->openEdit && &rewriter() == &*access->openEdit, "only a `with` block can be left");
  Session &session = access->session();
  const Outcome undone = active->noMatch();
  active = nullptr;
  access->openEdit.reset();
  try {
    isApplied = session.endRewrite(end);
  } catch (...) {
    session.endRewrite(undone);
    throw;
  }
  if (isApplied)
    access->noteEdit();
  // The analysis takes a replacement to hold the same as what it replaces.
  if (isApplied && changesShapes)
    session.forgetShapes();
  if (const std::string fault = session.takeFault(); !fault.empty())
    raise(fault);
  if (!isApplied && end.applied() && isRequired && session.refusal())
    raise("the edit cannot be made: " + session.refusal().reason);
}

Outcome Edit::endPattern(nb::handle returned) {
  if (!returned.is_none() && !returned.is(Py_False) && !(returned.is(Py_True) && hasChanged))
    replaceRoot(returned, false);
  const bool stands = hasChanged && !returned.is(Py_False);
  const Outcome end = outcome.value_or(stands ? rewriter().done() : rewriter().noMatch());
  active = nullptr;
  return end;
}

Value *Edit::toValue(nb::handle operand, ElementType typeOfNumbers) const {
  if (operand.is_none())
    return nullptr;
  if (nb::isinstance<ValueHandle>(operand))
    return &nb::cast<const ValueHandle &>(operand).in(*access);
  if (nb::isinstance<NodeHandle>(operand))
    raiseTypeError("a value, such as the node's .result", operand);
  const Tensor tensor = toTensor(operand, isUntyped(operand) ? typeOfNumbers : ElementType::Unknown);
  return rewriter().constant(tensor);
}

SmallVector<Value *> Edit::toValues(nb::handle operands) const {
  SmallVector<Value *> values;
  for (const nb::handle operand : operands)
    values.push_back(toValue(operand));
  return values;
}

Value *Edit::numbersLike(nb::handle numbers, Value &other) const {
  if (const ElementType type = access->typeOf(other).elementType(); type != ElementType::Unknown)
    return toValue(numbers, type);
  // In a function, for one, only each call settles the type.
  Value *exact = toValue(nb::module_::import_("numpy").attr("asarray")(numbers));
  return rewriter().create("CastLike", {exact, &other});
}

/// Gives Python's numbers the type of the operand that the schema ties them to, as the 1 in Add(x, 1).
void Edit::fitNumbers(Node &node, nb::handle operands) const {
  const size_t count = std::min(nb::len(operands), node.operands().size());
  const auto untyped =
      llvm::map_to_vector(llvm::seq(count), [&](size_t index) { return isUntyped(operands[index]); });
  for (const size_t index : llvm::seq(count)) {
    const StringRef constraint = untyped[index] ? operandConstraint(node, index) : "";
    for (size_t other = 0; other < node.operands().size() && !constraint.empty(); ++other) {
      if ((other < count && untyped[other]) || !node.operand(other))
        continue;
      // An exponent has a type of its own, but should be as precise as its base.
      const bool isExponent =
          isOp(node, "Pow") && index == 1 && isReal(access->typeOf(*node.operand(0)).elementType());
      if (operandConstraint(node, other) == constraint || isExponent) {
        rewriter().setOperand(node, index, numbersLike(operands[index], *node.operand(other)));
        break;
      }
    }
  }
}

Node &Edit::createNode(StringRef qualifiedOpType, nb::handle operands, nb::handle attributes, size_t numResults) {
  if (numResults == 0 || numResults > maxResults)
    raise("a node has 1 to " + Twine(maxResults) + " results");
  const size_t dot = qualifiedOpType.rfind('.');
  const StringRef domain = dot == StringRef::npos ? "" : canonicalDomain(qualifiedOpType.take_front(dot));
  const SmallVector<Attribute> converted = toAttributes(attributes);
  const SmallVector<Value *> values = toValues(operands);
  if (!domain.empty())
    rewriter().importOpset(domain, 1);
  Node &node = rewriter().createNode(domain, qualifiedOpType.drop_front(dot + 1), values, converted, numResults);
  if (domain.empty() && !node.callee() && !isOnnxOperator(node.opType()))
    raise("ONNX has no operator " + quote(node.opType()) + suggestOperator(node.opType(), access->session()));
  fitNumbers(node, operands);
  return node;
}

Node &Edit::recreate(const Node &node, nb::handle operands, nb::handle changes) {
  SmallVector<std::string> dropped;
  const SmallVector<Attribute> attributes = toAttributes(changes, &dropped);
  const SmallVector<Value *> values =
      nb::len(operands) == 0 ? SmallVector<Value *>(node.operands()) : toValues(operands);
  Node &copy = rewriter().recreate(node, values, attributes, llvm::to_vector_of<StringRef>(dropped));
  fitNumbers(copy, operands);
  return copy;
}

/// Small values may say what shape others have, so their numbers count too.
bool Edit::areAlike(const Value &a, const Value &b) const {
  const Type type = access->typeOf(a);
  const bool isSmall = type.numElements().upperBound() <= static_cast<int64_t>(Shapes::maxContents);
  return type.saysSameAs(access->typeOf(b)) && (!isSmall || (isReal(type.elementType()) && !constantOf(&a)));
}

SmallVector<Value *> Edit::toResults(nb::handle results, ArrayRef<Value *> replaced) {
  const CrashGuard guard;
  SmallVector<Value *> values;
  if (nb::isinstance<NodeHandle>(results)) {
    llvm::append_range(values, nb::cast<const NodeHandle &>(results).in(*access).results());
  } else {
    const bool isList = nb::isinstance<nb::list>(results) || nb::isinstance<nb::tuple>(results);
    for (const nb::handle result : isList ? nb::list(results) : nb::list(nb::make_tuple(results))) {
      if (isUntyped(result) || nb::isinstance<nb::str>(result) || nb::isinstance<nb::bool_>(result))
        raiseTypeError("a value, a node or a NumPy array", result);
      values.push_back(toValue(result));
    }
    if (values.size() > replaced.size())
      raise("there are more values in the list than results to replace");
  }
  if (access->session().hasShapes())
    for (auto [from, to] : llvm::zip(replaced, values))
      changesShapes |= from && to && !areAlike(*from, *to);
  return values;
}

void Edit::replaceRoot(nb::handle results, bool mustShrink) {
  if (!root)
    raise("this edit has no node to replace; give one to edit(), or call replace(old, new)");
  Rewriter &editor = changing();
  const SmallVector<Value *> values = toResults(results, NodeHandle(access, *root)->results());
  Outcome next = mustShrink ? editor.replaceIfSmaller(values) : editor.replaceWith(values);
  if (!outcome || outcome->applied())
    outcome = std::move(next);
}

void Edit::replace(nb::handle from, nb::handle to) {
  if (nb::isinstance<NodeHandle>(from)) {
    Node &node = nb::cast<const NodeHandle &>(from).in(*access);
    return changing().replace(node, toResults(to, node.results()));
  }
  if (!nb::isinstance<ValueHandle>(from))
    raiseTypeError("a value or a node", from);
  Value &value = nb::cast<const ValueHandle &>(from).in(*access);
  const SmallVector<Value *> values = toResults(to, &value);
  if (values.size() != 1 || !values[0])
    raiseTypeError("one value", to);
  changing().replace(value, *values[0]);
}

void Edit::setOperand(const NodeHandle &node, unsigned index, nb::handle operand) {
  constexpr unsigned maxGap = 64;
  Node &changed = node.in(*access);
  if (index > changed.operands().size() + maxGap)
    throw nb::index_error("the node has no such operand");
  const Value *old = changed.operand(index);
  const ElementType type = old && isUntyped(operand) ? access->typeOf(*old).elementType() : ElementType::Unknown;
  if (&rewriter().graph() != &changed.graph())
    rewriter().insertBefore(changed);
  changing().setOperand(changed, index, toValue(operand, type));
}

void Edit::decline(StringRef reason) { outcome = rewriter().decline(reason); }

nb::object startEdit(const AccessRef &access, nb::handle before, StringRef name, bool isRequired) {
  if (!before.is_none() && !nb::isinstance<NodeHandle>(before))
    raiseTypeError("a node", before);
  return nb::cast(Edit(access, nb::borrow(before), name, isRequired));
}

} // namespace onnxopt::python
