// Codes of 4 or 8 bits, with a scale and perhaps a zero point for each block of a row.
#pragma once

#include "Compression/Formats/Channels.h"

namespace onnxopt::compression {

/// Decoded by DequantizeLinear. The caller gives it a name and a grid.
Format standardBlocks();
/// Read by ONNX Runtime's MatMulNBits and GatherBlockQuantized.
Format vendorBlocks();

} // namespace onnxopt::compression
