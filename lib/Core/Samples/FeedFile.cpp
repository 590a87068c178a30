#include "Samples/FeedFile.h"

#include "IR/TensorData.h"
#include "Support/OutputFile.h"

#include <llvm/Support/FileSystem.h>

namespace onnxopt::samples {

Expected<std::unique_ptr<FeedFile>> FeedFile::create(const ScratchFolder &folder) {
  auto file = std::make_unique<FeedFile>();
  file->path = folder.file("feeds");
  std::error_code cause;
  file->out = std::make_unique<llvm::raw_fd_ostream>(file->path, cause);
  if (cause)
    return cannotWrite(file->path, cause);
  return file;
}

FeedFile::~FeedFile() {
  // The stream would end the process over a fault that nobody has asked about.
  out->flush();
  out->clear_error();
}

void FeedFile::add(const Feed &feed) {
  std::vector<Entry> &entries = feeds.emplace_back();
  for (const auto &[name, tensor] : feed) {
    const bool isText = tensor.elementType() == ElementType::String;
    entries.push_back({name, tensor.elementType(), SmallVector<int64_t, 4>(tensor.dims()), out->tell(),
                       isText ? tensor : Tensor()});
    tensor.forEachChunk([&](StringRef bytes) { *out << bytes; });
  }
}

Error FeedFile::close() {
  out->close();
  if (const std::error_code cause = out->error()) {
    out->clear_error();
    return cannotWrite(path, cause);
  }
  Error error = Buffer::open(path).moveInto(contents);
  // It stays readable, and the next file can have the name.
  std::ignore = llvm::sys::fs::remove(path);
  return error;
}

Feed FeedFile::read(size_t index) const {
  Feed feed;
  for (const Entry &entry : feeds[index]) {
    auto data = detail::makeTensorData(entry.type, entry.dims);
    data->storage = detail::storageIn(contents, contents->bytes().substr(entry.offset, data->size));
    feed[entry.name] = entry.strings ? entry.strings : Tensor(data);
  }
  return feed;
}

} // namespace onnxopt::samples
