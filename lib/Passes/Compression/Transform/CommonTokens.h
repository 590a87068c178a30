// Most of what a decoder loses in 4 bits is lost in its head, and there on the few tokens that it mostly writes.
// Tokenizers number those first. So the head, and the table that it may be tied to, are each split in two, and the
// first parts can keep 8 bits.
#pragma once

#include "Compression/Find/Weights.h"

#include <llvm/ADT/DenseSet.h>

namespace onnxopt::compression {

/// Returns the weights of the first `count` tokens, but of at most an eighth of all. None if the model is no
/// decoder.
Expected<llvm::DenseSet<const Value *>> splitOffCommonTokens(int64_t count, ArrayRef<Weight> weights,
                                                             PassContext &context);

} // namespace onnxopt::compression
