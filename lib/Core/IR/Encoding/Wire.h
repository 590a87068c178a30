// Protobuf's wire format, without copying and without protobuf's limit of 2 GB.
#pragma once

#include "onnxopt/IR/Tensor.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/Support/raw_ostream.h>

#include <stdexcept>

namespace onnxopt::wire {

/// Thrown inside IO/ and turned into an Error at its boundary.
struct BadModel : std::runtime_error {
  explicit BadModel(const Twine &message, const Twine &note = "")
      : std::runtime_error(message.str()), note(note.str()) {}
  std::string note;
};

/// Bytes that are no protobuf message.
struct BadEncoding : std::exception {
  BadEncoding(const char *position, bool truncated) : position(position), truncated(truncated) {}
  const char *position;
  bool truncated;
};

enum Kind : unsigned { Varint = 0, Fixed64 = 1, Bytes = 2, Fixed32 = 5 };

struct Field {
  unsigned number = 0;
  Kind kind = Varint;
  uint64_t value = 0; ///< Of a varint or a fixed field.
  StringRef bytes;    ///< Of a length-delimited field.
  StringRef encoded;  ///< The whole field, tag included.

  bool is(unsigned fieldNumber, Kind fieldKind = Bytes) const { return number == fieldNumber && kind == fieldKind; }

  /// Appends the field's integers, whether it is packed or not. False if it is not that field.
  bool takeIntegers(unsigned fieldNumber, llvm::SmallVectorImpl<int64_t> &values) const;
};

uint64_t takeVarint(StringRef &rest);
Field takeField(StringRef &rest);

/// Calls `accept` on each field. Returns the fields that it declined, still encoded.
std::string readFields(StringRef message, function_ref<bool(const Field &)> accept);

/// An encoded message in which large tensors are only referred to until it is written.
class Encoder {
public:
  void raw(StringRef encoded) { buffer.append(encoded); }
  void integer(unsigned number, uint64_t value);
  void float32(unsigned number, float value);
  void bytes(unsigned number, StringRef value);
  /// Leaves an empty value out.
  void text(unsigned number, StringRef value) {
    if (!value.empty())
      bytes(number, value);
  }
  void contents(unsigned number, const Tensor &tensor);
  void message(unsigned number, function_ref<void()> body);

  uint64_t size() const { return buffer.size() + deferredBytes; }
  /// `writeTensor`, if given, appends the bytes of a large tensor to `out`.
  void writeTo(llvm::raw_ostream &out, function_ref<void(const Tensor &)> writeTensor = nullptr) const;
  std::string str() const;

private:
  void tag(unsigned number, Kind kind) { varint(number << 3 | kind); }
  void varint(uint64_t value);

  llvm::SmallString<0> buffer;                     ///< Unlike a std::string, it grows without a second copy.
  std::vector<std::pair<size_t, Tensor>> deferred; ///< With the offset in `buffer` at which each belongs.
  uint64_t deferredBytes = 0;
};

} // namespace onnxopt::wire
