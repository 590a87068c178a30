#include "IR/TensorData.h"
#include "Support/Halves.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>
#include <llvm/Support/Parallel.h>
#include <xxhash.h>

#include <bit>
#include <cmath>
#include <cstring>

namespace onnxopt {

using namespace detail;

namespace {

constexpr uint64_t chunkBytes = 2 << 20;

/// On all threads, unless there is too little to be worth starting them.
void forEachPiece(size_t count, function_ref<void(size_t)> work) {
  if (count >= 4)
    llvm::parallelFor(0, count, work);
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

struct BFloat16 {
  BFloat16() = default;
  explicit BFloat16(double value) {
    const auto wide = std::bit_cast<uint32_t>(static_cast<float>(value));
    bits = std::isnan(value) ? 0x7fc0 : (wide + 0x7fff + ((wide >> 16) & 1)) >> 16;
  }
  explicit operator double() const { return std::bit_cast<float>(uint32_t(bits) << 16); }
  uint16_t bits;
};

/// Calls `visit` with a value of the C++ type that stores `type`.
template <typename Visit> void withNativeType(ElementType type, Visit visit) {
  using enum ElementType;
  // clang-format off
  switch (type) {
  case Float: return visit(float());
  case Double: return visit(double());
  case Float16: return visit(_Float16());
  case BFloat16: return visit(onnxopt::BFloat16());
  case Int8: return visit(int8_t());
  case Int16: return visit(int16_t());
  case Int32: return visit(int32_t());
  case Int64: return visit(int64_t());
  case Bool: case UInt8: return visit(uint8_t());
  case UInt16: return visit(uint16_t());
  case UInt32: return visit(uint32_t());
  case UInt64: return visit(uint64_t());
  default: return;
  }
  // clang-format on
}

template <typename To, typename From> To convert(From value) {
  if constexpr (std::is_integral_v<To> && std::is_integral_v<From>)
    return static_cast<To>(value);
  else
    return static_cast<To>(static_cast<double>(value));
}

template <typename T> void decode(ElementType type, const char *bytes, llvm::MutableArrayRef<T> values) {
  withNativeType(type, [&](auto element) {
    for (size_t i = 0; i < values.size(); ++i) {
      std::memcpy(&element, bytes + i * sizeof element, sizeof element);
      values[i] = convert<T>(element);
    }
  });
}

template <typename T> void encode(ElementType type, ArrayRef<T> values, char *bytes) {
  if constexpr (std::is_same_v<T, double>)
    if (type == ElementType::Float16)
      return storeHalves(values, bytes);
  withNativeType(type, [&](auto element) {
    for (size_t i = 0; i < values.size(); ++i) {
      element = convert<decltype(element)>(values[i]);
      std::memcpy(bytes + i * sizeof element, &element, sizeof element);
    }
  });
}

template <typename T> Tensor fromValues(ElementType type, ArrayRef<int64_t> dims, ArrayRef<T> values) {
  return Tensor::build(type, dims, [&](llvm::MutableArrayRef<char> bytes) {
    encode(type, values.take_front(bytes.size() * 8 / std::max(bitWidth(type), 8U)), bytes.data());
  });
}

class ComputedStorage : public Storage {
public:
  using Compute = std::function<void(int64_t, llvm::MutableArrayRef<double>)>;
  ComputedStorage(ElementType type, Compute compute) : type(type), compute(std::move(compute)) {}

  StringRef acquire(uint64_t offset, uint64_t size, std::string &scratch) const override {
    constexpr uint64_t batch = 1 << 16;
    const uint64_t width = bitWidth(type) / 8, first = offset / width, end = llvm::divideCeil(offset + size, width);
    scratch.resize((end - first) * width);
    forEachPiece(llvm::divideCeil(end - first, batch), [&](size_t piece) {
      const uint64_t at = first + piece * batch;
      SmallVector<double> values;
      values.resize_for_overwrite(std::min(batch, end - at));
      compute(static_cast<int64_t>(at), values);
      encode<double>(type, values, scratch.data() + (at - first) * width);
    });
    return StringRef(scratch).substr(offset % width, size);
  }

private:
  ElementType type;
  Compute compute;
};

} // namespace

std::shared_ptr<const Storage> detail::storageIn(std::shared_ptr<Buffer> buffer, StringRef range) {
  return std::make_shared<BufferStorage>(std::move(buffer), range);
}

std::optional<int64_t> detail::elementCount(ArrayRef<int64_t> dims) {
  int64_t count = 1;
  for (int64_t dim : dims)
    if (dim < 0 || llvm::MulOverflow(count, std::max<int64_t>(dim, 1), count) || count > INT64_MAX / 128)
      return std::nullopt;
  return llvm::is_contained(dims, 0) ? 0 : count;
}

std::shared_ptr<TensorData> detail::makeTensorData(ElementType type, ArrayRef<int64_t> dims) {
  auto data = std::make_shared<TensorData>();
  data->type = type;
  data->dims.assign(dims.begin(), dims.end());
  data->count = elementCount(dims).value_or(0);
  data->size = llvm::divideCeil(data->count * bitWidth(type), 8);
  return data;
}

Tensor::View::View(const Tensor &tensor, uint64_t offset, uint64_t size) : storage(tensor.data().storage) {
  if (storage && size != 0)
    range = storage->acquire(offset, size, scratch);
}

Tensor::View::~View() {
  if (!range.empty())
    storage->release(range);
}

Tensor Tensor::build(ElementType type, ArrayRef<int64_t> dims,
                     function_ref<void(llvm::MutableArrayRef<char>)> fill) {
  auto data = makeTensorData(type, dims);
  auto buffer = Buffer::build(data->size, fill);
  data->storage = storageIn(buffer, buffer->bytes());
  return Tensor(std::move(data));
}

Tensor Tensor::computed(ElementType type, ArrayRef<int64_t> dims,
                        std::function<void(int64_t, llvm::MutableArrayRef<double>)> compute) {
  auto data = makeTensorData(type, dims);
  data->storage = std::make_shared<ComputedStorage>(type, std::move(compute));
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

ElementType Tensor::elementType() const { return shared->type; }
ArrayRef<int64_t> Tensor::dims() const { return shared->dims; }
int64_t Tensor::numElements() const { return shared->count; }
uint64_t Tensor::byteSize() const { return shared->size; }
Type Tensor::type() const { return Type::tensor(elementType(), Shape(dims().begin(), dims().end())); }
bool Tensor::isReadable() const { return shared->readable; }
ArrayRef<std::string> Tensor::strings() const { return shared->strings; }

bool Tensor::isNumeric() const {
  return isReadable() && (isReal(elementType()) || isInteger(elementType()) || elementType() == ElementType::Bool);
}

void Tensor::forEachChunk(function_ref<void(StringRef)> visit) const {
  for (uint64_t offset = 0; shared->storage && offset < byteSize(); offset += chunkBytes)
    visit(View(*this, offset, std::min(chunkBytes, byteSize() - offset)).bytes());
}

std::vector<int64_t> Tensor::integers() const {
  std::vector<int64_t> values(numElements());
  decode<int64_t>(elementType(), View(*this).bytes().data(), values);
  return values;
}

std::vector<double> Tensor::reals() const {
  std::vector<double> values(numElements());
  readReals(0, values);
  return values;
}

void Tensor::readReals(int64_t first, llvm::MutableArrayRef<double> values) const {
  const uint64_t width = bitWidth(elementType()) / 8;
  decode(elementType(), View(*this, first * width, values.size() * width).bytes().data(), values);
}

std::optional<double> Tensor::splat() const {
  if (!isNumeric() || numElements() == 0)
    return std::nullopt;
  // All elements are equal if the bytes equal themselves shifted by one element. Most tensors fail at once.
  const uint64_t width = bitWidth(elementType()) / 8;
  for (uint64_t offset = 0, step = 64; offset + width < byteSize(); offset += step, step = chunkBytes) {
    const View view(*this, offset, std::min(step + width, byteSize() - offset));
    if (view.bytes().drop_front(width) != view.bytes().drop_back(width))
      return std::nullopt;
  }
  double value = 0;
  readReals(0, value);
  if (isInteger(elementType()) && std::abs(value) >= 0x1p53)
    return std::nullopt;
  return value;
}

Tensor Tensor::reshaped(ArrayRef<int64_t> dims) const {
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
