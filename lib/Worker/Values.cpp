#include "Values.h"

namespace onnxopt::worker {
namespace {

/// The runtime numbers these element types otherwise than ONNX does.
struct Renumbering {
  int64_t inOnnx, inRuntime;
};
constexpr Renumbering renumberings[] = {/*float8e8m0*/ {24, 26}, /*uint2*/ {25, 24}, /*int2*/ {26, 25}};

ONNXTensorElementDataType runtimeTypeOf(int64_t type) {
  for (const Renumbering &each : renumberings)
    if (each.inOnnx == type)
      return static_cast<ONNXTensorElementDataType>(each.inRuntime);
  return static_cast<ONNXTensorElementDataType>(type);
}

int64_t onnxTypeOf(int64_t type) {
  for (const Renumbering &each : renumberings)
    if (each.inRuntime == type)
      return each.inOnnx;
  return type;
}

/// By ONNX's numbers for the element types.
constexpr size_t elementBits[] = {0,  32,  8,  8, 16, 16, 32, 64, 0, 8, 16, 64, 32, 64,
                                  64, 128, 16, 8, 8,  8,  8,  4,  4, 4, 8,  2,  2};

} // namespace

size_t bytesOf(ONNXTensorElementDataType type, size_t count) {
  const size_t number = onnxTypeOf(type);
  if (number >= std::size(elementBits))
    throw std::runtime_error("tensors of this element type cannot be passed to or from it");
  return (count * elementBits[number] + 7) / 8;
}

const void *dataOf(Ort::ConstValue tensor) {
  return Ort::UnownedValue(const_cast<OrtValue *>(static_cast<const OrtValue *>(tensor))).GetTensorMutableRawData();
}

Ort::Value readTensor(Channel &channel, std::string &reason) {
  const ONNXTensorElementDataType type = runtimeTypeOf(channel.readInteger());
  std::vector<int64_t> dims(channel.readInteger());
  size_t count = 1;
  for (int64_t &dim : dims) {
    dim = channel.readInteger();
    count *= dim;
  }
  const Ort::AllocatorWithDefaultOptions allocator;
  if (type == ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING) {
    Ort::Value strings = Ort::Value::CreateTensor(allocator, dims.data(), dims.size(), type);
    for (size_t index = 0; index < count; ++index) {
      const size_t length = channel.readInteger();
      channel.readBytes(strings.GetResizedStringTensorElementBuffer(index, length), length);
    }
    return strings;
  }
  const size_t size = channel.readInteger();
  try {
    Ort::Value tensor = Ort::Value::CreateTensor(allocator, dims.data(), dims.size(), type);
    if (bytesOf(type, count) == size) {
      channel.readBytes(static_cast<char *>(tensor.GetTensorMutableRawData()), size);
      return tensor;
    }
    reason = "the runtime lays this element type out otherwise than ONNX does";
  } catch (const Ort::Exception &error) {
    reason = error.what();
  } catch (const std::runtime_error &error) {
    reason = error.what();
  }
  std::string unwanted(size, '\0');
  channel.readBytes(unwanted.data(), size);
  return Ort::Value(nullptr);
}

void writeTensor(Ort::ConstValue tensor, Channel &channel) {
  const auto info = tensor.GetTensorTypeAndShapeInfo();
  const std::vector<int64_t> dims = info.GetShape();
  channel.writeInteger(onnxTypeOf(info.GetElementType()));
  channel.writeInteger(std::ssize(dims));
  for (int64_t dim : dims)
    channel.writeInteger(dim);
  if (info.GetElementType() != ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING)
    return channel.writeText(
        {static_cast<const char *>(dataOf(tensor)), bytesOf(info.GetElementType(), info.GetElementCount())});
  for (size_t index = 0; index < info.GetElementCount(); ++index)
    channel.writeText(tensor.GetStringTensorElement(index));
}

void appendTensors(Ort::Value value, std::vector<Ort::Value> &tensors) {
  if (!value || !value.HasValue())
    return;
  if (value.IsTensor()) {
    tensors.push_back(std::move(value));
    return;
  }
  // A map is its keys and its values.
  const size_t count = value.GetTypeInfo().GetONNXType() == ONNX_TYPE_MAP ? 2 : value.GetCount();
  for (size_t index = 0; index < count; ++index)
    appendTensors(value.GetValue(static_cast<int>(index), Ort::AllocatorWithDefaultOptions()), tensors);
}

} // namespace onnxopt::worker
