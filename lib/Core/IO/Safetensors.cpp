#include "IO/Safetensors.h"

#include "IO/Json.h"
#include "IR/TensorData.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/Support/Endian.h>
#include <llvm/Support/FormatVariadic.h>

namespace onnxopt {
namespace {

namespace json = llvm::json;

constexpr size_t bytesOfLength = sizeof(uint64_t);

const llvm::StringMap<ElementType> &typesByName() {
  using enum ElementType;
  static const llvm::StringMap<ElementType> types = {{"BOOL", Bool},         {"I8", Int8},
                                                     {"I16", Int16},         {"I32", Int32},
                                                     {"I64", Int64},         {"U8", UInt8},
                                                     {"U16", UInt16},        {"U32", UInt32},
                                                     {"U64", UInt64},        {"F16", Float16},
                                                     {"F32", Float},         {"BF16", BFloat16},
                                                     {"F64", Double},        {"F8_E4M3", Float8E4M3FN},
                                                     {"F8_E5M2", Float8E5M2}};
  return types;
}

Expected<Tensor> readEntry(const json::Value &entry, const std::shared_ptr<Buffer> &file, StringRef data) {
  std::string typeName;
  std::vector<int64_t> dims;
  std::vector<uint64_t> offsets;
  json::Path::Root root;
  json::ObjectMapper mapper(entry, root);
  if (!mapper || !mapper.map("dtype", typeName) || !mapper.map("shape", dims) ||
      !mapper.map("data_offsets", offsets) || offsets.size() != 2 || !detail::elementCount(dims))
    return fail("its entry in the header is malformed");
  if (!typesByName().contains(typeName))
    return fail("its element type " + quote(typeName) + " is unknown");
  auto tensor = detail::makeTensorData(typesByName().at(typeName), dims);
  if (offsets[0] > offsets[1] || offsets[1] > data.size() || offsets[1] - offsets[0] != tensor->size)
    return fail("its data does not match its shape; the file may be truncated");
  tensor->storage = detail::storageIn(file, data.slice(offsets[0], offsets[1]));
  return Tensor(std::move(tensor));
}

} // namespace

Expected<Feed> readSafetensors(const std::shared_ptr<Buffer> &file) {
  const StringRef rest = file->bytes().substr(bytesOfLength);
  const uint64_t length = rest.empty() ? 0 : llvm::support::endian::read64le(file->bytes().data());
  const auto header =
      length <= rest.size() ? llvm::expectedToOptional(parseJson(rest.take_front(length))) : std::nullopt;
  if (!header || !header->getAsObject())
    return fail("this is not in the safetensors format");
  Feed feed;
  for (const auto &[name, entry] : *header->getAsObject())
    if (name != "__metadata__")
      if (Error error = readEntry(entry, file, rest.drop_front(length)).moveInto(feed[name.str()]))
        return inContext(std::move(error), "", quote(name) + ": ");
  return feed;
}

Expected<std::string> io::encodeSafetensors(const Feed &tensors) {
  // With the widest elements first, every tensor is aligned.
  std::vector<std::pair<std::string, Tensor>> ordered(tensors.begin(), tensors.end());
  std::ranges::stable_sort(ordered, std::greater(),
                           [](const auto &entry) { return bitWidth(entry.second.elementType()); });
  json::Object entries;
  uint64_t size = 0;
  for (const auto &[name, tensor] : ordered) {
    const ElementType element = tensor.elementType();
    const auto type = llvm::find_if(typesByName(), [&](const auto &entry) { return entry.second == element; });
    if (type == typesByName().end() || !tensor.isReadable() || !json::isUTF8(name))
      return fail("a safetensors file cannot hold " + quote(name) + ", which is " + tensor.type().str());
    entries[name] = json::Object{{"dtype", type->first()},
                                 {"shape", json::Array(tensor.dims())},
                                 {"data_offsets", json::Array{size, size + tensor.byteSize()}}};
    size += tensor.byteSize();
  }
  std::string header = llvm::formatv("{0}", json::Value(std::move(entries)));
  header.resize(llvm::alignTo(header.size(), bytesOfLength), ' ');
  std::string bytes(bytesOfLength, '\0');
  llvm::support::endian::write64le(bytes.data(), header.size());
  bytes.reserve(bytesOfLength + header.size() + size);
  bytes += header;
  for (const Tensor &tensor : llvm::make_second_range(ordered))
    tensor.forEachChunk([&](StringRef chunk) { bytes += chunk; });
  return bytes;
}

} // namespace onnxopt
