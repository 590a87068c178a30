#include "Compression/Emit/RowQuantization.h"

namespace onnxopt::compression {

using builders::op;

QuantizedRows QuantizedRows::of(const Term &data, int zeroPoint, const Forms &forms) {
  // A row of zeros must not get a scale of 0.
  constexpr double leastScale = 1e-30;
  Rewriter &rewriter = data.rewriter();
  auto scalar = [&](ElementType type, double number) {
    return Term(rewriter, builders::scalar(rewriter, type, number));
  };
  const Term forHighs = data.reduce("ReduceMax", -1) * scalar(ElementType::Float, 1 / (stepsInAll - zeroPoint));
  const Term forLows = data.reduce("ReduceMin", -1) * scalar(ElementType::Float, -1.0 / zeroPoint);
  const Term scales = op("Max", {forHighs, forLows, scalar(ElementType::Float, leastScale)});
  const Term zero = scalar(ElementType::UInt8, zeroPoint);
  if (!forms.hasVendorKernels)
    return {op("QuantizeLinear", {data / scales, scalar(ElementType::Float, 1), zero}), zero, scales};
  // In ONNX Runtime, a QuantizeLinear along the rows of a matrix takes a fifth of the time of that division.
  const Term rows = op("Flatten", data, Attribute::ofInt("axis", -1));
  const Term rowScales = op("Reshape", {scales, {rewriter, rewriter.int64s(-1)}});
  const Term zeros = op("Expand", {zero, op("Shape", rowScales)});
  const Term integers = op("QuantizeLinear", {rows, rowScales, zeros}, Attribute::ofInt("axis", 0));
  return {op("Reshape", {integers, op("Shape", data)}, Attribute::ofInt("allowzero", 1)), zero, scales};
}

Term QuantizedRows::times(StoredWeight &weight, const Reader &reader, double factor, const Forms &forms) const {
  const Channels channels = weight.channelsFor(reader);
  const Term codes = channels.codesInColumns(), weightScales = channels.scales(factor);
  if (forms.hasVendorKernels)
    return op("com.microsoft.MatMulIntegerToFloat",
              {integers, codes, weightScales.number(1), weightScales, zeroPoint}) *
           scales;
  return op("MatMulInteger", {integers, codes, zeroPoint}).cast(ElementType::Float) * weightScales * scales;
}

} // namespace onnxopt::compression
