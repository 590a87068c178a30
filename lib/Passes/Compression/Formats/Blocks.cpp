#include "Compression/Formats/Blocks.h"

#include "Compression/Formats/Packing.h"

namespace onnxopt::compression {
namespace {

using builders::op;
using enum ElementType;

/// With this, MatMulNBits may round its data to 8 bits block by block, which is what makes it fast on a CPU.
constexpr int64_t accuracyOfInt8 = 4, accuracyOfData = 0;

Value *dequantize(bool inColumns, const RoundedMatrix &matrix, Rewriter &rewriter) {
  const Constants constants(matrix, rewriter);
  const bool hasBlocks = matrix.grid.blockSize != 0;
  auto stored = [&](const Tensor &tensor) { return inColumns ? tensor.transposed({1, 0}) : tensor; };
  auto perBlock = [&](const Tensor &tensor) { return hasBlocks ? stored(tensor) : tensor.reshaped(matrix.rows()); };
  auto integers = [&](const Tensor &tensor) {
    return constants.constant(matrix.grid.bits() == 4 ? packedAsInt4(tensor) : tensor);
  };
  const bool takesHalves = rewriter.opset() >= opsetOfHalfScales &&
                           rewriter.target().runs({"", "DequantizeLinear", rewriter.opset(), {Int8, Float16}});
  SmallVector<Attribute> attributes = {Attribute::ofInt("axis", inColumns != hasBlocks ? 1 : 0)};
  if (hasBlocks)
    attributes.push_back(Attribute::ofInt("block_size", matrix.grid.blockSize));
  const Term codes = integers(stored(matrix.codes));
  const Term scales =
      constants.constant(convertedTo(takesHalves ? matrix.scaleType : Float, perBlock(matrix.scales)));
  return op("DequantizeLinear", {codes, scales, matrix.zeroPoints ? integers(perBlock(matrix.zeroPoints)) : Term()},
            attributes)
      .value();
}

class PackedBlocks : Constants {
public:
  using Constants::Constants;

  /// By arithmetic, which ONNX Runtime does once as it loads the model.
  Term unpacked() const {
    Term numbers = codes().cast(Float);
    if (bits == 4) {
      const Term bytes = numbers.reshape({rows, blocks * size / 2, 1}), high = op("Floor", bytes / 16);
      numbers = builders::concat({bytes - high * 16, high}, 2);
    }
    numbers = numbers.reshape({rows, blocks, size}) - (1 << (bits - 1));
    if (matrix.zeroPoints)
      numbers = numbers - constant(matrix.zeroPoints.reshaped({rows, blocks, 1})).cast(Float);
    numbers = numbers * blockScales(storedType).cast(Float).reshape({rows, blocks, 1});
    return numbers.reshape({rows, blocks * size}).slice(1, 0, matrix.columns());
  }

  Value *rowsAt(const Term &indices) const {
    const Term table = shared("packed rows", [&] { return codes().reshape({rows, blocks * size * bits / 8}); });
    const Term padded =
        op("com.microsoft.GatherBlockQuantized", {table, indices, blockScales(storedType), zeroPoints()},
           {Attribute::ofInt("bits", bits), Attribute::ofInt("block_size", size),
            Attribute::ofInt("gather_axis", 0), Attribute::ofInt("quantize_axis", 1)});
    if (blocks * size == matrix.columns())
      return padded.value();
    return ops::Slice::build(rewriter, padded.value(), {{-1, 0, matrix.columns(), 1}});
  }

  Term productWith(const Term &data) const {
    // On floats, the kernel for 8 bits takes ten times as long as a MatMul of the decoded weight.
    if (bits == 8 && !matrix.mayRoundData)
      return {};
    Term weight = codes(), scales = blockScales(matrix.grid.hasHalfScales ? Float16 : data.element());
    // Without its optimizations the runtime gives zeros if the codes are constant and the scales are not.
    if (scales.element() != data.element())
      std::tie(weight, scales) = std::pair(op("Identity", weight), scales.cast(data.element()));
    return op("com.microsoft.MatMulNBits", {data, weight, scales, zeroPoints()},
              {Attribute::ofInt("K", matrix.columns()), Attribute::ofInt("N", rows), Attribute::ofInt("bits", bits),
               Attribute::ofInt("block_size", size),
               Attribute::ofInt("accuracy_level", matrix.mayRoundData ? accuracyOfInt8 : accuracyOfData)});
  }

private:
  Term codes() const {
    return shared("packed", [&] {
      const Tensor packed = bits == 4 ? matrix.packedCodes : unsignedRows(matrix.codes, blocks * size);
      // MatMulNBits takes it block by block.
      return constant(matrix.isMultiplied ? packed.reshaped({rows, blocks, packed.dims()[1] / blocks}) : packed);
    });
  }

  Term zeroPoints() const {
    return shared("packed zeros", [&] {
      return constant(bits == 8 && matrix.zeroPoints ? unsignedRows(matrix.zeroPoints, blocks)
                                                     : matrix.packedZeroPoints);
    });
  }

  const int64_t rows = matrix.rows(), blocks = matrix.blocks(), size = matrix.grid.blockSize;
  const int bits = matrix.grid.bits();
  const ElementType storedType = matrix.grid.hasHalfScales ? Float16 : matrix.scaleType;
};

} // namespace

Format standardBlocks() {
  Format format;
  format.decode = [](const RoundedMatrix &matrix, Rewriter &rewriter) {
    return dequantize(false, matrix, rewriter);
  };
  format.decodeAs = [](const Layout &layout, ArrayRef<int64_t> dims, const RoundedMatrix &matrix,
                       Rewriter &rewriter) {
    return dims.size() == 2 ? dequantize(!layout.isInRows(), matrix, rewriter) : nullptr;
  };
  return format;
}

Format vendorBlocks() {
  Format format;
  format.decode = [](const RoundedMatrix &matrix, Rewriter &rewriter) {
    return PackedBlocks(matrix, rewriter).unpacked().value();
  };
  format.multiply = [](Value *data, const RoundedMatrix &matrix, Rewriter &rewriter) {
    return PackedBlocks(matrix, rewriter).productWith({rewriter, data}).value();
  };
  format.lookUp = [](Value *indices, const RoundedMatrix &matrix, Rewriter &rewriter) {
    return PackedBlocks(matrix, rewriter).rowsAt({rewriter, indices});
  };
  format.activations = Activations::InBlocks;
  format.takesHalves = true;
  return format;
}

} // namespace onnxopt::compression
