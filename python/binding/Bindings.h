// The parts of the module onnx_opt._core. python/onnx_opt/_core.pyi describes them.
#pragma once

#include "Handles.h"

#include "onnxopt/IO/ModelIO.h"

namespace onnxopt::python {

/// Graph, Node and Value.
void bindGraphs(nb::module_ &module);
void bindRewriter(nb::module_ &module);
void bindModel(nb::module_ &module);
/// Whole runs, and the command.
void bindRuns(nb::module_ &module);

/// Of a Python bytes object.
io::Serialized borrowBytes(nb::handle object);
/// What `Model.edit` returns.
nb::object startEdit(const AccessRef &access, nb::handle before, StringRef name, bool isRequired);
/// `definition` is a Pattern of the module _definitions.
Pattern patternOf(nb::handle definition);
/// Adds a list of passes and patterns from that module.
Error addDefinitions(StringRef title, nb::handle definitions, Registry &registry);
Error loadScript(StringRef path, Registry &registry);

} // namespace onnxopt::python
