// A model's local functions: reading them, inlining a call, and making one of some nodes.
#include "Bindings.h"
#include "Edit.h"

#include "onnxopt/Pass/Select.h"
#include "onnxopt/Transforms/Pieces.h"

#include <llvm/ADT/SetVector.h>

namespace onnxopt::python {
namespace {

using FunctionHandle = Handle<Function>;

nb::list inlineCall(Edit &edit, const NodeHandle &handle) {
  Node &call = handle.in(*edit.access);
  if (!call.callee())
    raise(call.describe() + " calls no function of the model");
  edit.rewriter().insertBefore(call);
  return handle.wrapAll(edit.rewriter().inlineCall(call));
}

NodeHandle outline(Edit &edit, StringRef qualifiedName, nb::handle given) {
  const auto [domain, name] = selectors::splitOperator(qualifiedName);
  if (domain.empty())
    raise("a function needs a domain, as in 'com.acme." + name + "'");
  llvm::SetVector<Node *> inside;
  for (const nb::handle node : given) {
    if (!nb::isinstance<NodeHandle>(node))
      raiseTypeError("a node", node);
    inside.insert(&nb::cast<const NodeHandle &>(node).in(*edit.access));
  }
  if (inside.empty() ||
      llvm::any_of(inside, [&](const Node *node) { return &node->graph() != &inside.front()->graph(); }))
    raise("a function is made of one or more nodes of one graph");
  SmallVector<Node *> nodes(inside.getArrayRef());
  llvm::sort(nodes, [](const Node *a, const Node *b) { return a->isBefore(*b); });

  const auto [inputs, outputs] = pieces::boundaryOf(nodes);
  if (outputs.empty())
    raise("nothing outside these nodes reads their results");
  Rewriter &rewriter = edit.changing();
  rewriter.insertBefore(*nodes.back());
  rewriter.importOpset(domain, 1);
  rewriter.createFunction(domain, name, inputs, nodes, outputs);
  Node &call = rewriter.createNode(domain, name, inputs, {}, outputs.size());
  for (auto [old, result] : llvm::zip_equal(outputs, call.results()))
    rewriter.replace(*old, *result);
  return {edit.access, call};
}

} // namespace

void bindFunctions(nb::module_ &module) {
  bindHandle<Function>(module, "Function")
      .def_prop_ro("domain", [](const FunctionHandle &self) { return self->domain(); })
      .def_prop_ro("body", [](const FunctionHandle &self) { return self.wrap(&self->body()); });
  boundClass<NodeHandle>().def_prop_ro("callee", [](const NodeHandle &self) { return self.wrap(self->callee()); });
  boundClass<GraphHandle>().def_prop_ro("function",
                                        [](const GraphHandle &self) { return self.wrap(self->function()); });
  boundClass<ModelHandle>().def_prop_ro("functions", [](const ModelHandle &self) {
    const Model &model = self.access->model();
    return GraphHandle(self.access, model.graph()).wrapAll(model.functions());
  });
  boundClass<Edit>()
      .def("inline", inlineCall, nb::arg("call"))
      .def("outline", outline, nb::arg("name"), nb::arg("nodes"));
}

} // namespace onnxopt::python
