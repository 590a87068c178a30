// Asking what the runtime can run.
#include "Bindings.h"
#include "Conversions.h"
#include "Edit.h"

#include "onnxopt/Pass/Select.h"

namespace onnxopt::python {
namespace {

struct TargetHandle {
  const targets::Target *operator->() const { return &access->session().target(); }

  AccessRef access;
};

bool runs(const TargetHandle &self, StringRef qualifiedOpType, nb::handle dtype) {
  const auto [domain, opType] = selectors::splitOperator(qualifiedOpType);
  const Graph &graph = self.access->model().graph();
  if (domain.empty())
    return self->runs(graph, opType, toElementType(dtype));
  return self->runs({domain, opType, std::max<int64_t>(graph.opset(domain), 1), {toElementType(dtype)}});
}

nb::object objectionTo(const TargetHandle &self, const NodeHandle &node) {
  const CrashGuard guard;
  const Refusal refusal = self->objectionTo(node.in(*self.access), self.access->session().shapes());
  return refusal ? nb::object(toPython(refusal.reason)) : nb::none();
}

nb::object limitOrNone(int64_t limit) { return limit == INT64_MAX ? nb::none() : nb::cast(limit); }

} // namespace

void bindTarget(nb::module_ &module) {
  using nb::arg;
  nb::class_<TargetHandle>(module, "Target")
      .def_prop_ro("name", [](const TargetHandle &self) { return self->name(); })
      .def_prop_ro("is_assumed", [](const TargetHandle &self) { return self->isAssumed(); })
      .def_prop_ro("opsets",
                   [](const TargetHandle &self) {
                     return nb::make_tuple(self->needs().oldestOpset, limitOrNone(self->needs().newestOpset));
                   })
      .def_prop_ro("max_rank", [](const TargetHandle &self) { return limitOrNone(self->needs().maxRank); })
      .def_prop_ro("needs_static_shapes", [](const TargetHandle &self) { return self->needs().staticShapes; })
      .def(
          "lacks",
          [](const TargetHandle &self, nb::handle dtype) { return self->needs().lacks(toElementType(dtype)); },
          arg("dtype"))
      .def(
          "has_quirk", [](const TargetHandle &self, StringRef quirk) { return self->has(quirk); }, arg("name"))
      .def("runs", runs, arg("op_type"), arg("dtype"))
      .def("objection_to", objectionTo, arg("node"));
  boundClass<ModelHandle>().def_prop_ro("target",
                                        [](const ModelHandle &self) { return TargetHandle{self.access}; });
  boundClass<Edit>().def_prop_ro("target", [](const Edit &self) { return TargetHandle{self.access}; });
}

} // namespace onnxopt::python
