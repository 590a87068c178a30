#include "IO/NumPy.h"

#include "IO/Zip.h"
#include "IR/TensorData.h"
#include "Support/OutputFile.h"

#include <llvm/ADT/Sequence.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/Support/ConvertUTF.h>
#include <llvm/Support/Endian.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MathExtras.h>
#include <llvm/Support/Regex.h>

namespace onnxopt {
namespace {

/// Empty strings take no room in a file, so its size is no limit.
constexpr int64_t maxStrings = 1 << 24;

struct Header {
  bool isText() const { return kind == 'U' || kind == 'S'; }
  /// What has a byte order: a number, or one character.
  int64_t unitBytes() const {
    if (!isText())
      return length;
    return kind == 'U' ? sizeof(llvm::UTF32) : 1;
  }
  int64_t elementBytes() const { return isText() ? length * unitBytes() : length; }

  char kind = 0;
  int32_t length = 0; ///< The bytes of a number, or the characters of a text.
  bool isBigEndian = false, isFortranOrder = false;
  SmallVector<int64_t> dims;
};

/// By NumPy's code for each.
const llvm::StringMap<ElementType> &numberTypes() {
  using enum ElementType;
  static const llvm::StringMap<ElementType> types = {
      {"b1", Bool},   {"i1", Int8},   {"i2", Int16},  {"i4", Int32},   {"i8", Int64}, {"u1", UInt8},
      {"u2", UInt16}, {"u4", UInt32}, {"u8", UInt64}, {"f2", Float16}, {"f4", Float}, {"f8", Double}};
  return types;
}

ElementType elementTypeOf(const Header &header) {
  return header.isText() ? ElementType::String : numberTypes().lookup(header.kind + std::to_string(header.length));
}

/// It is a dictionary of Python, whose keys may come in any order.
Expected<Header> readHeader(StringRef text) {
  auto find = [&](StringRef key, StringRef pattern) {
    SmallVector<StringRef> groups;
    llvm::Regex(("['\"]" + key + "['\"][[:space:]]*:[[:space:]]*" + pattern).str()).match(text, &groups);
    return groups;
  };
  const auto order = find("fortran_order", "(True|False)"), shape = find("shape", R"(\(([0-9L,[:space:]]*)\))");
  if (order.empty() || shape.empty())
    return fail("the array's header is damaged");
  const auto type = find("descr", R"(['"]([<>|=]?)([a-zA-Z])([0-9]+)['"])");
  Header header;
  if (!type.empty() && !type[3].getAsInteger(10, header.length))
    header.kind = type[2][0];
  if (elementTypeOf(header) == ElementType::Unknown)
    return fail("only arrays of integers, floats, bools or text are read",
                "convert an array of objects with astype, such as astype(str)");
  header.isBigEndian = type[1] == ">";
  header.isFortranOrder = order[1] == "True";
  for (const StringRef written : llvm::split(shape[1], ','))
    if (const StringRef dim = written.trim().rtrim('L');
        !dim.empty() && dim.getAsInteger(10, header.dims.emplace_back()))
      header.dims.back() = -1;
  return header;
}

/// Copies the elements in C's order, with their lowest bytes first.
void copyElements(const Header &header, StringRef data, llvm::MutableArrayRef<char> out) {
  if (!header.isFortranOrder) {
    llvm::copy(data, out.begin());
  } else {
    const int64_t size = header.elementBytes();
    SmallVector<int64_t> index(header.dims.size(), 0);
    for (int64_t from = 0; from < std::ssize(data); from += size) {
      int64_t to = 0;
      for (auto [position, length] : llvm::zip(index, header.dims))
        to = to * length + position;
      llvm::copy(data.substr(from, size), out.begin() + to * size);
      for (auto [position, length] : llvm::zip(index, header.dims)) {
        position = (position + 1) % length;
        if (position != 0)
          break;
      }
    }
  }
  if (header.isBigEndian)
    for (char *unit = out.begin(); unit != out.end(); unit += header.unitBytes())
      std::reverse(unit, unit + header.unitBytes());
}

Expected<Tensor> readStrings(const Header &header, int64_t count, StringRef data) {
  if (count > maxStrings)
    return fail("the array has more than " + Twine(maxStrings) + " strings");
  std::vector<char> ordered(data.size());
  copyElements(header, data, ordered);
  std::vector<std::string> strings(count);
  for (auto [index, text] : llvm::enumerate(strings)) {
    const ArrayRef<char> element = ArrayRef(ordered).slice(index * header.elementBytes(), header.elementBytes());
    if (header.kind == 'S')
      text.assign(element.begin(), element.end());
    else if (!llvm::convertUTF32ToUTF8String(element, text))
      return fail("string " + Twine(index) + " is not Unicode");
    text.resize(StringRef(text).rtrim('\0').size());
  }
  return Tensor::ofStrings(header.dims, std::move(strings));
}

} // namespace

Expected<Tensor> readNpy(StringRef bytes) {
  if (!bytes.consume_front("\x93NUMPY") || bytes.size() < 6)
    return fail("this is not NumPy's format");
  const bool isShort = bytes[0] == 1;
  const size_t start = isShort ? 4 : 6;
  const size_t length = isShort ? llvm::support::endian::read16le(bytes.data() + 2)
                                : llvm::support::endian::read32le(bytes.data() + 2);
  const StringRef data = bytes.substr(start + length);
  auto header = readHeader(bytes.substr(start, length));
  if (!header)
    return header.takeError();
  const auto count = detail::elementCount(header->dims);
  if (!count || llvm::SaturatingMultiply<uint64_t>(*count, header->elementBytes()) != data.size())
    return fail("the array's data does not match its shape; the file may be truncated");
  if (header->isText())
    return readStrings(*header, *count, data);
  return Tensor::build(elementTypeOf(*header), header->dims,
                       [&](llvm::MutableArrayRef<char> out) { copyElements(*header, data, out); });
}

Expected<std::string> io::encodeNpy(const Tensor &tensor) {
  const auto code =
      llvm::find_if(numberTypes(), [&](const auto &entry) { return entry.second == tensor.elementType(); });
  if (code == numberTypes().end() || !tensor.isReadable())
    return fail("a .npy file cannot hold " + tensor.type().str());
  std::string header = "{'descr': '<" + code->first().str() + "', 'fortran_order': False, 'shape': (";
  for (const int64_t dim : tensor.dims())
    header += std::to_string(dim) + ", ";
  header += "), }";
  constexpr size_t alignment = 64, lengthOffset = 8;
  std::string bytes("\x93NUMPY\x01\0\0\0", lengthOffset + sizeof(uint16_t));
  header.resize(llvm::alignTo(bytes.size() + header.size() + 1, alignment) - bytes.size(), ' ');
  header.back() = '\n';
  llvm::support::endian::write16le(&bytes[lengthOffset], header.size());
  bytes += header;
  tensor.forEachChunk([&](StringRef chunk) { bytes += chunk; });
  return bytes;
}

Error writeNpz(StringRef path, const Feed &arrays) {
  auto file = OutputFile::create(path);
  if (!file)
    return file.takeError();
  zip::Writer archive((*file)->stream());
  for (const auto &[name, tensor] : arrays) {
    auto bytes = io::encodeNpy(tensor);
    if (!bytes)
      return bytes.takeError();
    if (Error error = archive.add(name + ".npy", *bytes))
      return error;
  }
  archive.finish();
  return (*file)->commit();
}

Expected<Feed> readNpz(StringRef path, function_ref<bool(StringRef)> isWanted) {
  if (!llvm::sys::fs::exists(path))
    return fail("cannot read: there is no such file");
  auto archive = Buffer::open(path);
  if (!archive)
    return inContext(archive.takeError(), "", "cannot read: ");
  auto members = zip::listMembers((*archive)->bytes());
  if (!members)
    return members.takeError();
  Feed feed;
  for (const zip::Member &member : *members) {
    StringRef name = member.name;
    name.consume_back(".npy");
    if (!isWanted(name))
      continue;
    auto bytes = zip::unpack((*archive)->bytes(), member);
    if (Error error = bytes ? readNpy(*bytes).moveInto(feed[name.str()]) : bytes.takeError())
      return inContext(std::move(error), "", quote(name) + ": ");
  }
  return feed;
}

} // namespace onnxopt
