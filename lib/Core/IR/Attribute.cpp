#include "IR/AttributeData.h"

#include <llvm/ADT/STLExtras.h>

#include <bit>

namespace onnxopt {

using detail::AttributeData;

namespace {

template <typename List, typename T>
Attribute make(StringRef name, Attribute::Kind kind, List AttributeData::*list, ArrayRef<T> values) {
  auto data = std::make_shared<AttributeData>();
  data->name = name.str();
  data->kind = kind;
  ((*data).*list).assign(values.begin(), values.end());
  return Attribute(std::move(data));
}

} // namespace

Attribute Attribute::ofInt(StringRef name, int64_t value) {
  return make(name, Kind::Int, &AttributeData::ints, ArrayRef(value));
}
Attribute Attribute::ofInts(StringRef name, ArrayRef<int64_t> values) {
  return make(name, Kind::Ints, &AttributeData::ints, values);
}
Attribute Attribute::ofFloat(StringRef name, float value) {
  return make(name, Kind::Float, &AttributeData::floats, ArrayRef(value));
}
Attribute Attribute::ofFloats(StringRef name, ArrayRef<float> values) {
  return make(name, Kind::Floats, &AttributeData::floats, values);
}
Attribute Attribute::ofString(StringRef name, StringRef value) {
  return make(name, Kind::String, &AttributeData::strings, ArrayRef<std::string>(value.str()));
}
Attribute Attribute::ofStrings(StringRef name, ArrayRef<std::string> values) {
  return make(name, Kind::Strings, &AttributeData::strings, values);
}
Attribute Attribute::ofTensor(StringRef name, const Tensor &value) {
  return make(name, Kind::Tensor, &AttributeData::tensors, ArrayRef(value));
}

StringRef Attribute::name() const { return shared->name; }
Attribute::Kind Attribute::kind() const { return shared->kind; }
StringRef Attribute::reference() const { return shared->reference; }
ArrayRef<int64_t> Attribute::ints() const { return shared->ints; }
ArrayRef<float> Attribute::floats() const { return shared->floats; }
ArrayRef<std::string> Attribute::strings() const { return shared->strings; }
ArrayRef<Tensor> Attribute::tensors() const { return shared->tensors; }
ArrayRef<SparseTensor> Attribute::sparseTensors() const { return shared->sparseTensors; }
ArrayRef<Graph *> Attribute::graphs() const { return shared->graphs; }

Attribute Attribute::renamed(StringRef name) const {
  auto copy = std::make_shared<AttributeData>(*shared);
  copy->name = name.str();
  return Attribute(std::move(copy));
}

bool Attribute::equals(const Attribute &other) const {
  const AttributeData &a = data(), &b = other.data();
  auto sameBits = [](float x, float y) { return std::bit_cast<uint32_t>(x) == std::bit_cast<uint32_t>(y); };
  auto sameTensor = [](const Tensor &x, const Tensor &y) { return x.equals(y); };
  auto sameSparse = [](const SparseTensor &x, const SparseTensor &y) {
    return x.dims == y.dims && x.values.equals(y.values) && x.indices.equals(y.indices);
  };
  return a.name == b.name && a.kind == b.kind && a.kind != Kind::Unknown && a.reference == b.reference &&
         a.ints == b.ints && a.strings == b.strings && a.encodedTypes == b.encodedTypes && a.graphs.empty() &&
         b.graphs.empty() && llvm::equal(a.floats, b.floats, sameBits) &&
         llvm::equal(a.tensors, b.tensors, sameTensor) && llvm::equal(a.sparseTensors, b.sparseTensors, sameSparse);
}

} // namespace onnxopt
