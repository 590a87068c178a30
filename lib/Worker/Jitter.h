// Moves numbers by about as much as another order of rounding would.
#pragma once

#include <cstddef>
#include <cstdint>

namespace onnxopt::worker {

enum class FloatFormat { Half, Single, Double };

/// Adds a few units in the last place to each number. `-seed` moves each one as far as `seed`, the other way.
///
/// As with true rounding, equal numbers stay equal, and numbers that look exact, such as 3 or 0.25, do not move.
/// `salt` makes the tensors of one run independent of each other.
void jitter(void *numbers, size_t count, FloatFormat format, int64_t seed, uint64_t salt);

} // namespace onnxopt::worker
