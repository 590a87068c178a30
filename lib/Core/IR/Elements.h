// Converts between numbers and the bytes of a tensor in ONNX's raw layout.
#pragma once

#include "onnxopt/IR/Type.h"

namespace onnxopt::detail {

/// Whether elements of `type` can be read and written as numbers: all but strings, complex and unknown types.
bool isNumberType(ElementType type);

/// The fewest elements that fill whole bytes: 1 for most types, 2 for those of 4 bits, 4 for those of 2 or 6 bits.
int64_t elementsPerGroup(ElementType type);

/// Reads the elements that follow the first `skipped` in `bytes`, which may be unaligned.
void decodeElements(ElementType type, const char *bytes, int64_t skipped, llvm::MutableArrayRef<double> values);
void decodeElements(ElementType type, const char *bytes, int64_t skipped, llvm::MutableArrayRef<int64_t> values);

/// Writes `values` from the start of `bytes`, and fills the rest of the last byte with zeros.
void encodeElements(ElementType type, ArrayRef<double> values, char *bytes);
void encodeElements(ElementType type, ArrayRef<int64_t> values, char *bytes);

/// The bits of one element of a type of at most 8 bits. Elements are packed from the lowest bit up.
unsigned readCode(const char *bytes, int64_t index, unsigned bits);
/// The bytes must have been zero.
void writeCode(char *bytes, int64_t index, unsigned bits, unsigned code);

} // namespace onnxopt::detail
