#include "IR/Encoding/TypeProto.h"

#include <onnx/onnx_pb.h>

namespace onnxopt {
namespace {

template <typename Proto>
Type tensorFrom(Type::Kind kind, const Proto &proto, function_ref<Dim(StringRef)> dimNamed) {
  Type type = Type::of(kind, static_cast<ElementType>(proto.elem_type()));
  if (!proto.has_shape())
    return type;
  Shape shape;
  for (const auto &dim : proto.shape().dim())
    if (dim.has_dim_value() && dim.dim_value() >= 0)
      shape.emplace_back(dim.dim_value());
    else
      shape.push_back(dim.dim_param().empty() ? Dim() : dimNamed(dim.dim_param()));
  return type.withShape(shape);
}

template <typename Proto>
void tensorTo(const Type &type, Proto &proto, function_ref<std::string(const Dim &)> nameOfDim) {
  proto.set_elem_type(static_cast<int32_t>(type.elementType()));
  if (proto.shape().dim_size() != type.rank())
    proto.clear_shape();
  if (!type.hasRank())
    return;
  onnx::TensorShapeProto &shape = *proto.mutable_shape();
  for (int i = 0; i < type.rank(); ++i) {
    auto &dim = i < shape.dim_size() ? *shape.mutable_dim(i) : *shape.add_dim();
    dim.clear_value();
    if (auto length = type.dim(i).constant())
      dim.set_dim_value(*length);
    else if (const std::string name = nameOfDim(type.dim(i)); !name.empty())
      dim.set_dim_param(name);
  }
}

} // namespace

Type fromProto(const onnx::TypeProto &proto, function_ref<Dim(StringRef)> dimNamed) {
  using enum Type::Kind;
  switch (proto.value_case()) {
  case onnx::TypeProto::kTensorType:
    return tensorFrom(Tensor, proto.tensor_type(), dimNamed);
  case onnx::TypeProto::kSparseTensorType:
    return tensorFrom(SparseTensor, proto.sparse_tensor_type(), dimNamed);
  case onnx::TypeProto::kSequenceType:
    return Type::of(Sequence, ElementType::Unknown, fromProto(proto.sequence_type().elem_type(), dimNamed));
  case onnx::TypeProto::kOptionalType:
    return Type::of(Optional, ElementType::Unknown, fromProto(proto.optional_type().elem_type(), dimNamed));
  case onnx::TypeProto::kMapType:
    return Type::of(Map, static_cast<ElementType>(proto.map_type().key_type()),
                    fromProto(proto.map_type().value_type(), dimNamed));
  case onnx::TypeProto::kOpaqueType:
    return Type::of(Opaque, ElementType::Unknown);
  default:
    return {};
  }
}

void toProto(const Type &type, onnx::TypeProto &proto, function_ref<std::string(const Dim &)> nameOfDim) {
  switch (type.kind()) {
  case Type::Kind::Tensor:
    return tensorTo(type, *proto.mutable_tensor_type(), nameOfDim);
  case Type::Kind::SparseTensor:
    return tensorTo(type, *proto.mutable_sparse_tensor_type(), nameOfDim);
  case Type::Kind::Sequence:
    return toProto(type.inner(), *proto.mutable_sequence_type()->mutable_elem_type(), nameOfDim);
  case Type::Kind::Optional:
    return toProto(type.inner(), *proto.mutable_optional_type()->mutable_elem_type(), nameOfDim);
  case Type::Kind::Map:
    proto.mutable_map_type()->set_key_type(static_cast<int32_t>(type.elementType()));
    return toProto(type.inner(), *proto.mutable_map_type()->mutable_value_type(), nameOfDim);
  case Type::Kind::Opaque:
    proto.mutable_opaque_type();
    return;
  case Type::Kind::Unknown:
    return proto.clear_value();
  }
}

std::optional<Type> decodeType(StringRef encoded) {
  onnx::TypeProto proto;
  if (!proto.ParseFromString(std::string(encoded)))
    return std::nullopt;
  return fromProto(proto, Dim::named);
}

std::string encodeType(const Type &type, StringRef previous) {
  onnx::TypeProto proto;
  if (!proto.ParseFromString(std::string(previous)))
    proto.Clear();
  toProto(type, proto, [](const Dim &dim) { return dim.isNameable() ? dim.str() : ""; });
  return proto.SerializeAsString();
}

} // namespace onnxopt
