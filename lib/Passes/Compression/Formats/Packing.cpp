#include "Compression/Formats/Packing.h"

namespace onnxopt::compression {
namespace {

constexpr int64_t codesAtOnce = 4 << 20;

/// Two codes to a byte, the first in its low half. `offset` is added to each.
void packHalves(StringRef codes, int offset, char *packed) {
  const char *from = codes.data();
  const size_t pairs = codes.size() / 2;
  for (size_t pair = 0; pair < pairs; ++pair)
    packed[pair] = static_cast<char>(((from[2 * pair] + offset) & 0xF) | (from[2 * pair + 1] + offset) << 4);
  if (codes.size() % 2 != 0)
    packed[pairs] = static_cast<char>((codes.back() + offset) & 0xF);
}

void packWhole(StringRef codes, int offset, char *packed) {
  std::ranges::transform(codes, packed, [&](char code) { return static_cast<char>(code + offset); });
}

} // namespace

Tensor packedAsInt4(const Tensor &codes) {
  return Tensor::buildInPieces(
      ElementType::Int4, codes.dims(), [&](llvm::MutableArrayRef<char> packed, auto flush) {
        for (int64_t first = 0; first < codes.numElements(); first += codesAtOnce) {
          const Tensor::View piece(codes, first, std::min(codesAtOnce, codes.numElements() - first));
          packHalves(piece.bytes(), 0, &packed[first / 2]);
          flush();
        }
      });
}

Tensor packedInRows(const Tensor &codes, int bits, int64_t columns) {
  const int64_t rows = codes.dims()[0], given = codes.dims()[1], rowBytes = llvm::divideCeil(columns * bits, 8);
  const int64_t rowsAtOnce = std::max<int64_t>(codesAtOnce / given, 1);
  const auto pack = bits == 4 ? packHalves : packWhole;
  return Tensor::buildInPieces(
      ElementType::UInt8, {rows, rowBytes}, [&](llvm::MutableArrayRef<char> packed, auto flush) {
        for (int64_t top = 0; top < rows; top += rowsAtOnce) {
          const int64_t count = std::min(rowsAtOnce, rows - top);
          const Tensor::View piece(codes, top * given, count * given);
          for (int64_t row = 0; row < count; ++row)
            pack(piece.bytes().substr(row * given, given), 1 << (bits - 1), &packed[(top + row) * rowBytes]);
          flush();
        }
      });
}

Tensor convertedTo(ElementType type, const Tensor &floats) {
  if (floats.elementType() == type)
    return floats;
  return Tensor::computed(type, floats.dims(), [floats](int64_t first, llvm::MutableArrayRef<double> numbers) {
    floats.readReals(first, numbers);
  });
}

} // namespace onnxopt::compression
