// A library of kernels for ONNX Runtime, with the one operator probe.Twice.
#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>

#include <onnxruntime_lite_custom_op.h>

static void twice(const Ort::Custom::Tensor<float> &x, Ort::Custom::Tensor<float> &y) {
  float *out = y.Allocate(x.Shape());
  for (int64_t i = 0; i < x.NumberOfElement(); ++i)
    out[i] = 2 * x.Data()[i];
}

extern "C" OrtStatus *RegisterCustomOps(OrtSessionOptions *options, const OrtApiBase *base) {
  Ort::InitApi(base->GetApi(ORT_API_VERSION));
  static const auto *kernel = Ort::Custom::CreateLiteCustomOp("Twice", "CPUExecutionProvider", twice);
  static Ort::CustomOpDomain domain("probe");
  domain.Add(kernel);
  Ort::UnownedSessionOptions(options).Add(domain);
  return nullptr;
}
