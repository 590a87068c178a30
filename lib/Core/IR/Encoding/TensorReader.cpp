#include "IR/Encoding/TensorReader.h"

#include "IR/Elements.h"
#include "IR/Encoding/Fields.h"
#include "IR/Encoding/Wire.h"
#include "Support/Path.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/Support/FileSystem.h>

#include <cstring>
#include <mutex>

namespace onnxopt {

using namespace detail;
using namespace field::tensor;
using wire::BadModel;
namespace fs = std::filesystem;

namespace {

/// The field other than raw_data that can hold `type`.
unsigned typedField(ElementType type) {
  using enum ElementType;
  if (type == Float || type == Complex64)
    return FloatData;
  if (type == Double || type == Complex128)
    return DoubleData;
  if (type == UInt32 || type == UInt64)
    return UInt64Data;
  if (type == Int64)
    return Int64Data;
  return type == String ? StringData : Int32Data;
}

/// Decodes on first use, into a buffer that can spill.
class VarintStorage : public Storage {
public:
  explicit VarintStorage(const TensorData &data)
      : varints(data.form.varints), bits(bitsPerVarint(data.type)), count(countFor(data)), total(data.size) {}

  /// A varint holds one element, except that elements of 4 and 2 bits are packed into bytes first.
  static unsigned bitsPerVarint(ElementType type) { return 8 % bitWidth(type) == 0 ? 8 : bitWidth(type); }
  static uint64_t countFor(const TensorData &data) {
    return llvm::divideCeil(data.count * bitWidth(data.type), bitsPerVarint(data.type));
  }

  StringRef acquire(uint64_t offset, uint64_t size, std::string &) const override {
    std::call_once(once, [&] {
      decoded = Buffer::build(total, [&](llvm::MutableArrayRef<char> bytes, function_ref<void()>) {
        const Tensor::View view(varints);
        StringRef rest = view.bytes();
        for (uint64_t index = 0; index < count; ++index) {
          const uint64_t value = wire::takeVarint(rest);
          if (bits < 8)
            writeCode(bytes.data(), static_cast<int64_t>(index), bits, value);
          else
            std::memcpy(bytes.data() + index * bits / 8, &value, bits / 8);
        }
      });
    });
    return decoded->bytes().substr(offset, size);
  }
  void release(StringRef bytes) const override { decoded->release(bytes); }

private:
  Tensor varints;
  unsigned bits;
  uint64_t count, total;
  mutable std::once_flag once;
  mutable std::shared_ptr<Buffer> decoded;
};

std::string describe(const TensorData &data) {
  return data.form.name.empty() ? "a tensor in an attribute" : "tensor " + quote(data.form.name);
}

void checkSize(const TensorData &data, uint64_t found, uint64_t needed, const char *unit) {
  if (found != needed)
    throw BadModel(describe(data) + " has " + Twine(found) + " " + unit + ", but " +
                   Type::tensor(data.type, Shape(data.dims.begin(), data.dims.end())).str() + " needs " +
                   Twine(needed));
}

/// On Windows, fs::canonical follows no links.
fs::path realPath(const fs::path &path, std::error_code &cause) {
  llvm::SmallString<128> real;
  cause = llvm::sys::fs::real_path(path.string(), real);
  return toPath(real.str());
}

bool isInside(const fs::path &file, const fs::path &folder) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

} // namespace

std::pair<StringRef, StringRef> readEntry(StringRef message) {
  std::pair<StringRef, StringRef> entry;
  wire::readFields(message, [&](const wire::Field &f) {
    if (f.is(field::entry::Key))
      entry.first = f.bytes;
    else if (f.is(field::entry::Value))
      entry.second = f.bytes;
    return true;
  });
  return entry;
}

/// The occurrences of the field that holds a tensor's data.
struct TensorReader::Pieces {
  void add(const wire::Field &f) {
    // An element that is not packed looks the same once its tag, of one byte, is gone.
    parts.push_back(f.kind == wire::Bytes ? f.bytes : f.encoded.drop_front());
  }
  SmallVector<StringRef, 1> parts;
};

void TensorReader::attachInline(TensorData &data, const Pieces &pieces) const {
  if (data.form.field == StringData) {
    for (StringRef part : pieces.parts) {
      data.strings.push_back(part.str());
      data.size += part.size() + 2;
    }
    return checkSize(data, data.strings.size(), data.count, "strings");
  }
  std::shared_ptr<Buffer> buffer = source;
  StringRef bytes = pieces.parts.empty() ? StringRef() : pieces.parts.back();
  if (pieces.parts.size() > 1 && data.form.field != RawData) {
    std::string joined;
    for (StringRef part : pieces.parts)
      joined.append(part);
    buffer = Buffer::own(std::move(joined));
    bytes = buffer->bytes();
  }
  data.storage = storageIn(buffer, bytes);
  if (!data.readable) {
    data.size = bytes.size();
    return;
  }
  if (data.form.field != Int32Data && data.form.field != Int64Data && data.form.field != UInt64Data)
    return checkSize(data, bytes.size(), data.size, "bytes");
  uint64_t count = 0;
  for (StringRef rest = bytes; !rest.empty(); ++count)
    wire::takeVarint(rest);
  buffer->release(bytes);
  checkSize(data, count, VarintStorage::countFor(data), "values");
  auto varints = makeTensorData(ElementType::UInt8, static_cast<int64_t>(bytes.size()));
  varints->storage = data.storage;
  data.form.varints = Tensor(std::move(varints));
  data.storage = std::make_shared<VarintStorage>(data);
}

std::shared_ptr<Buffer> TensorReader::openData(StringRef location, const std::string &owner) {
  std::shared_ptr<Buffer> &buffer = dataFiles[location];
  if (buffer)
    return buffer;
  const std::string subject = "the external data " + quote(location) + " of " + owner;
  if (modelPath.empty())
    throw BadModel("cannot find " + subject, "a model with external data must be named by its path");
  std::error_code cause, ignored;
  const fs::path folder = fs::absolute(toPath(modelPath), ignored).parent_path();
  const fs::path targetFolder = realPath(toPath(modelPath), ignored).parent_path();
  fs::path file = realPath(folder / toPath(location), cause);
  if (cause)
    file = realPath(targetFolder / toPath(location), cause);
  if (cause)
    throw BadModel("cannot open " + subject + ": " + cause.message(), "keep that file in the model's folder");
  // A download cache links the model and its data to files in one other folder.
  if (!isInside(file, realPath(folder, ignored)) && !isInside(file, targetFolder))
    throw BadModel(subject + " lies outside the model's folder");
  if (!fs::is_regular_file(file, ignored))
    throw BadModel(subject + " is not a file");
  auto opened = Buffer::open(file.string());
  if (!opened)
    throw BadModel("cannot open " + subject + ": " + llvm::toString(opened.takeError()));
  if ((*opened)->bytes().size() < 1024 && (*opened)->bytes().starts_with("version https://git-lfs"))
    throw BadModel(subject + " is a Git LFS pointer", "fetch the real file with 'git lfs pull'");
  dataPaths.push_back(file.string());
  return buffer = *opened;
}

void TensorReader::attachExternal(TensorData &data, const llvm::StringMap<StringRef> &entries) {
  if (entries.lookup("location").empty() || data.type == ElementType::String)
    throw BadModel(describe(data) + " is marked external, but has no location or holds strings");
  const std::shared_ptr<Buffer> file = openData(entries.lookup("location"), describe(data));
  auto number = [&](StringRef key, uint64_t value) {
    if (entries.contains(key) && entries.lookup(key).getAsInteger(10, value))
      throw BadModel(describe(data) + " has the external " + key + " " + quote(entries.lookup(key)));
    return value;
  };
  const uint64_t size = file->bytes().size(), offset = number("offset", 0);
  const uint64_t whole = data.readable ? data.size : size - std::min(offset, size), stated = number("length", 0);
  const uint64_t length = stated != 0 ? stated : whole;
  if (offset > size || length > size - offset)
    throw BadModel("the external data " + quote(entries.lookup("location")) + " is truncated: it has " +
                   Twine(size) + " bytes, but " + describe(data) + " needs " + Twine(length) + " from offset " +
                   Twine(offset));
  if (data.readable)
    checkSize(data, length, data.size, "bytes");
  data.size = length;
  data.storage = storageIn(file, file->bytes().substr(offset, length));
  data.form.field = RawData;
  data.form.wasExternal = true;
}

Tensor TensorReader::read(StringRef message) {
  SmallVector<int64_t, 4> dims;
  auto type = ElementType::Unknown;
  bool external = false, segmented = false;
  uint32_t present = 0;
  wire::readFields(message, [&](const wire::Field &f) {
    f.takeIntegers(Dims, dims);
    if (f.is(DataType, wire::Varint))
      type = static_cast<ElementType>(f.value);
    if (f.is(DataLocation, wire::Varint))
      external = f.value == 1;
    segmented |= f.is(Segment);
    if (f.number <= DataLocation && !(f.is(RawData) && f.bytes.empty()))
      present |= 1U << f.number;
    return true;
  });
  auto data = makeTensorData(type, dims);
  data->readable = !nameOf(type).empty() && !segmented;
  const unsigned typed = typedField(type);
  const bool isRaw = (present & 1U << RawData) != 0 && type != ElementType::String;
  const bool isTyped = (present & 1U << typed) != 0 || typed == StringData;
  if (isRaw)
    data->form.field = RawData;
  else
    data->form.field = isTyped ? typed : 0;

  Pieces pieces;
  llvm::StringMap<StringRef> entries;
  data->form.otherFields = wire::readFields(message, [&](const wire::Field &f) {
    if (f.is(Name)) {
      data->form.name = f.bytes.str();
      return !f.bytes.empty();
    }
    if (f.number == data->form.field) {
      pieces.add(f);
    } else if (external && f.is(ExternalData)) {
      const auto [key, value] = readEntry(f.bytes);
      entries[key] = value;
    } else {
      return f.number == Dims || f.is(DataType, wire::Varint) ||
             (external && (f.number == DataLocation || f.number == RawData));
    }
    return true;
  });
  if (!elementCount(dims))
    throw BadModel(describe(*data) + " has a negative dim, or too many elements");
  if (type == ElementType::Unknown)
    throw BadModel(describe(*data) + " has no element type");
  if (external && skipsExternalData) {
    data->readable = false;
    skippedBytes += data->size;
    if (dataFiles.try_emplace(entries.lookup("location")).second)
      dataPaths.push_back((toPath(modelPath).parent_path() / toPath(entries.lookup("location"))).string());
  } else if (external) {
    attachExternal(*data, entries);
  } else {
    attachInline(*data, pieces);
  }
  // Reading a tensor's header maps some of the weights around it.
  constexpr uint64_t releaseInterval = 16 << 20;
  bytesSinceRelease += message.size();
  if (bytesSinceRelease > releaseInterval) {
    source->release(source->bytes());
    bytesSinceRelease = 0;
  }
  return Tensor(std::move(data));
}

SparseTensor TensorReader::readSparse(StringRef message) {
  SparseTensor sparse;
  sparse.otherFields = wire::readFields(message, [&](const wire::Field &f) {
    if (!f.is(field::sparse::Values) && !f.is(field::sparse::Indices))
      return f.takeIntegers(field::sparse::Dims, sparse.dims);
    Tensor &part = f.is(field::sparse::Values) ? sparse.values : sparse.indices;
    if (part)
      throw BadModel("a sparse tensor has its values or its indices twice");
    part = read(f.bytes);
    return true;
  });
  if (!sparse.values)
    throw BadModel("a sparse tensor has no values");
  return sparse;
}

} // namespace onnxopt
