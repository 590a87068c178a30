#include "Conversions.h"

#include "IR/TensorData.h"

#include <nanobind/ndarray.h>

#include <cstring>

namespace onnxopt::python {
namespace {

using Bytes = nb::ndarray<nb::numpy, const uint8_t, nb::ndim<1>, nb::c_contig>;

template <typename Range, typename Convert> nb::list listOf(const Range &items, Convert convert) {
  nb::list list;
  for (const auto &item : items)
    list.append(convert(item));
  return list;
}

template <typename T> std::vector<T> numbersIn(nb::handle list) {
  std::vector<T> numbers;
  for (const nb::handle item : list)
    numbers.push_back(nb::cast<T>(item));
  return numbers;
}

std::vector<std::string> textsIn(nb::handle list) {
  std::vector<std::string> texts;
  for (const nb::handle item : list)
    texts.push_back(textOf(item));
  return texts;
}

void bindOperator(nb::class_<Dim> &type, const std::string &name, Dim (*compute)(const Dim &, const Dim &)) {
  for (const bool isReflected : {false, true})
    type.def(((isReflected ? "__r" : "__") + name + "__").c_str(), [=](const Dim &self, nb::handle object) {
      const std::optional<Dim> other = toDim(object);
      if (!other)
        return nb::borrow(Py_NotImplemented);
      return toPython(isReflected ? compute(*other, self) : compute(self, *other));
    });
}

} // namespace

nb::object toArray(const Tensor &tensor) {
  if (!tensor)
    return nb::none();
  if (!tensor.isReadable())
    raise("a tensor of the type " + tensor.type().str() + " cannot be read");
  nb::object data = listOf(tensor.strings(), [](StringRef text) { return toPython(text); });
  if (tensor.elementType() != ElementType::String) {
    auto view = std::make_unique<Tensor::View>(tensor);
    const StringRef bytes = view->bytes().empty() ? "" : view->bytes();
    const nb::capsule owner(view.release(), [](void *held) noexcept { delete static_cast<Tensor::View *>(held); });
    data = nb::cast(Bytes(bytes.bytes_begin(), {bytes.size()}, owner));
  }
  const nb::list dims = listOf(tensor.dims(), std::identity());
  return helper("_arrays", "to_array")(static_cast<int>(tensor.elementType()), dims, data);
}

Tensor toTensor(nb::handle array, ElementType type) {
  const nb::object parts = helper("_arrays", "to_parts")(array, static_cast<int>(type));
  const auto elementType = static_cast<ElementType>(nb::cast<int>(parts[0]));
  const std::vector<int64_t> dims = numbersIn<int64_t>(parts[1]);
  if (elementType == ElementType::String)
    return Tensor::ofStrings(dims, textsIn(parts[2]));
  const auto bytes = nb::cast<Bytes>(parts[2]);
  return Tensor::build(elementType, dims, [&](llvm::MutableArrayRef<char> out) {
    ONNXOPT_REQUIRE(out.size() == bytes.size(), "this release does not know the array's element type");
    std::memcpy(out.data(), bytes.data(), out.size());
  });
}

nb::object toPython(const Attribute &attribute, const AccessRef &access) {
  using Kind = Attribute::Kind;
  nb::list items;
  if (!attribute.reference().empty())
    return nb::none();
  switch (attribute.kind()) {
  case Kind::Int:
  case Kind::Ints:
    items = listOf(attribute.ints(), std::identity());
    break;
  case Kind::Float:
  case Kind::Floats:
    items = listOf(attribute.floats(), std::identity());
    break;
  case Kind::String:
  case Kind::Strings:
    items = listOf(attribute.strings(), [](StringRef text) { return toPython(text); });
    break;
  case Kind::Tensor:
  case Kind::Tensors:
    if (access)
      access->requireSameFiles();
    items = listOf(attribute.tensors(), toArray);
    break;
  case Kind::Graph:
  case Kind::Graphs:
    items = listOf(attribute.graphs(), [&](Graph *graph) { return GraphHandle(access, *graph); });
    break;
  default:
    return nb::none();
  }
  if (attribute.kind() > Kind::Graph)
    return items;
  return items.size() == 1 ? nb::object(items[0]) : nb::none();
}

Attribute toAttribute(StringRef name, nb::handle value) {
  using Kind = Attribute::Kind;
  const nb::object parts = helper("_arrays", "to_attribute")(name, value);
  const nb::object plain = parts[1];
  switch (static_cast<Kind>(nb::cast<int>(parts[0]))) {
  case Kind::Int:
    return Attribute::ofInt(name, nb::cast<int64_t>(plain));
  case Kind::Ints:
    return Attribute::ofInts(name, numbersIn<int64_t>(plain));
  case Kind::Float:
    return Attribute::ofFloat(name, nb::cast<float>(plain));
  case Kind::Floats:
    return Attribute::ofFloats(name, numbersIn<float>(plain));
  case Kind::String:
    return Attribute::ofString(name, textOf(plain));
  case Kind::Strings:
    return Attribute::ofStrings(name, textsIn(plain));
  default:
    return Attribute::ofTensor(name, toTensor(plain));
  }
}

nb::object toPython(const Dim &dim) {
  const std::optional<int64_t> number = dim.constant();
  return number ? nb::cast(*number) : nb::cast(dim);
}

std::optional<Dim> toDim(nb::handle object) {
  if (nb::isinstance<Dim>(object))
    return nb::cast<Dim>(object);
  if (nb::isinstance<nb::str>(object))
    return Dim::named(textOf(object));
  int64_t number = 0;
  return nb::try_cast(object, number) ? std::optional<Dim>(number) : std::nullopt;
}

nb::object dtypeToPython(const Type &type) {
  if (!type.isTensor() || nameOf(type.elementType()).empty())
    return nb::none();
  return helper("_arrays", "dtype_of")(static_cast<int>(type.elementType()));
}

ElementType toElementType(nb::handle dtype) {
  return dtype.is_none() ? ElementType::Unknown
                         : toTensor(nb::module_::import_("numpy").attr("empty")(0, dtype)).elementType();
}

nb::object shapeToPython(const Type &type) {
  return type.hasRank() ? nb::object(nb::tuple(listOf(type.shape(), [](const Dim &dim) { return toPython(dim); })))
                        : nb::none();
}

void bindDim(nb::module_ &module) {
  nb::class_<Dim> type(module, "Dim");
  type.def_prop_ro("name", [](const Dim &dim) { return dim.name().empty() ? nb::none() : nb::cast(dim.name()); })
      .def("__repr__", [](const Dim &dim) { return toPython(dim.str()); })
      .def("__hash__", [](const Dim &dim) { return nb::hash(toPython(dim.str())); })
      .def(
          "__eq__",
          [](const Dim &dim, nb::handle object) {
            const std::optional<Dim> other = toDim(object);
            return other && provablyEqual(dim, *other);
          },
          nb::arg().none());
  bindOperator(type, "add", operator+);
  bindOperator(type, "sub", operator-);
  bindOperator(type, "mul", operator*);
  bindOperator(type, "floordiv", floorDiv);
}

} // namespace onnxopt::python
