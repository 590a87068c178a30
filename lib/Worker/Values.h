// Passes tensors between a Channel and ONNX Runtime.
#pragma once

#include "Support/Channel.h"

#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>

namespace onnxopt::worker {

/// That of ONNX Runtime 1.16. The headers are newer, so nothing that came later may be called.
constexpr uint32_t oldestApiVersion = 16;

/// What `count` elements take. They are no strings.
size_t bytesOf(ONNXTensorElementDataType type, size_t count);
/// Reads the whole tensor even if the runtime cannot hold it. The value is then null, and `reason` says why.
Ort::Value readTensor(Channel &channel, std::string &reason);
void writeTensor(Ort::ConstValue tensor, Channel &channel);
/// Appends the value if it is a tensor, and else the tensors that it holds.
void appendTensors(Ort::Value value, std::vector<Ort::Value> &tensors);

/// GetTensorRawData needs a newer runtime than ours may be.
const void *dataOf(Ort::ConstValue tensor);

} // namespace onnxopt::worker
