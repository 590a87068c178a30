#include "Tap.h"

#include "Jitter.h"
#include "Runtime/Protocol.h"

#include <cstring>

namespace onnxopt::worker {
namespace {

std::optional<FloatFormat> floatFormatOf(ONNXTensorElementDataType type) {
  if (type == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16)
    return FloatFormat::Half;
  if (type == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT)
    return FloatFormat::Single;
  if (type == ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE)
    return FloatFormat::Double;
  return std::nullopt;
}

// The runtime calls these by its own names.
// NOLINTBEGIN(readability-identifier-naming, readability-convert-member-functions-to-static)
class TapKernel {
public:
  TapKernel(Ort::ConstKernelInfo info, const TapSettings &settings)
      : settings(settings), number(info.GetAttribute<int64_t>(protocol::tapNumber)),
        reports(info.GetAttribute<int64_t>(protocol::tapReports) != 0),
        jitters(info.GetAttribute<int64_t>(protocol::tapJitters) != 0) {}

  void Compute(OrtKernelContext *handle) const {
    const Ort::KernelContext context(handle);
    const Ort::ConstValue input = context.GetInput(0);
    if (!reports || !settings.channel || !reportAndReplace(input, context))
      give(input, context);
  }

private:
  /// Returns whether it has given a replacement.
  bool reportAndReplace(Ort::ConstValue input, const Ort::KernelContext &context) const {
    Channel &channel = *settings.channel;
    channel.writeInteger(number);
    writeTensor(input, channel);
    if (channel.readInteger() == 0)
      return false;
    std::string reason;
    const Ort::Value replacement = readTensor(channel, reason);
    if (!replacement)
      throw std::runtime_error(reason);
    give(replacement.GetConst(), context);
    return true;
  }

  void give(Ort::ConstValue tensor, const Ort::KernelContext &context) const {
    const auto info = tensor.GetTensorTypeAndShapeInfo();
    Ort::UnownedValue output = context.GetOutput(0, info.GetShape());
    const size_t count = info.GetElementCount();
    if (count == 0)
      return;
    void *numbers = output.GetTensorMutableRawData();
    std::memcpy(numbers, dataOf(tensor), bytesOf(info.GetElementType(), count));
    if (const auto format = floatFormatOf(info.GetElementType()); format && jitters && settings.jitter != 0)
      jitter(numbers, count, *format, settings.jitter, number);
  }

  const TapSettings &settings;
  int64_t number;
  bool reports, jitters;
};

struct TapOperator : Ort::CustomOpBase<TapOperator, TapKernel> {
  explicit TapOperator(const TapSettings &settings) : settings(settings) { version = oldestApiVersion; }

  void *CreateKernel(const OrtApi &, const OrtKernelInfo *info) const {
    return new TapKernel(Ort::ConstKernelInfo(info), settings);
  }
  const char *GetName() const { return protocol::tapOperator; }
  size_t GetInputTypeCount() const { return 1; }
  size_t GetOutputTypeCount() const { return 1; }
  /// Any type, which the result then has too.
  ONNXTensorElementDataType GetInputType(size_t) const { return ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED; }
  ONNXTensorElementDataType GetOutputType(size_t) const { return ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED; }

  const TapSettings &settings;
};
// NOLINTEND(readability-identifier-naming, readability-convert-member-functions-to-static)

} // namespace

void registerTap(Ort::SessionOptions &options, const TapSettings &settings) {
  static const TapOperator tap(settings);
  static Ort::CustomOpDomain domain = [] {
    Ort::CustomOpDomain made(protocol::tapDomain);
    made.Add(&tap);
    return made;
  }();
  options.Add(domain);
}

} // namespace onnxopt::worker
