// The methods of Python's Rewriter.
#include "Bindings.h"
#include "Conversions.h"
#include "Edit.h"
#include "StatedTypes.h"

namespace onnxopt::python {
namespace {

Value &valueIn(const Edit &edit, nb::handle value) {
  if (!nb::isinstance<ValueHandle>(value))
    raiseTypeError("a value", value);
  return nb::cast<const ValueHandle &>(value).in(*edit.access);
}

/// Of values, which keep their names, or of a dictionary of names and values.
std::vector<Editor::Port> toPorts(const Edit &edit, nb::handle list) {
  std::vector<Editor::Port> ports;
  const bool isNamed = nb::isinstance<nb::dict>(list);
  for (const nb::handle item : list) {
    Value &value = valueIn(edit, isNamed ? nb::object(list[item]) : nb::borrow(item));
    if (!value.graph().isMain())
      raise(quote(value.name()) + " is not of the main graph");
    const std::string name = isNamed ? textOf(item) : value.name().str();
    if (name.empty())
      raise("a new value needs a name; give a dictionary of names and values");
    if (llvm::any_of(ports, [&](const Editor::Port &port) { return port.name == name; }))
      raise("two outputs are named " + quote(name));
    for (const Value *input : edit.access->model().graph().inputs())
      if (input->name() == name && input != &value)
        raise("an input is named " + quote(name) + " already");
    const Type type = edit.access->typeOf(value);
    if (!value.isOutput() && (!type.isKnown() || (type.isTensor() && type.elementType() == ElementType::Unknown)))
      raise(quote(name) + " cannot be an output, as its type is unknown; put a Cast after it");
    ports.push_back({&value, name, value.isOutput() ? Type() : type});
  }
  return ports;
}

void setOutputs(Edit &edit, nb::handle outputs) {
  const std::vector<Editor::Port> ports = toPorts(edit, outputs);
  if (ports.empty())
    raise("a model needs an output");
  edit.changing().setInterface(nullptr, &ports);
}

void setInitializer(Edit &edit, const ValueHandle &value, nb::handle array) {
  const Tensor old = value.in(*edit.access).initializer();
  const Type type = edit.access->typeOf(value.get());
  const Tensor tensor = toTensor(array, type.elementType());
  if (!old && contradict(type, tensor.type()))
    raise(quote(value->name()) + " is " + type.str() + ", but the array is " + tensor.type().str());
  if (old && old.dims() != tensor.dims())
    raise(quote(value->name()) + " is " + old.type().str() + ", but the array is " + tensor.type().str() +
          "; to change the shape, call replace(value, array)");
  edit.changing().setInitializer(value.get(), tensor);
  edit.access->noteEdited(value.get());
}

} // namespace

void bindRewriter(nb::module_ &module) {
  using nb::arg;
  using NodeRef = const NodeHandle &;
  auto enter = [](nb::handle self) {
    nb::cast<Edit &>(self).enter();
    return nb::borrow(self);
  };
  auto create = [](Edit &self, StringRef opType, const nb::args &operands, const nb::kwargs &attributes) {
    return ValueHandle(self.access, *self.createNode(opType, operands, attributes, 1).result());
  };
  auto createNode = [](Edit &self, StringRef opType, nb::handle operands, const nb::dict &attributes,
                       size_t results) {
    return NodeHandle(self.access, self.createNode(opType, nb::list(operands), attributes, results));
  };
  auto recreate = [](Edit &self, NodeRef node, const nb::args &operands, const nb::kwargs &changes) {
    return NodeHandle(self.access, self.recreate(node.in(*self.access), operands, changes));
  };
  auto constant = [](Edit &self, nb::handle array) {
    const Tensor tensor = toTensor(array);
    return ValueHandle(self.access, *self.rewriter().constant(tensor));
  };
  auto setAttribute = [](Edit &self, NodeRef node, StringRef name, nb::handle value) {
    const Attribute attribute = toAttribute(name, value);
    self.changing().setAttribute(node.in(*self.access), attribute);
  };
  auto importOpset = [](Edit &self, StringRef domain, int64_t version) {
    if (version < 1)
      raise("the version of an opset is at least 1");
    return self.rewriter().importOpset(canonicalDomain(domain), version);
  };
  nb::class_<Edit>(module, "Rewriter")
      .def("__enter__", enter)
      .def("__exit__", [](Edit &self, const nb::args &exception) { self.leave(exception[0].is_none()); })
      .def_ro("applied", &Edit::isApplied)
      .def_prop_ro("opset", [](Edit &self) { return self.rewriter().opset(); })
      .def("create", create)
      .def("create_node", createNode, arg("op_type"), arg("operands"), arg("attributes") = nb::dict(),
           arg("results") = 1)
      .def("recreate", recreate)
      .def("constant", constant, arg("array"))
      .def("import_opset", importOpset, arg("domain"), arg("version"))
      .def(
          "insert_before", [](Edit &self, NodeRef node) { self.rewriter().insertBefore(node.in(*self.access)); },
          arg("node"))
      .def(
          "replace_with", [](Edit &self, nb::handle results) { self.replaceRoot(results, false); }, arg("new"))
      .def(
          "replace_if_smaller", [](Edit &self, nb::handle results) { self.replaceRoot(results, true); }, arg("new"))
      .def("replace", &Edit::replace, arg("old"), arg("new"))
      .def("set_operand", &Edit::setOperand, arg("node"), arg("index"), arg("value").none())
      .def("set_attribute", setAttribute, arg("node"), arg("name"), arg("value"))
      .def("set_initializer", setInitializer, arg("value"), arg("array"))
      .def("set_outputs", setOutputs, arg("outputs"))
      .def(
          "erase", [](Edit &self, NodeRef node) { self.changing().erase(node.in(*self.access)); }, arg("node"))
      .def("decline", &Edit::decline, arg("reason") = "");
}

} // namespace onnxopt::python
