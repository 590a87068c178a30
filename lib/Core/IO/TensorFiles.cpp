// Tensors that the user supplies.
#include "IO/TensorReader.h"
#include "IO/Wire.h"
#include "IR/TensorData.h"
#include "onnxopt/IO/ModelIO.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Endian.h>
#include <llvm/Support/Regex.h>
#include <zip.h>

namespace onnxopt {
namespace {

constexpr uint64_t maxMemberBytes = uint64_t(1) << 31;

ElementType elementTypeOf(StringRef code) {
  using enum ElementType;
  static const llvm::StringMap<ElementType> types = {
      {"b1", Bool},   {"i1", Int8},   {"i2", Int16},  {"i4", Int32},   {"i8", Int64}, {"u1", UInt8},
      {"u2", UInt16}, {"u4", UInt32}, {"u8", UInt64}, {"f2", Float16}, {"f4", Float}, {"f8", Double}};
  return types.lookup(code);
}

Expected<Tensor> readNpy(StringRef bytes) {
  if (!bytes.consume_front("\x93NUMPY") || bytes.size() < 6)
    return fail("this is not NumPy's format");
  const bool isShort = bytes[0] == 1;
  const size_t length = isShort ? llvm::support::endian::read16le(bytes.data() + 2)
                                : llvm::support::endian::read32le(bytes.data() + 2);
  const StringRef header = bytes.substr(isShort ? 4 : 6, length), data = bytes.substr((isShort ? 4 : 6) + length);
  SmallVector<StringRef> groups;
  const llvm::Regex pattern(R"('descr': '[<|]([a-z0-9]+)', 'fortran_order': False, 'shape': \(([0-9, ]*)\))");
  if (!pattern.match(header, &groups) || elementTypeOf(groups[1]) == ElementType::Unknown)
    return fail("only little-endian arrays of numbers in C order are read", "save np.ascontiguousarray(array)");
  SmallVector<int64_t> dims;
  for (StringRef dim : llvm::split(groups[2], ','))
    if (!dim.trim().empty() && dim.trim().getAsInteger(10, dims.emplace_back()))
      dims.back() = -1;
  const ElementType type = elementTypeOf(groups[1]);
  const auto count = detail::elementCount(dims);
  if (!count || std::cmp_not_equal(*count * bitWidth(type) / 8, data.size()))
    return fail("the array's data does not match its shape; the file may be truncated");
  return Tensor::build(type, dims, [&](llvm::MutableArrayRef<char> out) { llvm::copy(data, out.begin()); });
}

Expected<Feed> readNpz(StringRef path) {
  const std::unique_ptr<zip_t, decltype(&zip_discard)> archive(zip_open(path.str().c_str(), ZIP_RDONLY, nullptr),
                                                               zip_discard);
  if (!archive)
    return fail("this is not a zip archive");
  Feed feed;
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive.get(), 0); ++index) {
    zip_stat_t member;
    const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(zip_fopen_index(archive.get(), index, 0),
                                                                  zip_fclose);
    if (!file || zip_stat_index(archive.get(), index, 0, &member) != 0 || member.size > maxMemberBytes)
      return fail("a member is damaged, or larger than 2 GiB");
    std::string bytes(member.size, '\0');
    bytes.resize(std::max<zip_int64_t>(zip_fread(file.get(), bytes.data(), bytes.size()), 0));
    StringRef name = member.name;
    name.consume_back(".npy");
    if (Error error = readNpy(bytes).moveInto(feed[name.str()]))
      return inContext(std::move(error), "", quote(name) + ": ");
  }
  return feed;
}

} // namespace

Expected<Feed> loadTensors(StringRef path) {
  auto file = Buffer::open(path);
  if (!file)
    return inContext(file.takeError(), path, "cannot read: ");
  Feed feed;
  if (path.ends_with_insensitive(".npz") || path.ends_with_insensitive(".npy")) {
    if (Error error = path.ends_with_insensitive(".npz") ? readNpz(path).moveInto(feed)
                                                         : readNpy((*file)->bytes()).moveInto(feed[""]))
      return inContext(std::move(error), path);
    return feed;
  }
  try {
    const Tensor tensor = TensorReader(*file, path).read((*file)->bytes());
    if (tensor.isReadable())
      return Feed{{tensor.data().form.name, tensor}};
  } catch (const wire::BadModel &bad) {
    return failAt(path, bad.what());
  } catch (const wire::BadEncoding &) {
    return failAt(path, "this is no .npy, .npz or ONNX tensor file");
  }
  return failAt(path, "the tensor's element type is unknown");
}

} // namespace onnxopt
