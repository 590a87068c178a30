#include "Compression/Emit/Bias.h"

#include <cfloat>
#include <cmath>

namespace onnxopt::compression {

Bias::Bias(const Reader &reader, const Encoding &encoding, double inputStep) {
  const auto layer = ops::LinearLayer::match(*reader.node);
  weightFactor = layer->productFactor * reader.factor;
  const std::vector<double> given = layer->bias() ? constantOf(layer->bias()).reals() : std::vector<double>(1);
  for (auto [row, scale] : llvm::enumerate(encoding.matrix.scales.reals())) {
    scales.push_back(std::max(static_cast<float>(scale * weightFactor) * static_cast<float>(inputStep), FLT_MIN));
    if (!layer->takesBias)
      continue;
    const double meanError = encoding.meanErrors.empty() ? 0 : encoding.meanErrors[row];
    floats.push_back(given[row % given.size()] * layer->biasFactor - meanError * weightFactor);
    integers.push_back(std::nearbyint(floats.back() / scales.back()));
  }
  dimsOfScales = encoding.format.grid.hasOneScale ? Integers() : Integers{std::ssize(scales)};
}

bool Bias::fits() const {
  return llvm::all_of(integers, [](double each) { return std::abs(each) <= largestBias; });
}

Term Bias::in(ElementType type, Rewriter &rewriter) const {
  const std::vector<double> &numbers = isReal(type) ? floats : integers;
  if (numbers.empty())
    return {};
  return {rewriter, rewriter.constant(Tensor::ofReals(type, std::ssize(numbers), numbers))};
}

Term Bias::scalesIn(Rewriter &rewriter) const {
  return {rewriter, rewriter.constant(Tensor::ofReals(ElementType::Float, dimsOfScales, scales))};
}

Term Bias::dequantized(Rewriter &rewriter) const {
  if (integers.empty())
    return {};
  const Attribute axis = Attribute::ofInt("axis", 0);
  return builders::op("DequantizeLinear", {in(ElementType::Int32, rewriter), scalesIn(rewriter)},
                      ArrayRef(axis).take_front(dimsOfScales.size()));
}

} // namespace onnxopt::compression
