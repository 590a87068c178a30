// Operators that only copy elements. Whatever is invalid or unusual is left to the runtime.
#include "Runtime/Direct.h"

#include "IR/TensorData.h"
#include "onnxopt/Ops/Views.h"

#include <llvm/ADT/Sequence.h>

#include <cstring>

namespace onnxopt::direct {
namespace {

/// For each axis of a result, the positions that it takes from the same axis of the source.
using Picks = SmallVector<std::vector<int64_t>>;

std::vector<int64_t> allPositions(int64_t length) {
  const auto positions = llvm::seq(length);
  return {positions.begin(), positions.end()};
}

/// A tensor of `dims` whose elements are those of `source` at the given places in row-major order.
Tensor elementsAt(const Tensor &source, ArrayRef<int64_t> dims, ArrayRef<int64_t> places) {
  const int64_t width = bitWidth(source.elementType()) / 8;
  const Tensor::View view(source);
  return Tensor::build(source.elementType(), dims, [&](llvm::MutableArrayRef<char> bytes) {
    for (auto [to, from] : llvm::enumerate(places))
      std::memcpy(bytes.data() + to * width, view.bytes().data() + from * width, width);
  });
}

/// In the result's order, the place in a source of `dims` of each element. Empty if there are none, or too many.
std::vector<int64_t> placesOf(const Picks &picks, ArrayRef<int64_t> dims) {
  std::vector<int64_t> places = {0};
  for (auto [positions, length] : llvm::zip(picks, dims)) {
    if (std::ssize(places) * std::ssize(positions) > maxMovedElements)
      return {};
    std::vector<int64_t> deeper;
    deeper.reserve(places.size() * positions.size());
    for (const int64_t place : places)
      for (const int64_t position : positions)
        deeper.push_back(place * length + position);
    places = std::move(deeper);
  }
  return places;
}

Tensor picked(const Tensor &source, const Picks &picks) {
  const std::vector<int64_t> places = placesOf(picks, source.dims());
  const auto dims =
      llvm::map_to_vector(picks, [](const auto &positions) -> int64_t { return std::ssize(positions); });
  return places.empty() ? Tensor() : elementsAt(source, dims, places);
}

/// Counts a negative index from the end. False if it is out of range.
bool normalize(int64_t &index, int64_t length) {
  if (index < -length || index >= length)
    return false;
  index += index < 0 ? length : 0;
  return true;
}

/// Of the operands data, starts, ends, axes and steps.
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
    if (!axis || std::exchange(isSliced[*axis], true) || step == 0 || step > maxMovedElements ||
        step < -maxMovedElements)
      return {};
    // Going backwards, the runtime takes the largest integer for "to the very start".
    if (step < 0 && end >= INT32_MAX)
      return {};
    const int64_t length = data.dims()[*axis], last = step > 0 ? length : length - 1;
    auto clamped = [&](int64_t bound, int64_t least) {
      return std::clamp<int64_t>(bound < 0 ? bound + length : bound, least, last);
    };
    const int64_t stop = clamped(end, step > 0 ? 0 : -1);
    picks[*axis].clear();
    for (int64_t position = clamped(start, 0); step > 0 ? position < stop : position > stop; position += step)
      picks[*axis].push_back(position);
  }
  return picked(data, picks);
}

Tensor gathered(const Tensor &data, const Tensor &indices, int64_t axis) {
  Picks picks = llvm::map_to_vector(data.dims(), allPositions);
  picks[axis] = indices.integers();
  if (!llvm::all_of(picks[axis], [&](int64_t &index) { return normalize(index, data.dims()[axis]); }))
    return {};
  Integers dims(data.dims().take_front(axis));
  llvm::append_range(dims, indices.dims());
  llvm::append_range(dims, data.dims().drop_front(axis + 1));
  const Tensor flat = picked(data, picks);
  return flat ? flat.reshaped(dims) : flat;
}

Tensor expanded(const Tensor &data, std::vector<int64_t> target) {
  if (data.numElements() > maxMovedElements)
    return {};
  Integers dims(data.dims());
  const size_t rank = std::max(dims.size(), target.size());
  dims.insert(dims.begin(), rank - dims.size(), 1);
  target.insert(target.begin(), rank - target.size(), 1);
  Picks picks;
  for (auto [length, wanted] : llvm::zip(dims, target)) {
    if (wanted == length || wanted == 1)
      picks.push_back(allPositions(length));
    else if (length == 1 && wanted > 1 && wanted <= maxMovedElements)
      picks.emplace_back(wanted, 0);
    else
      return {};
  }
  return picked(data.reshaped(dims), picks);
}

Tensor tiled(const Tensor &data, ArrayRef<int64_t> repeats) {
  if (std::ssize(repeats) != data.rank())
    return {};
  Picks picks;
  for (auto [length, times] : llvm::zip(data.dims(), repeats)) {
    if (times < 1 || times > maxMovedElements / length)
      return {};
    for (int64_t &position : picks.emplace_back(allPositions(length * times)))
      position %= length;
  }
  return picked(data, picks);
}

Tensor gatheredElements(const Tensor &data, const Tensor &indices, int64_t axis) {
  if (indices.rank() != data.rank())
    return {};
  Picks picks = llvm::map_to_vector(indices.dims(), allPositions);
  std::ranges::fill(picks[axis], 0);
  for (auto [positions, length] : llvm::zip(picks, data.dims()))
    if (positions.back() >= length)
      return {};
  const int64_t stride = productOf(data.dims().drop_front(axis + 1));
  std::vector<int64_t> places = placesOf(picks, data.dims());
  for (auto [place, index] : llvm::zip(places, indices.integers())) {
    if (!normalize(index, data.dims()[axis]))
      return {};
    place += index * stride;
  }
  return elementsAt(data, indices.dims(), places);
}

/// A ScatterND without a reduction. Which of two updates of one element wins is up to the runtime.
Tensor scattered(const Tensor &data, const Tensor &indices, const Tensor &updates) {
  if (indices.elementType() != ElementType::Int64 || updates.elementType() != data.elementType() ||
      indices.rank() == 0 || indices.dims().back() > data.rank())
    return {};
  const int64_t depth = indices.dims().back();
  Integers expected(indices.dims().drop_back());
  llvm::append_range(expected, data.dims().drop_front(depth));
  if (updates.dims() != ArrayRef(expected))
    return {};
  std::vector<int64_t> coordinates = indices.integers(), slices;
  std::vector<bool> isUpdated(productOf(data.dims().take_front(depth)));
  for (auto next = coordinates.begin(); next != coordinates.end();) {
    int64_t &slice = slices.emplace_back(0);
    for (const int64_t length : data.dims().take_front(depth)) {
      if (!normalize(*next, length))
        return {};
      slice = slice * length + *next++;
    }
    if (isUpdated[slice])
      return {};
    isUpdated[slice] = true;
  }
  const Tensor::View old(data), fresh(updates);
  const size_t sliceBytes = updates.byteSize() / slices.size();
  return Tensor::build(data.elementType(), data.dims(), [&](llvm::MutableArrayRef<char> bytes) {
    llvm::copy(old.bytes(), bytes.data());
    for (auto [from, to] : llvm::enumerate(slices))
      llvm::copy(fresh.bytes().substr(from * sliceBytes, sliceBytes), bytes.data() + to * sliceBytes);
  });
}

/// What Trilu leaves.
Tensor triangle(const Tensor &data, int64_t diagonal, bool isUpper) {
  if (data.rank() < 2)
    return {};
  const int64_t width = bitWidth(data.elementType()) / 8, columns = data.dims().back(),
                rows = data.dims().drop_back().back();
  const Tensor::View view(data);
  return Tensor::build(data.elementType(), data.dims(), [&](llvm::MutableArrayRef<char> bytes) {
    llvm::copy(view.bytes(), bytes.data());
    for (int64_t place = 0; place < data.numElements(); ++place)
      if (const int64_t above = place % columns - place / columns % rows;
          isUpper ? above < diagonal : above > diagonal)
        std::memset(bytes.data() + place * width, 0, width);
  });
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

SmallVector<Tensor> broadcastTogether(ArrayRef<Tensor> operands) {
  std::vector<int64_t> dims;
  for (const Tensor &operand : operands) {
    if (operand.numElements() == 0)
      return {};
    dims.insert(dims.begin(), std::max<int64_t>(operand.rank() - std::ssize(dims), 0), 1);
    for (auto [length, own] : llvm::zip(llvm::reverse(dims), llvm::reverse(operand.dims())))
      length = std::max(length, own);
  }
  if (detail::elementCount(dims).value_or(INT64_MAX) > maxComputedElements)
    return {};
  SmallVector<Tensor> results;
  for (const Tensor &operand : operands)
    if (!results.emplace_back(operand.dims() == ArrayRef(dims) ? operand : expanded(operand, dims)))
      return {};
  return results;
}

Tensor moved(const Node &node, ArrayRef<Tensor> operands) {
  const StringRef op = standardOp(node);
  const Tensor &data = operands[0];
  if (op == "Expand" && operands[1].dims() == ArrayRef<int64_t>(0) &&
      operands[1].elementType() == ElementType::Int64)
    return data.numElements() == 0 ? Tensor() : expanded(data, {});
  if (llvm::any_of(operands, [](const Tensor &each) {
        return each.numElements() == 0 || each.numElements() > maxMovedElements;
      }))
    return {};
  const auto axis = normalizeAxis(node.intAttribute("axis", 0), data.rank());
  if (op == "Concat" && axis)
    return joined(operands, *axis);
  if (op == "ScatterND" && node.stringAttribute("reduction", "none") == "none")
    return scattered(data, operands[1], operands[2]);
  if (!llvm::all_of(operands.drop_front(), [](const Tensor &each) { return isSignedInteger(each.elementType()); }))
    return {};
  if (op == "Gather" && axis)
    return gathered(data, operands[1], *axis);
  if (op == "GatherElements" && axis)
    return gatheredElements(data, operands[1], *axis);
  if (op == "Trilu" && (operands.size() == 1 || operands[1].rank() == 0))
    return triangle(data, operands.size() == 1 ? 0 : operands[1].integers()[0], node.intAttribute("upper", 1) != 0);
  if (!llvm::all_of(operands.drop_front(), [](const Tensor &each) { return each.rank() == 1; }))
    return {};
  if (op == "Expand")
    return expanded(data, operands[1].integers());
  if (op == "Tile" && operands.size() == 2)
    return tiled(data, operands[1].integers());
  if (op == "Slice" && operands.size() >= 3)
    return sliced(operands);
  return {};
}

} // namespace onnxopt::direct
