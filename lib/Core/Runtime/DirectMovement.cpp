// Slice, Gather, Expand and Concat, which only copy elements. Whatever is invalid or unusual is left to the
// runtime.
#include "Runtime/Direct.h"

#include "onnxopt/Ops/Views.h"

#include <llvm/ADT/Sequence.h>

namespace onnxopt {
namespace {

/// Elements are copied one by one, so the runtime is faster on more than these.
constexpr int64_t maxElements = 1 << 20;

/// For each axis of a result, the positions that it takes from the same axis of the source.
using Picks = SmallVector<std::vector<int64_t>>;

std::vector<int64_t> allPositions(int64_t length) {
  const auto positions = llvm::seq(length);
  return {positions.begin(), positions.end()};
}

Tensor picked(const Tensor &source, const Picks &picks) {
  Integers dims;
  int64_t count = 1;
  for (const std::vector<int64_t> &positions : picks) {
    dims.push_back(std::ssize(positions));
    count *= dims.back();
    if (count == 0 || count > maxElements)
      return {};
  }
  const int64_t width = bitWidth(source.elementType()) / 8;
  const Tensor::View view(source);
  return Tensor::build(source.elementType(), dims, [&](llvm::MutableArrayRef<char> bytes) {
    for (int64_t to = 0; to < count; ++to) {
      int64_t from = 0, stride = 1, rest = to;
      for (int64_t axis = source.rank() - 1; axis >= 0; --axis) {
        from += picks[axis][rest % dims[axis]] * stride;
        stride *= source.dims()[axis];
        rest /= dims[axis];
      }
      llvm::copy(view.bytes().substr(from * width, width), bytes.data() + to * width);
    }
  });
}

/// Of the operands data, starts, ends, axes and steps. Only for positive steps.
Tensor sliced(ArrayRef<Tensor> operands) {
  const Tensor &data = operands[0];
  const std::vector<int64_t> starts = operands[1].integers(), ends = operands[2].integers();
  const std::vector<int64_t> axes = operands.size() > 3 ? operands[3].integers() : allPositions(std::ssize(starts));
  const std::vector<int64_t> steps =
      operands.size() > 4 ? operands[4].integers() : std::vector<int64_t>(starts.size(), 1);
  if (!llvm::all_equal({starts.size(), ends.size(), axes.size(), steps.size()}))
    return {};
  Picks picks = llvm::map_to_vector(data.dims(), allPositions);
  SmallVector<bool> isSliced(data.rank());
  for (auto [start, end, written, step] : llvm::zip(starts, ends, axes, steps)) {
    const auto axis = normalizeAxis(written, data.rank());
    if (!axis || std::exchange(isSliced[*axis], true) || step < 1 || step > maxElements)
      return {};
    const int64_t length = data.dims()[*axis];
    auto clamped = [&](int64_t bound) {
      return std::clamp<int64_t>(bound < 0 ? bound + length : bound, 0, length);
    };
    picks[*axis].clear();
    for (int64_t position = clamped(start); position < clamped(end); position += step)
      picks[*axis].push_back(position);
  }
  return picked(data, picks);
}

Tensor gathered(const Tensor &data, const Tensor &indices, int64_t axis) {
  Picks picks = llvm::map_to_vector(data.dims(), allPositions);
  picks[axis] = indices.integers();
  const int64_t length = data.dims()[axis];
  for (int64_t &index : picks[axis]) {
    if (index < -length || index >= length)
      return {};
    index += index < 0 ? length : 0;
  }
  Integers dims(data.dims().take_front(axis));
  llvm::append_range(dims, indices.dims());
  llvm::append_range(dims, data.dims().drop_front(axis + 1));
  const Tensor flat = picked(data, picks);
  return flat ? flat.reshaped(dims) : flat;
}

Tensor expanded(const Tensor &data, std::vector<int64_t> target) {
  Integers dims(data.dims());
  const size_t rank = std::max(dims.size(), target.size());
  dims.insert(dims.begin(), rank - dims.size(), 1);
  target.insert(target.begin(), rank - target.size(), 1);
  Picks picks;
  for (auto [length, wanted] : llvm::zip(dims, target)) {
    if (wanted == length || wanted == 1)
      picks.push_back(allPositions(length));
    else if (length == 1 && wanted > 1 && wanted <= maxElements)
      picks.emplace_back(wanted, 0);
    else
      return {};
  }
  return picked(data.reshaped(dims), picks);
}

Tensor joined(ArrayRef<Tensor> parts, int64_t axis) {
  Integers dims(parts[0].dims());
  dims[axis] = 0;
  for (const Tensor &part : parts) {
    if (part.elementType() != parts[0].elementType() || part.rank() != std::ssize(dims) ||
        part.dims().take_front(axis) != parts[0].dims().take_front(axis) ||
        part.dims().drop_front(axis + 1) != parts[0].dims().drop_front(axis + 1))
      return {};
    dims[axis] += part.dims()[axis];
  }
  int64_t numRows = 1;
  for (const int64_t length : ArrayRef(dims).take_front(axis))
    numRows *= length;
  return Tensor::build(parts[0].elementType(), dims, [&](llvm::MutableArrayRef<char> bytes) {
    size_t offset = 0;
    for (const Tensor &part : parts) {
      const Tensor::View view(part);
      const size_t partOfRow = part.byteSize() / numRows, wholeRow = bytes.size() / numRows;
      for (int64_t row = 0; row < numRows; ++row)
        llvm::copy(view.bytes().substr(row * partOfRow, partOfRow), bytes.data() + row * wholeRow + offset);
      offset += partOfRow;
    }
  });
}

} // namespace

Tensor moveDirectly(const Node &node, ArrayRef<Tensor> operands) {
  if (llvm::any_of(operands,
                   [](const Tensor &each) { return each.numElements() == 0 || each.numElements() > maxElements; }))
    return {};
  const StringRef op = standardOp(node);
  const auto axis = normalizeAxis(node.intAttribute("axis", 0), operands[0].rank());
  if (op == "Concat" && axis)
    return joined(operands, *axis);
  if (!llvm::all_of(operands.drop_front(), [](const Tensor &each) { return isSignedInteger(each.elementType()); }))
    return {};
  if (op == "Gather" && axis)
    return gathered(operands[0], operands[1], *axis);
  if (!llvm::all_of(operands.drop_front(), [](const Tensor &each) { return each.rank() == 1; }))
    return {};
  if (op == "Expand")
    return expanded(operands[0], operands[1].integers());
  if (op == "Slice" && operands.size() >= 3)
    return sliced(operands);
  return {};
}

} // namespace onnxopt
