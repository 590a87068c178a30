// What a Tensor holds.
#pragma once

#include "Support/Buffer.h"
#include "onnxopt/IR/Tensor.h"

namespace onnxopt::detail {

/// A source of bytes in ONNX's raw layout.
class Storage {
public:
  virtual ~Storage() = default;
  /// The bytes asked for, which may be put into `scratch`.
  virtual StringRef acquire(uint64_t offset, uint64_t size, std::string &scratch) const = 0;
  virtual void release(StringRef /*bytes*/) const {}
  /// The buffer in which the bytes lie as they are, if any, and their range in it.
  virtual std::pair<const Buffer *, StringRef> place() const { return {}; }
};

/// `range` is part of `buffer`.
std::shared_ptr<const Storage> storageIn(std::shared_ptr<Buffer> buffer, StringRef range);

struct TensorData {
  ElementType type = ElementType::Unknown;
  bool readable = true;
  SmallVector<int64_t, 2> dims;
  int64_t count = 0;
  uint64_t size = 0;
  std::shared_ptr<const Storage> storage;
  std::vector<std::string> strings;

  /// How the tensor stood in its file, so that it is written back the same way.
  struct Form {
    unsigned field = 9; ///< The field of TensorProto with the data: raw_data unless read otherwise, 0 for none.
    bool wasExternal = false;
    Tensor varints;   ///< The bytes of that field, where they are not the raw ones.
    std::string name; ///< Only a tensor inside an attribute uses its own name.
    std::string otherFields;
  } form;
};

/// The number of elements, unless a dim is negative or the size overflows.
std::optional<int64_t> elementCount(ArrayRef<int64_t> dims);
/// A tensor with its sizes filled in and no storage yet.
std::shared_ptr<TensorData> makeTensorData(ElementType type, ArrayRef<int64_t> dims);

} // namespace onnxopt::detail
