// Between our types and protobuf's.
#pragma once

#include "onnxopt/IR/Type.h"

namespace onnx {
class TypeProto;
} // namespace onnx

namespace onnxopt {

/// `dimNamed` says what a dim's name stands for. A negative length is unknown.
Type fromProto(const onnx::TypeProto &proto, function_ref<Dim(StringRef)> dimNamed);
/// Changes `proto` to say `type`, keeping its denotations. `nameOfDim` names a symbolic dim, or returns "".
void toProto(const Type &type, onnx::TypeProto &proto, function_ref<std::string(const Dim &)> nameOfDim);

/// Null for bytes that are no TypeProto.
std::optional<Type> decodeType(StringRef encoded);
/// `previous` is the encoding that `type` takes the place of.
std::string encodeType(const Type &type, StringRef previous = "");

} // namespace onnxopt
