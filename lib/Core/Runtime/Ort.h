// What the users of ONNX Runtime share.
#pragma once

#include "onnxopt/IO/ModelIO.h"
#include "onnxopt/IR/Tensor.h"

#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>

namespace onnxopt::ort {

/// The newest that the runtime accepts.
constexpr int64_t maxOpset = 25, maxIrVersion = 13;

/// Opened on first use: most runs never need the runtime, and it takes longer to start than they do.
Expected<Ort::Env &> environment();
/// Options under which the runtime computes just what the model says, and prints nothing.
Ort::SessionOptions plainOptions();

/// Lends the runtime a tensor's bytes in place, or an aligned copy of them.
class Operand {
public:
  explicit Operand(const Tensor &tensor) : tensor(tensor), view(tensor) {}
  Ort::Value lend();

private:
  Tensor tensor;
  Tensor::View view;
};

/// Whether tensors of `type` can pass to and from the runtime: their elements are strings or whole bytes, and it
/// gives the type ONNX's number, which it does not for the newest ones.
inline bool isExchangeable(ElementType type) { return type > ElementType::Unknown && type < ElementType::UInt4; }
/// Throws for what is not a tensor of whole bytes or strings.
Tensor toTensor(const Ort::Value &value);

/// Writes a model in a form that the runtime takes.
Error save(const Model &model, StringRef path);
/// Gives all outputs, in order.
std::vector<Ort::Value> run(Ort::Session &session, const Feed &feed);

} // namespace onnxopt::ort
