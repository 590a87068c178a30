// Passes tensors between a Channel and ONNX Runtime.
#pragma once

#include "Support/Channel.h"

#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>

namespace onnxopt::worker {

/// Reads the whole tensor even if the runtime cannot hold it. The value is then null, and `complaint` says why.
Ort::Value readTensor(Channel &channel, std::string &complaint);
void writeTensor(const Ort::Value &tensor, Channel &channel);
/// Appends the value if it is a tensor, and else the tensors that it holds.
void appendTensors(Ort::Value value, std::vector<Ort::Value> &tensors);

} // namespace onnxopt::worker
