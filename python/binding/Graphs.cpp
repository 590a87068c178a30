// Reading graphs, nodes and values.
#include "Bindings.h"
#include "Conversions.h"

#include "onnxopt/Toolkit/PatternMatch.h"

#include <llvm/ADT/SetVector.h>

namespace onnxopt::python {
namespace {

/// Goes on after edits, also if its own node has been erased. It leaves out the nodes that are newer than itself.
struct NodeWalk {
  NodeHandle next() {
    const Graph &walked = graph.get();
    if (!std::exchange(hasStarted, true))
      node = walked.nodes().empty() ? nullptr : &*walked.nodes().begin();
    else if (node)
      node = node->next();
    while (node && node->result() && node->result()->id() >= firstNewId)
      node = node->next();
    if (!node)
      throw nb::stop_iteration();
    return {graph.access, *node};
  }

  GraphHandle graph;
  unsigned firstNewId = graph->model().numValueIds();
  Node *node = nullptr;
  bool hasStarted = false;
};

struct NodeList {
  nb::object at(nb::handle index) const {
    const nb::object all = graph.wrapAll(llvm::make_pointer_range(graph->nodes()));
    return all[index];
  }

  GraphHandle graph;
};

void bindGraph(nb::module_ &module) {
  using Self = const GraphHandle &;
  nb::class_<NodeWalk>(module, "NodeWalk")
      .def("__iter__", [](nb::handle self) { return nb::borrow(self); })
      .def("__next__", &NodeWalk::next);
  nb::class_<NodeList>(module, "NodeList")
      .def("__iter__", [](const NodeList &self) { return NodeWalk{self.graph}; })
      .def("__len__", [](const NodeList &self) { return self.graph->numNodes(); })
      .def("__getitem__", &NodeList::at);
  bindHandle<Graph>(module, "Graph")
      .def_prop_ro("nodes", [](Self self) { return NodeList{self}; })
      .def_prop_ro("inputs", [](Self self) { return self.wrapAll(self->inputs()); })
      .def_prop_ro("outputs", [](Self self) { return self.wrapAll(self->outputs()); })
      .def_prop_ro("initializers", [](Self self) { return self.wrapAll(self->initializers()); })
      .def_prop_ro("parent", [](Self self) { return self.wrap(self->parentNode()); })
      .def_prop_ro("model", [](Self self) { return ModelHandle{self.access}; })
      .def(
          "opset", [](Self self, StringRef domain) { return self->opset(canonicalDomain(domain)); },
          nb::arg("domain") = "");
}

nb::dict attributesOf(const NodeHandle &node) {
  nb::dict attributes;
  for (const Attribute &attribute : SmallVector<Attribute>(node->attributes()))
    attributes[toPython(attribute.name())] = toPython(attribute, node.access);
  return attributes;
}

nb::object attributeOf(const NodeHandle &node, StringRef name, nb::object fallback) {
  const Attribute *own = node->attribute(name);
  const std::optional<Attribute> attribute = own ? *own : defaultAttribute(node.get(), name);
  return attribute ? toPython(*attribute, node.access) : std::move(fallback);
}

void bindNode(nb::module_ &module) {
  using Self = const NodeHandle &;
  bindHandle<Node>(module, "Node")
      .def_prop_ro("op_type", [](Self self) { return self->opType(); })
      .def_prop_ro("domain", [](Self self) { return self->domain(); })
      .def_prop_ro("operands", [](Self self) { return self.wrapAll(self->operands()); })
      .def_prop_ro("results", [](Self self) { return self.wrapAll(self->results()); })
      .def_prop_ro("result", [](Self self) { return self.wrap(self->result()); })
      .def_prop_ro("attributes", attributesOf)
      .def("attribute", attributeOf, nb::arg("name"), nb::arg("default").none() = nb::none())
      .def_prop_ro("bodies", [](Self self) { return self.wrapAll(self->bodies()); })
      .def_prop_ro("graph", [](Self self) { return self.wrap(&self->graph()); })
      .def_prop_ro("is_kept", [](Self self) { return self->isKept(); })
      .def_prop_ro("commutes", [](Self self) { return ops::commutes(self.get()); })
      .def(
          "match",
          [](Self self, nb::handle tree) { return helper("_matching", "match")(self.wrap(self->result()), tree); },
          nb::arg("tree"));
}

nb::list usersOf(const ValueHandle &value) {
  llvm::SmallSetVector<Node *, 4> users;
  for (const Use &use : value->uses())
    if (use.user())
      users.insert(use.user());
  return value.wrapAll(users);
}

nb::object arrayOf(const ValueHandle &value, const Tensor &tensor) {
  if (tensor)
    value.access->requireSameFiles();
  return toArray(Tensor(tensor));
}

bool isNumber(const ValueHandle &value, double number) {
  if (constantOf(&value.get()))
    value.access->requireSameFiles();
  return matchers::matches(&value.get(), matchers::m_Number(number));
}

void bindValue(nb::module_ &module) {
  using Self = const ValueHandle &;
  auto typeOf = [](Self self) { return self.access->typeOf(self.get()); };
  auto producerWith = [](Self self, StringRef opType, size_t count) {
    return self.wrap(matchers::detail::producerWithOperands(&self.get(), opType, count));
  };
  bindHandle<Value>(module, "Value")
      .def_prop_ro("producer", [](Self self) { return self.wrap(self->producer()); })
      .def_prop_ro("users", usersOf)
      .def_prop_ro("has_one_use", [](Self self) { return self->hasOneUse(); })
      .def_prop_ro("graph", [](Self self) { return self.wrap(&self->graph()); })
      .def_prop_ro("is_input", [](Self self) { return self->isInput(); })
      .def_prop_ro("is_output", [](Self self) { return self->isOutput(); })
      .def_prop_ro("is_kept", [](Self self) { return self->isKept(); })
      .def_prop_ro("type", [=](Self self) { return toPython(typeOf(self).str()); })
      .def_prop_ro("dtype", [=](Self self) { return dtypeToPython(typeOf(self)); })
      .def_prop_ro("shape", [=](Self self) { return shapeToPython(typeOf(self)); })
      .def(
          "has_shape_of",
          [=](Self self, Self other) {
            return sameShape(typeOf(self), self.access->typeOf(other.in(*self.access)));
          },
          nb::arg("other"))
      .def_prop_ro("constant", [](Self self) { return arrayOf(self, constantOf(&self.get())); })
      .def_prop_ro("initializer", [](Self self) { return arrayOf(self, self->initializer()); })
      .def(
          "match", [](Self self, nb::handle tree) { return helper("_matching", "match")(self, tree); },
          nb::arg("tree"))
      .def("_is_number", isNumber)
      .def("_producer_with", producerWith);
}

} // namespace

void bindGraphs(nb::module_ &module) {
  bindGraph(module);
  bindNode(module);
  bindValue(module);
}

} // namespace onnxopt::python
