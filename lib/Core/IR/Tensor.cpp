#include "IR/Elements.h"
#include "IR/TensorData.h"
#include "Support/SystemFiles.h"
#include "onnxopt/Support/Contract.h"
#include "onnxopt/Support/Parallel.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>
#include <xxhash.h>

#include <atomic>
#include <cmath>
#include <llvm/Support/FileSystem.h>

namespace onnxopt {

using namespace detail;

namespace {

constexpr uint64_t chunkBytes = 2 << 20;

/// Fewer pieces are not worth starting threads for.
constexpr size_t minParallelPieces = 4;

void forEachPiece(size_t count, function_ref<void(size_t)> work) {
  if (count >= minParallelPieces)
    parallel::forEachIndex(count, work);
  else
    llvm::for_each(llvm::seq(count), work);
}

class BufferStorage : public Storage {
public:
  BufferStorage(std::shared_ptr<Buffer> buffer, StringRef range) : buffer(std::move(buffer)), range(range) {}
  StringRef acquire(uint64_t offset, uint64_t size, std::string &) const override {
    buffer->prefetch(range.substr(offset, size));
    return range.substr(offset, size);
  }
  void release(StringRef bytes) const override { buffer->release(bytes); }
  std::pair<const Buffer *, StringRef> place() const override { return {buffer.get(), range}; }

private:
  std::shared_ptr<Buffer> buffer;
  StringRef range;
};

/// The bytes that hold `count` elements.
uint64_t bytesFor(ElementType type, uint64_t count) { return llvm::divideCeil(count * bitWidth(type), 8); }

template <typename T> Tensor fromValues(ElementType type, ArrayRef<int64_t> dims, ArrayRef<T> values) {
  ONNXOPT_REQUIRE(type != ElementType::String, "a tensor of strings was given numbers");
  // A rewrite with dims that are out of range is refused when the tensor is made a constant.
  const int64_t count = elementCount(dims).value_or(0);
  ONNXOPT_REQUIRE(std::ssize(values) >= count,
                  "a tensor of " + Twine(count) + " elements was given " + Twine(values.size()) + " values");
  return Tensor::build(type, dims, [&](llvm::MutableArrayRef<char> bytes) {
    encodeElements(type, values.take_front(count), bytes.data());
  });
}

template <typename T> void readElements(const Tensor &tensor, int64_t first, llvm::MutableArrayRef<T> values) {
  ONNXOPT_REQUIRE(first >= 0 && first + std::ssize(values) <= tensor.numElements(),
                  "elements past the end of " + tensor.type().str() + " were read");
  if (!tensor.holdsNumbers()) {
    std::ranges::fill(values, T());
    return;
  }
  const ElementType type = tensor.elementType();
  const int64_t skipped = first % elementsPerGroup(type);
  const Tensor::View view(tensor, bytesFor(type, first - skipped), bytesFor(type, skipped + values.size()));
  decodeElements(type, view.bytes().data(), skipped, values);
  // A runtime that loads a model takes any byte but 0 for true.
  if (type == ElementType::Bool)
    std::ranges::replace_if(values, [](T value) { return value != 0; }, 1);
}

class ComputedStorage : public Storage {
public:
  using Compute = std::function<void(int64_t, llvm::MutableArrayRef<double>)>;
  ComputedStorage(ElementType type, int64_t count, Compute compute)
      : type(type), count(count), compute(std::move(compute)) {}

  StringRef acquire(uint64_t offset, uint64_t size, std::string &scratch) const override {
    // Pieces start on whole bytes, since this is a multiple of every group of elements.
    constexpr uint64_t elementsPerPiece = 1 << 16;
    const uint64_t group = elementsPerGroup(type);
    const uint64_t groupBytes = bytesFor(type, group);
    const uint64_t first = offset / groupBytes * group;
    const uint64_t end = std::min<uint64_t>(llvm::divideCeil(offset + size, groupBytes) * group, count);
    scratch.resize(bytesFor(type, end - first));
    forEachPiece(llvm::divideCeil(end - first, elementsPerPiece), [&](size_t piece) {
      const uint64_t start = first + piece * elementsPerPiece;
      SmallVector<double> values;
      values.resize_for_overwrite(std::min(elementsPerPiece, end - start));
      compute(static_cast<int64_t>(start), values);
      encodeElements(type, values, scratch.data() + bytesFor(type, start - first));
    });
    return StringRef(scratch).substr(offset % groupBytes, size);
  }

private:
  ElementType type;
  int64_t count;
  Compute compute;
};

} // namespace

std::shared_ptr<const Storage> detail::storageIn(std::shared_ptr<Buffer> buffer, StringRef range) {
  return std::make_shared<BufferStorage>(std::move(buffer), range);
}

std::optional<int64_t> detail::elementCount(ArrayRef<int64_t> dims) {
  // The bits of the widest type must still be countable.
  constexpr int64_t maxElements = INT64_MAX / 128;
  int64_t count = 1;
  for (int64_t dim : dims)
    if (dim < 0 || llvm::MulOverflow(count, std::max<int64_t>(dim, 1), count) || count > maxElements)
      return std::nullopt;
  return llvm::is_contained(dims, 0) ? 0 : count;
}

std::shared_ptr<TensorData> detail::makeTensorData(ElementType type, ArrayRef<int64_t> dims) {
  auto data = std::make_shared<TensorData>();
  data->type = type;
  data->dims.assign(dims.begin(), dims.end());
  data->count = elementCount(dims).value_or(0);
  data->size = bytesFor(type, data->count);
  return data;
}

Tensor::View::View(const Tensor &tensor, uint64_t offset, uint64_t size) : storage(tensor.data().storage) {
  ONNXOPT_REQUIRE(offset + size <= tensor.byteSize(),
                  "bytes past the end of " + tensor.type().str() + " were read");
  if (storage && size != 0)
    range = storage->acquire(offset, size, scratch);
}

Tensor::View::~View() {
  if (!range.empty())
    storage->release(range);
}

Tensor Tensor::build(ElementType type, ArrayRef<int64_t> dims,
                     function_ref<void(llvm::MutableArrayRef<char>)> fill) {
  return buildInPieces(type, dims, [&](llvm::MutableArrayRef<char> bytes, function_ref<void()>) { fill(bytes); });
}

Tensor Tensor::buildInPieces(ElementType type, ArrayRef<int64_t> dims,
                             function_ref<void(llvm::MutableArrayRef<char>, function_ref<void()>)> fill) {
  auto data = makeTensorData(type, dims);
  auto buffer = Buffer::build(data->size, fill);
  data->storage = storageIn(buffer, buffer->bytes());
  return Tensor(std::move(data));
}

Error Tensor::checkRoomFor(uint64_t bytes) {
  // Fewer fit in memory.
  constexpr uint64_t leastBytes = 32 << 20;
  const std::string folder = files::temporaryFolder();
  const auto space = llvm::sys::fs::disk_space(folder);
  if (bytes < leastBytes || !space || space->available >= bytes)
    return Error::success();
  return fail("this needs " + Twine(bytes >> 20) + " MiB in " + quote(folder) + ", which has " +
                  Twine(space->available >> 20) + " MiB free",
              "the variable TMPDIR names another folder for temporary files");
}

Tensor Tensor::computed(ElementType type, ArrayRef<int64_t> dims,
                        std::function<void(int64_t, llvm::MutableArrayRef<double>)> compute) {
  ONNXOPT_REQUIRE(isNumberType(type), "a computed tensor cannot have the type " + quote(nameOf(type)));
  auto data = makeTensorData(type, dims);
  data->storage = std::make_shared<ComputedStorage>(type, data->count, std::move(compute));
  return Tensor(std::move(data));
}

Tensor Tensor::ofIntegers(ElementType type, ArrayRef<int64_t> dims, ArrayRef<int64_t> values) {
  return fromValues(type, dims, values);
}

Tensor Tensor::ofReals(ElementType type, ArrayRef<int64_t> dims, ArrayRef<double> values) {
  return fromValues(type, dims, values);
}

Tensor Tensor::ofStrings(ArrayRef<int64_t> dims, std::vector<std::string> values) {
  auto data = makeTensorData(ElementType::String, dims);
  data->strings = std::move(values);
  for (const std::string &value : data->strings)
    data->size += value.size() + 2;
  return Tensor(std::move(data));
}

Tensor Tensor::int64s(ArrayRef<int64_t> values) {
  return ofIntegers(ElementType::Int64, static_cast<int64_t>(values.size()), values);
}

ElementType Tensor::elementType() const { return data().type; }
ArrayRef<int64_t> Tensor::dims() const { return data().dims; }
int64_t Tensor::numElements() const { return data().count; }
uint64_t Tensor::byteSize() const { return data().size; }
Type Tensor::type() const { return Type::tensor(elementType(), Shape(dims().begin(), dims().end())); }
bool Tensor::isReadable() const { return data().readable; }
ArrayRef<std::string> Tensor::strings() const { return data().strings; }

bool Tensor::isNumeric() const {
  return isReadable() && (isReal(elementType()) || isInteger(elementType()) || elementType() == ElementType::Bool);
}

bool Tensor::holdsNumbers() const { return isReadable() && isNumberType(elementType()); }

void Tensor::forEachChunk(function_ref<void(StringRef)> visit) const {
  for (uint64_t offset = 0; shared->storage && offset < byteSize(); offset += chunkBytes)
    visit(View(*this, offset, std::min(chunkBytes, byteSize() - offset)).bytes());
}

std::vector<int64_t> Tensor::integers() const {
  std::vector<int64_t> values(numElements());
  readElements<int64_t>(*this, 0, values);
  return values;
}

std::vector<double> Tensor::reals() const {
  std::vector<double> values(numElements());
  readReals(0, values);
  return values;
}

void Tensor::readReals(int64_t first, llvm::MutableArrayRef<double> values) const {
  readElements(*this, first, values);
}

std::optional<double> Tensor::splat() const {
  if (!isNumeric() || numElements() == 0)
    return std::nullopt;
  // All elements are equal if the bytes equal themselves shifted by one element. Most tensors fail at once.
  const uint64_t width = bitWidth(elementType()) / 8;
  constexpr uint64_t firstStep = 64;
  for (uint64_t offset = 0, step = firstStep; offset + width < byteSize(); offset += step, step = chunkBytes) {
    const View view(*this, offset, std::min(step + width, byteSize() - offset));
    if (view.bytes().drop_front(width) != view.bytes().drop_back(width))
      return std::nullopt;
  }
  double value = 0;
  readReals(0, value);
  constexpr double firstInexactInteger = 0x1p53;
  if (isInteger(elementType()) && std::abs(value) >= firstInexactInteger)
    return std::nullopt;
  return value;
}

Tensor Tensor::reshaped(ArrayRef<int64_t> dims) const {
  ONNXOPT_REQUIRE(elementCount(dims).value_or(0) == numElements(),
                  type().str() + " was reshaped to another number of elements");
  auto data = std::make_shared<TensorData>(*shared);
  data->dims.assign(dims.begin(), dims.end());
  return Tensor(std::move(data));
}

bool Tensor::equals(const Tensor &other) const {
  if (shared == other.shared)
    return true;
  if (!shared || !other || !isReadable() || !other.isReadable() || elementType() != other.elementType() ||
      dims() != other.dims())
    return false;
  if (shared->storage == other.shared->storage)
    return strings() == other.strings();
  std::atomic<bool> differs = false;
  forEachPiece(llvm::divideCeil(byteSize(), chunkBytes), [&](size_t piece) {
    const uint64_t offset = piece * chunkBytes, size = std::min(chunkBytes, byteSize() - offset);
    if (!differs && View(*this, offset, size).bytes() != View(other, offset, size).bytes())
      differs = true;
  });
  return !differs;
}

uint64_t Tensor::hash(uint64_t limit) const {
  uint64_t seed = 0;
  for (const std::string &value : strings())
    seed = XXH3_64bits_withSeed(value.data(), value.size(), seed);
  const uint64_t end = shared->storage ? std::min(limit, byteSize()) : 0;
  SmallVector<uint64_t> hashes(llvm::divideCeil(end, chunkBytes));
  forEachPiece(hashes.size(), [&](size_t piece) {
    const View view(*this, piece * chunkBytes, std::min(chunkBytes, end - piece * chunkBytes));
    hashes[piece] = XXH3_64bits(view.bytes().data(), view.bytes().size());
  });
  return XXH3_64bits_withSeed(hashes.data(), hashes.size() * sizeof(uint64_t), seed);
}

} // namespace onnxopt
