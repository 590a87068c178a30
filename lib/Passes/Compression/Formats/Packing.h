// Codes of one byte each, as operators store them.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt::compression {

/// Moves codes of 4 bits to the unsigned numbers.
constexpr int offsetOfHalves = 8;

/// Two codes to a byte, the first in its low half. `offset` is added to each.
void packHalves(StringRef codes, int offset, char *packed);
/// The first codes of each row that was packed with `offsetOfHalves`. They are computed when they are read.
Tensor unpackedRows(const Tensor &packed, int64_t columns);
Tensor storedAsHalves(const Tensor &floats);
/// The same int8 numbers in int4.
Tensor packedAsInt4(const Tensor &codes);
/// For ONNX Runtime's block kernels: each row of an int8 matrix, moved to uint8 and filled up to `columns`.
Tensor unsignedRows(const Tensor &codes, int64_t columns);
/// The numbers of float8e4m3fn. A code is the bits of its number's magnitude, with its sign.
Grid gridOfFloat8();
/// The type that holds the codes of a grid with one scale for each row: int8, int4 or float8e4m3fn. Else unknown.
ElementType codeTypeOf(const Grid &grid);
/// The int8 codes of such a grid in that type.
Tensor storedCodes(const Tensor &codes, const Grid &grid);
/// The same floats in another type.
Tensor convertedTo(ElementType type, const Tensor &floats);

} // namespace onnxopt::compression
