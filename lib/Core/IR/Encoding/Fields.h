// The numbers of the fields in onnx.proto that the IR models.
#pragma once

namespace onnxopt::field {

// clang-format off
namespace model { enum { IrVersion = 1, Graph = 7, OpsetImport = 8, TrainingInfo = 20, Functions = 25 }; }
namespace opset { enum { Domain = 1, Version = 2 }; }
namespace graph { enum { Node = 1, Name = 2, Initializer = 5, Input = 11, Output = 12, ValueInfos = 13,
                         Annotation = 14, SparseInitializer = 15 }; }
namespace function { enum { Name = 1, Input = 4, Output = 5, Attribute = 6, Node = 7, OpsetImport = 9, Domain = 10,
                            AttributeProto = 11, ValueInfos = 12, Overload = 13 }; }
namespace node { enum { Input = 1, Output = 2, Name = 3, OpType = 4, Attribute = 5, Domain = 7, Overload = 8,
                        DeviceConfigurations = 10 }; }
namespace attribute { enum { Name = 1, F = 2, I = 3, S = 4, T = 5, G = 6, Floats = 7, Ints = 8, Strings = 9,
                             Tensors = 10, Graphs = 11, Tp = 14, TypeProtos = 15, Type = 20, Reference = 21,
                             SparseTensor = 22, SparseTensors = 23 }; }
namespace info { enum { Name = 1, Type = 2 }; }
namespace annotation { enum { TensorName = 1, Parameters = 2 }; }
namespace entry { enum { Key = 1, Value = 2 }; }
namespace tensor { enum { Dims = 1, DataType = 2, Segment = 3, FloatData = 4, Int32Data = 5, StringData = 6,
                          Int64Data = 7, Name = 8, RawData = 9, DoubleData = 10, UInt64Data = 11, ExternalData = 13,
                          DataLocation = 14 }; }
namespace sparse { enum { Values = 1, Indices = 2, Dims = 3 }; }

/// The field of AttributeProto that holds each Attribute::Kind.
inline constexpr unsigned ofAttributeKind[] = {
    0, attribute::F, attribute::I, attribute::S, attribute::T, attribute::G, attribute::Floats, attribute::Ints,
    attribute::Strings, attribute::Tensors, attribute::Graphs, attribute::SparseTensor, attribute::SparseTensors,
    attribute::Tp, attribute::TypeProtos};
// clang-format on

} // namespace onnxopt::field
