// Transposes tensors in memory that does not grow with them.
#include "IR/Elements.h"
#include "IR/TensorData.h"

namespace onnxopt {
namespace {

/// A tile is at most this many elements wide and large.
constexpr int64_t tileColumns = 2048, tileElements = 2 << 20;

template <typename Word>
void copyTransposed(const char *tile, int64_t rows, int64_t columns, char *out, int64_t outStride) {
  constexpr int64_t block = 32;
  for (int64_t top = 0; top < rows; top += block)
    for (int64_t column = 0; column < columns; ++column)
      for (int64_t row = top; row < std::min(rows, top + block); ++row)
        std::memcpy(out + (column * outStride + row) * sizeof(Word), tile + (row * columns + column) * sizeof(Word),
                    sizeof(Word));
}

auto copierFor(int64_t width) {
  // clang-format off
  switch (width) {
  case 2: return copyTransposed<uint16_t>;
  case 4: return copyTransposed<uint32_t>;
  case 8: return copyTransposed<uint64_t>;
  default: return copyTransposed<uint8_t>;
  }
  // clang-format on
}

void transposeMatrix(const Tensor &matrix, int64_t width, char *out, function_ref<void()> release) {
  const int64_t rows = matrix.dims()[0], columns = matrix.dims()[1];
  const int64_t step = tileElements / std::min(columns, tileColumns);
  const int64_t rowsAtOnce = std::max<int64_t>(tileElements / columns, 1);
  const auto copy = copierFor(width);
  std::string tile;
  for (int64_t top = 0; top < rows; top += step)
    for (int64_t left = 0; left < columns; left += tileColumns) {
      const int64_t height = std::min(step, rows - top), length = std::min(tileColumns, columns - left);
      tile.clear();
      for (int64_t row = 0; row < height; row += rowsAtOnce) {
        const int64_t count = std::min(rowsAtOnce, height - row);
        const Tensor::View view(matrix, ((top + row) * columns + left) * width,
                                ((count - 1) * columns + length) * width);
        for (int64_t i = 0; i < count; ++i)
          tile.append(view.bytes().substr(i * columns * width, length * width));
      }
      copy(tile.data(), height, length, out + (left * rows + top) * width, rows);
      release();
    }
}

/// Calls `copy` with the position of each element in the result and in the source.
void forEachPair(ArrayRef<int64_t> source, ArrayRef<int64_t> perm, int64_t count,
                 function_ref<void(int64_t, int64_t)> copy) {
  SmallVector<int64_t> strides(source.size(), 1), index(source.size(), 0);
  for (size_t axis = source.size(); axis > 1; --axis)
    strides[axis - 2] = strides[axis - 1] * source[axis - 1];
  for (int64_t to = 0, from = 0; to < count; ++to) {
    copy(to, from);
    for (size_t axis = perm.size(); axis-- > 0;) {
      from += strides[perm[axis]];
      if (++index[axis] < source[perm[axis]])
        break;
      from -= strides[perm[axis]] * std::exchange(index[axis], 0);
    }
  }
}

} // namespace

Tensor Tensor::transposed(ArrayRef<int64_t> perm) const {
  ONNXOPT_REQUIRE(std::ranges::is_permutation(perm, llvm::to_vector(llvm::seq(rank()))),
                  type().str() + " was transposed by what is no permutation of its axes");
  const auto shape = llvm::map_to_vector(perm, [&](int64_t axis) { return dims()[axis]; });
  if (llvm::is_sorted(perm))
    return *this;
  if (elementType() == ElementType::String) {
    std::vector<std::string> words(numElements());
    forEachPair(dims(), perm, numElements(), [&](int64_t to, int64_t from) { words[to] = strings()[from]; });
    return ofStrings(shape, std::move(words));
  }
  const unsigned bits = bitWidth(elementType());
  if (bits < 8)
    return build(elementType(), shape, [&](llvm::MutableArrayRef<char> out) {
      const View view(*this);
      forEachPair(dims(), perm, numElements(), [&](int64_t to, int64_t from) {
        detail::writeCode(out.data(), to, bits, detail::readCode(view.bytes().data(), from, bits));
      });
    });
  const int64_t width = bits / 8;
  return buildInPieces(elementType(), shape, [&](llvm::MutableArrayRef<char> out, function_ref<void()> release) {
    if (rank() == 2 && width <= 8 && !out.empty())
      return transposeMatrix(*this, width, out.data(), release);
    const View view(*this);
    forEachPair(dims(), perm, numElements(), [&](int64_t to, int64_t from) {
      std::memcpy(out.data() + to * width, view.bytes().data() + from * width, width);
    });
  });
}

} // namespace onnxopt
