#include "IR/Encoding/Wire.h"

#include <llvm/Support/LEB128.h>

#include <cstring>

namespace onnxopt::wire {
namespace {

StringRef take(StringRef &rest, uint64_t size, const char *start) {
  if (size > rest.size())
    throw BadEncoding(start, true);
  const StringRef taken = rest.take_front(size);
  rest = rest.drop_front(size);
  return taken;
}

} // namespace

uint64_t takeVarint(StringRef &rest) {
  uint64_t value = 0;
  for (unsigned i = 0; i < 10 && i < rest.size(); ++i) {
    const auto byte = static_cast<uint8_t>(rest[i]);
    value |= uint64_t(byte & 0x7f) << (7 * i);
    if (byte < 0x80) {
      rest = rest.drop_front(i + 1);
      return value;
    }
  }
  throw BadEncoding(rest.data(), rest.size() < 10);
}

bool Field::takeIntegers(unsigned fieldNumber, llvm::SmallVectorImpl<int64_t> &values) const {
  if (is(fieldNumber, Varint))
    values.push_back(static_cast<int64_t>(value));
  else if (is(fieldNumber))
    for (StringRef rest = bytes; !rest.empty();)
      values.push_back(static_cast<int64_t>(takeVarint(rest)));
  return is(fieldNumber, Varint) || is(fieldNumber);
}

Field takeField(StringRef &rest) {
  const char *start = rest.data();
  const uint64_t tag = takeVarint(rest);
  Field field;
  field.number = tag >> 3;
  field.kind = static_cast<Kind>(tag & 7);
  if (field.number == 0 || tag > UINT32_MAX)
    throw BadEncoding(start, false);
  if (field.kind == Varint) {
    field.value = takeVarint(rest);
  } else if (field.kind == Bytes) {
    const uint64_t size = takeVarint(rest);
    field.bytes = take(rest, size, start);
  } else if (field.kind == Fixed32 || field.kind == Fixed64) {
    const StringRef bytes = take(rest, field.kind == Fixed32 ? 4 : 8, start);
    std::memcpy(&field.value, bytes.data(), bytes.size());
  } else {
    throw BadEncoding(start, false);
  }
  field.encoded = StringRef(start, rest.data() - start);
  return field;
}

std::string readFields(StringRef message, function_ref<bool(const Field &)> accept) {
  std::string others;
  while (!message.empty())
    if (const Field field = takeField(message); !accept(field))
      others.append(field.encoded);
  return others;
}

void Encoder::varint(uint64_t value) {
  if (value < 0x80)
    return buffer.push_back(static_cast<char>(value));
  uint8_t encoded[10];
  buffer.append(encoded, encoded + llvm::encodeULEB128(value, encoded));
}

void Encoder::integer(unsigned number, uint64_t value) {
  tag(number, Varint);
  varint(value);
}

void Encoder::float32(unsigned number, float value) {
  tag(number, Fixed32);
  raw({reinterpret_cast<char *>(&value), sizeof value});
}

void Encoder::bytes(unsigned number, StringRef value) {
  tag(number, Bytes);
  varint(value.size());
  raw(value);
}

void Encoder::contents(unsigned number, const Tensor &tensor) {
  if (tensor.byteSize() <= 256)
    return bytes(number, Tensor::View(tensor).bytes());
  tag(number, Bytes);
  varint(tensor.byteSize());
  deferred.emplace_back(buffer.size(), tensor);
  deferredBytes += tensor.byteSize();
}

void Encoder::message(unsigned number, function_ref<void()> body) {
  tag(number, Bytes);
  // Most lengths take one byte.
  buffer.push_back(0);
  const size_t start = buffer.size(), firstDeferred = deferred.size();
  const uint64_t sizeBefore = size();
  body();
  uint8_t length[10];
  const unsigned width = llvm::encodeULEB128(size() - sizeBefore, length);
  buffer[start - 1] = static_cast<char>(length[0]);
  if (width == 1)
    return;
  buffer.insert(buffer.begin() + start, length + 1, length + width);
  for (size_t i = firstDeferred; i < deferred.size(); ++i)
    deferred[i].first += width - 1;
}

void Encoder::writeTo(llvm::raw_ostream &out, function_ref<void(const Tensor &)> writeTensor) const {
  size_t written = 0;
  for (const auto &[offset, tensor] : deferred) {
    out << StringRef(buffer).slice(written, offset);
    if (writeTensor)
      writeTensor(tensor);
    else
      tensor.forEachChunk([&](StringRef chunk) { out << chunk; });
    written = offset;
  }
  out << StringRef(buffer).drop_front(written);
}

std::string Encoder::str() const {
  std::string whole;
  whole.reserve(size());
  llvm::raw_string_ostream out(whole);
  writeTo(out);
  return whole;
}

} // namespace onnxopt::wire
