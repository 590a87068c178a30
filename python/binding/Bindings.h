// The parts of the module onnx_opt._core. python/onnx_opt/_core.pyi describes them.
#pragma once

#include "Handles.h"

#include "onnxopt/IO/ModelIO.h"

namespace onnxopt::python {

template <typename T> nb::class_<Handle<T>> bindHandle(nb::module_ &module, const char *name) {
  nb::class_<Handle<T>> type(module, name);
  auto equals = [](const Handle<T> &self, nb::handle other) {
    return nb::isinstance<Handle<T>>(other) && self.isSameAs(nb::cast<const Handle<T> &>(other));
  };
  type.def("__eq__", equals, nb::arg().none())
      .def("__hash__", &Handle<T>::hash)
      .def("__repr__", [](nb::handle self) { return helper("_printing", "describe")(self); })
      .def_prop_ro("name", [](const Handle<T> &self) { return self->name(); })
      .def_prop_ro("is_erased", &Handle<T>::hasBeenErased);
  return type;
}

/// A class that an earlier part has bound, to add to it.
template <typename T> nb::class_<T> boundClass() { return nb::borrow<nb::class_<T>>(nb::type<T>()); }

/// Graph, Node and Value.
void bindGraphs(nb::module_ &module);
void bindRewriter(nb::module_ &module);
void bindModel(nb::module_ &module);
void bindAnalyses();
void bindFunctions(nb::module_ &module);
void bindOperators(nb::module_ &module);
void bindTarget(nb::module_ &module);
/// Whole runs, and the command.
void bindRuns(nb::module_ &module);

/// Of a Python bytes object.
io::Serialized borrowBytes(nb::handle object);
/// What `Model.edit` returns.
nb::object startEdit(const AccessRef &access, nb::handle before, StringRef name, bool isRequired);
/// `definition` is a Pattern of the module _definitions.
Pattern patternOf(nb::handle definition);
Registry::AnalysisEntry analysisEntryOf(nb::handle definition);
/// Of an Operator of the module _operators.
ops::Row toRow(nb::handle definition);
/// Adds a list of passes, patterns, analyses and operators.
Error addDefinitions(StringRef title, nb::handle definitions, Registry &registry);
Error loadScript(StringRef path, Registry &registry);

} // namespace onnxopt::python
