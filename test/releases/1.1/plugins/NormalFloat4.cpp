// Adds the format `nf4` to the pass `compress`: 4 bits, whose 16 levels are spaced for weights that are normally
// distributed, in blocks of 64. The pass rounds the weights. The format stores the codes, and says how to decode
// them.
#include <onnxopt/Plugin.h>

using namespace onnxopt;

namespace {

constexpr int64_t blockSize = 64;
/// Those of QLoRA's NormalFloat, by Dettmers and others, to four places.
constexpr float levels[] = {-1,      -0.6962F, -0.5251F, -0.3949F, -0.2844F, -0.1848F, -0.0911F, 0,
                            0.0796F, 0.1609F,  0.2461F,  0.3379F,  0.4407F,  0.5626F,  0.7230F,  1};

Value *decode(const compression::RoundedMatrix &matrix, Rewriter &rewriter) {
  if (matrix.columns() % blockSize != 0)
    return nullptr;
  const Tensor codes =
      Tensor::ofIntegers(ElementType::UInt4, {matrix.rows(), matrix.blocks(), blockSize}, matrix.codes.integers());
  const Tensor table = Tensor::ofReals(ElementType::Float, std::ssize(levels), llvm::to_vector_of<double>(levels));
  Value *indices = ops::Cast::build(rewriter, rewriter.constant(codes), ElementType::Int32);
  Value *unscaled = rewriter.create("Gather", {rewriter.constant(table), indices});
  Value *scales = rewriter.constant(matrix.scales.reshaped({matrix.rows(), matrix.blocks(), 1}));
  return rewriter.create("Reshape",
                         {rewriter.create("Mul", {unscaled, scales}), rewriter.int64s(matrix.codes.dims())});
}

struct NormalFloat4 {
  static void registerWith(Registry &registry) {
    registry.addFormat({.name = "nf4",
                        .summary = "4 bits, with levels for normally distributed weights",
                        .grid = {.lowest = 0,
                                 .highest = 15,
                                 .blockSize = blockSize,
                                 .levels = {std::begin(levels), std::end(levels)}},
                        .decode = decode,
                        .opset = 21});
  }
};

} // namespace

ONNXOPT_PLUGIN("normal-float-4", "1.0.0", NormalFloat4)
