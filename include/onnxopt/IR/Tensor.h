// Constant data.
#pragma once

#include "onnxopt/IR/Type.h"
#include "onnxopt/Support/Contract.h"
#include "onnxopt/Support/Diagnostic.h"

namespace onnxopt {

namespace detail {
struct TensorData;
class Storage;
} // namespace detail

/// An immutable tensor, cheap to copy; a default one is null. Its type, shape and size cost no I/O. Its bytes may
/// lie in a file or be computed on demand, so they are only lent for a scope, and may be unaligned.
class Tensor {
public:
  /// Bytes in ONNX's raw layout, valid while the view lives.
  class View {
  public:
    View(const Tensor &tensor, uint64_t offset, uint64_t size);
    explicit View(const Tensor &tensor) : View(tensor, 0, tensor.byteSize()) {}
    View(const View &) = delete;
    View &operator=(const View &) = delete;
    ~View();
    StringRef bytes() const { return range; }

  private:
    std::shared_ptr<const detail::Storage> storage;
    std::string scratch;
    StringRef range;
  };

  Tensor() = default;
  explicit Tensor(std::shared_ptr<const detail::TensorData> data) : shared(std::move(data)) {}

  /// `fill` writes all bytes, before this returns. A large tensor is spilled to a temporary file.
  static Tensor build(ElementType type, ArrayRef<int64_t> dims,
                      function_ref<void(llvm::MutableArrayRef<char>)> fill);
  /// The same, but `fill` may call `flush` to give back the memory of what it has written so far.
  static Tensor buildInPieces(ElementType type, ArrayRef<int64_t> dims,
                              function_ref<void(llvm::MutableArrayRef<char>, function_ref<void()> flush)> fill);
  /// Fails if the temporary folder has no room for tensors of so many bytes.
  static Error checkRoomFor(uint64_t bytes);
  /// A tensor of numbers that is computed each time that it is read: `compute` gives the elements from
  /// `first` on. It must own all that it reads, and may be called by several threads at once.
  static Tensor computed(ElementType type, ArrayRef<int64_t> dims,
                         std::function<void(int64_t first, llvm::MutableArrayRef<double>)> compute);
  /// `type` holds numbers, and there is one value for each element. In a type of 8 bits or fewer that C++ lacks,
  /// such as int4 or float8e4m3fn, a value is rounded to the nearest that the type has, and saturates.
  static Tensor ofIntegers(ElementType type, ArrayRef<int64_t> dims, ArrayRef<int64_t> values);
  static Tensor ofReals(ElementType type, ArrayRef<int64_t> dims, ArrayRef<double> values);
  static Tensor ofStrings(ArrayRef<int64_t> dims, std::vector<std::string> values);
  /// A vector of int64, as axes and shapes are.
  static Tensor int64s(ArrayRef<int64_t> values);

  explicit operator bool() const { return shared != nullptr; }
  ElementType elementType() const;
  ArrayRef<int64_t> dims() const;
  int64_t rank() const { return static_cast<int64_t>(dims().size()); }
  int64_t numElements() const;
  uint64_t byteSize() const;
  Type type() const;
  /// False for an element type newer than we are, or a segment; such a tensor can only be passed on.
  bool isReadable() const;
  /// Whether the elements are floats, integers or bools, as `splat` needs.
  bool isNumeric() const;
  /// Whether they are that, or floats or integers of 8 bits or fewer, as `integers` and `reals` need.
  bool holdsNumbers() const;

  /// Lends the bytes piece by piece, so that memory does not grow with the tensor.
  void forEachChunk(function_ref<void(StringRef)> visit) const;
  /// The elements of an integer or bool tensor.
  std::vector<int64_t> integers() const;
  std::vector<double> reals() const;
  /// Reads as many elements as `values` holds, from `first` on.
  void readReals(int64_t first, llvm::MutableArrayRef<double> values) const;
  ArrayRef<std::string> strings() const;
  /// The number that all elements are, if there is one and a double holds it exactly. 0 and -0 differ.
  std::optional<double> splat() const;

  /// The same elements in another shape of equal size, without a copy.
  Tensor reshaped(ArrayRef<int64_t> dims) const;
  /// The elements with their axes permuted, as by Transpose. `perm` is valid.
  Tensor transposed(ArrayRef<int64_t> perm) const;
  /// Whether type, shape and bytes are equal.
  bool equals(const Tensor &other) const;
  /// A hash of the first `limit` bytes, the same in every run.
  uint64_t hash(uint64_t limit = UINT64_MAX) const;

  const detail::TensorData &data() const {
    ONNXOPT_REQUIRE(shared, "a null Tensor was read");
    return *shared;
  }

private:
  std::shared_ptr<const detail::TensorData> shared;
};

/// A sparse tensor in coordinate form.
struct SparseTensor {
  Tensor values, indices;
  SmallVector<int64_t> dims;
  std::string otherFields; ///< Encoded fields newer than we are.
};

} // namespace onnxopt
