#include "Compression/Emit/Quantized.h"

#include <cmath>

namespace onnxopt::compression {

Quantized Quantized::forRange(Range range, const Coding &coding, Rewriter &rewriter) {
  const double step = coding.stepOf(range);
  return {rewriter.constant(Tensor::ofReals(ElementType::Float, {}, step)),
          rewriter.constant(Tensor::ofReals(coding.type, {}, coding.zeroOf(range))), step};
}

Quantized Quantized::ofConstant(const Tensor &tensor, Range range, const Coding &coding, Rewriter &rewriter) {
  const double step = coding.stepOf(range), zero = coding.zeroOf(range);
  const double lowest = coding.zeroOf({0, 1}) - (coding.isSymmetric ? coding.numSteps() : 0);
  const double highest = coding.zeroOf({0, 1}) + coding.numSteps();
  const Tensor codes =
      Tensor::computed(coding.type, tensor.dims(), [=](int64_t first, llvm::MutableArrayRef<double> numbers) {
        tensor.readReals(first, numbers);
        for (double &number : numbers)
          number = std::clamp(std::nearbyint(number / step) + zero, lowest, highest);
      });
  return forRange(range, coding, rewriter).ofIntegers(rewriter.constant(codes), rewriter);
}

Quantized Quantized::ofFloats(Value *value, Rewriter &rewriter) const {
  return ofIntegers(rewriter.create("QuantizeLinear", {value, scale, zeroPoint}), rewriter);
}

Quantized Quantized::ofIntegers(Value *value, Rewriter &rewriter) const {
  return {scale, zeroPoint, step, value, rewriter.create("DequantizeLinear", {value, scale, zeroPoint})};
}

} // namespace onnxopt::compression
