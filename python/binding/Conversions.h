// Tensors, attributes and shapes as NumPy's and Python's own types.
#pragma once

#include "Handles.h"

namespace onnxopt::python {

/// A read-only array over the tensor's own bytes, wherever NumPy has the element type. None for a null tensor.
nb::object toArray(const Tensor &tensor);
/// Copies anything that NumPy makes an array of. With a known `type`, the numbers are converted to it.
Tensor toTensor(nb::handle array, ElementType type = ElementType::Unknown);

/// `access` may be null for an attribute without graphs.
nb::object toPython(const Attribute &attribute, const AccessRef &access);
Attribute toAttribute(StringRef name, nb::handle value);

/// An int if it is constant.
nb::object toPython(const Dim &dim);
/// Of an int, a Dim or a name.
std::optional<Dim> toDim(nb::handle object);
/// None if it is unknown, or the type is no tensor's.
nb::object dtypeToPython(const Type &type);
/// Of anything that NumPy takes for a dtype.
ElementType toElementType(nb::handle dtype);
/// A tuple of int and Dim, or None if the rank is unknown.
nb::object shapeToPython(const Type &type);
void bindDim(nb::module_ &module);

} // namespace onnxopt::python
