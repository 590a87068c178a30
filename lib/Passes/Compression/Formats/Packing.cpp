#include "Compression/Formats/Packing.h"

#include <cmath>

namespace onnxopt::compression {
namespace {

constexpr int64_t codesAtOnce = 4 << 20;

} // namespace

void packHalves(StringRef codes, int offset, char *packed) {
  const char *from = codes.data();
  const size_t pairs = codes.size() / 2;
  for (size_t pair = 0; pair < pairs; ++pair)
    packed[pair] = static_cast<char>(((from[2 * pair] + offset) & 0xF) | (from[2 * pair + 1] + offset) << 4);
  if (codes.size() % 2 != 0)
    packed[pairs] = static_cast<char>((codes.back() + offset) & 0xF);
}

Tensor unpackedRows(const Tensor &packed, int64_t columns) {
  const int64_t rowBytes = packed.dims()[1];
  return Tensor::computed(
      ElementType::Int8, {packed.dims()[0], columns}, [=](int64_t first, llvm::MutableArrayRef<double> codes) {
        const int64_t top = first / columns, end = (first + std::ssize(codes) + columns - 1) / columns;
        const Tensor::View rows(packed, top * rowBytes, (end - top) * rowBytes);
        const auto *row = rows.bytes().bytes_begin();
        int64_t column = first % columns;
        for (double &code : codes) {
          code = (row[column / 2] >> (column % 2 * 4) & 0xF) - offsetOfHalves;
          if (++column == columns) {
            column = 0;
            row += rowBytes;
          }
        }
      });
}

Tensor storedAsHalves(const Tensor &floats) {
  return Tensor::buildInPieces(ElementType::Float16, floats.dims(),
                               [&](llvm::MutableArrayRef<char> bytes, auto flush) {
                                 char *next = bytes.data();
                                 convertedTo(ElementType::Float16, floats).forEachChunk([&](StringRef chunk) {
                                   next = llvm::copy(chunk, next);
                                   flush();
                                 });
                               });
}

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

Tensor unsignedRows(const Tensor &codes, int64_t columns) {
  const int64_t rows = codes.dims()[0], given = codes.dims()[1],
                rowsAtOnce = std::max<int64_t>(codesAtOnce / given, 1);
  return Tensor::buildInPieces(
      ElementType::UInt8, {rows, columns}, [&](llvm::MutableArrayRef<char> bytes, auto flush) {
        for (int64_t top = 0; top < rows; top += rowsAtOnce) {
          const int64_t count = std::min(rowsAtOnce, rows - top);
          const Tensor::View piece(codes, top * given, count * given);
          for (int64_t row = 0; row < count; ++row)
            std::ranges::transform(piece.bytes().substr(row * given, given), &bytes[(top + row) * columns],
                                   [](char code) { return static_cast<char>(code - INT8_MIN); });
          flush();
        }
      });
}

Grid gridOfFloat8() {
  constexpr int largestCode = 126, bitsOfFraction = 3, leastExponent = -9;
  Grid grid = {-largestCode, largestCode};
  for (int code = -largestCode; code <= largestCode; ++code) {
    const int exponent = std::abs(code) >> bitsOfFraction, fraction = std::abs(code) % (1 << bitsOfFraction);
    const int digits = exponent == 0 ? fraction : fraction + (1 << bitsOfFraction);
    grid.levels.push_back(
        std::ldexp(static_cast<float>(code < 0 ? -digits : digits), std::max(exponent, 1) - 1 + leastExponent));
  }
  return grid;
}

ElementType codeTypeOf(const Grid &grid) {
  if (grid.blockSize != 0 || grid.hasZeroPoints)
    return ElementType::Unknown;
  if (!grid.levels.empty())
    return grid.levels == gridOfFloat8().levels ? ElementType::Float8E4M3FN : ElementType::Unknown;
  return grid.lowest >= -offsetOfHalves && grid.highest < offsetOfHalves ? ElementType::Int4 : ElementType::Int8;
}

Tensor storedCodes(const Tensor &codes, const Grid &grid) {
  constexpr int signBit = 0x80;
  const ElementType type = codeTypeOf(grid);
  if (type != ElementType::Float8E4M3FN)
    return type == ElementType::Int4 ? packedAsInt4(codes) : codes;
  return Tensor::buildInPieces(type, codes.dims(), [&](llvm::MutableArrayRef<char> bytes, auto flush) {
    char *next = bytes.data();
    codes.forEachChunk([&](StringRef chunk) {
      for (const char byte : chunk)
        *next++ = static_cast<char>(static_cast<int8_t>(byte) < 0 ? signBit | -static_cast<int8_t>(byte) : byte);
      flush();
    });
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
