#include "Support/Buffer.h"

#include <llvm/Support/MemoryBuffer.h>

#include <atomic>
#include <mutex>

namespace onnxopt {

namespace fs = llvm::sys::fs;

namespace {

constexpr size_t spillThreshold = 256 << 10;
/// Once this much has been built on the heap, smaller buffers spill too, since a model may have thousands.
constexpr size_t maxBytesOnHeap = 32 << 20;
std::atomic<size_t> bytesBuiltOnHeap = 0;
/// Below this, a system call costs more than the pages that it concerns.
constexpr size_t adviceThreshold = 32 << 10;

} // namespace

Expected<std::shared_ptr<Buffer>> Buffer::open(StringRef path) {
  fs::file_status status;
  if (path == "-" || fs::status(path, status) || !fs::is_regular_file(status) || status.getSize() == 0) {
    if (status.type() == fs::file_type::character_file && path != "/dev/stdin" && path != "/dev/null")
      return fail("it is a device, not a file");
    auto stream = path == "-" ? llvm::MemoryBuffer::getSTDIN() : llvm::MemoryBuffer::getFileAsStream(path);
    if (!stream)
      return fail(stream.getError().message());
    return own((*stream)->getBuffer().str());
  }
  Expected<files::Handle> file = fs::openNativeFileForRead(path);
  if (!file)
    return fail(llvm::toString(file.takeError()));
  auto buffer = std::make_shared<Buffer>();
  const std::error_code cause = buffer->map(*file, fs::mapped_file_region::readonly, status.getSize());
  if (files::canCopyRangeOf(*file))
    buffer->source = *file;
  else
    std::ignore = fs::closeFile(*file);
  if (cause)
    return fail(cause.message());
  return buffer;
}

std::error_code Buffer::map(files::Handle file, fs::mapped_file_region::mapmode mode, size_t size) {
  std::error_code cause;
  mapping = fs::mapped_file_region(file, mode, size, 0, cause);
  if (!cause)
    contents = StringRef(mapping.const_data(), size);
  return cause;
}

std::shared_ptr<Buffer> Buffer::own(std::string bytes) {
  auto buffer = std::make_shared<Buffer>();
  buffer->owned = std::move(bytes);
  buffer->contents = buffer->owned;
  return buffer;
}

std::shared_ptr<Buffer> Buffer::borrow(StringRef bytes, std::shared_ptr<const void> owner) {
  auto buffer = std::make_shared<Buffer>();
  buffer->contents = bytes;
  buffer->lender = std::move(owner);
  return buffer;
}

std::shared_ptr<Buffer> Buffer::build(size_t size,
                                      function_ref<void(llvm::MutableArrayRef<char>, function_ref<void()>)> fill) {
  const bool spills = size >= spillThreshold || (size >= adviceThreshold && bytesBuiltOnHeap >= maxBytesOnHeap);
  auto buffer = std::make_shared<Buffer>();
  if (files::Handle scratch = spills ? files::openScratch(size) : fs::kInvalidFile; scratch != fs::kInvalidFile) {
    std::ignore = buffer->map(scratch, fs::mapped_file_region::readwrite, size);
    std::ignore = fs::closeFile(scratch);
  }
  if (!buffer->mapping) {
    buffer->owned.resize(size);
    buffer->contents = buffer->owned;
    bytesBuiltOnHeap += buffer->builtOnHeap = size;
  }
  fill({const_cast<char *>(buffer->contents.data()), size}, [&] { buffer->release(buffer->contents); });
  buffer->release(buffer->contents);
  return buffer;
}

size_t Buffer::copyTo(int file, StringRef part) const {
  if (!source || part.size() < adviceThreshold)
    return 0;
  return files::copyRange(*source, part.data() - contents.data(), part.size(), file);
}

Buffer::~Buffer() {
  bytesBuiltOnHeap -= builtOnHeap;
  if (source)
    std::ignore = fs::closeFile(*source);
}

void Buffer::prefetch(StringRef part) const {
  if (mapping && part.size() >= adviceThreshold)
    files::prefetchPages(part);
}

void Buffer::release(StringRef part) const {
  // A fault maps the pages around it too, up to a huge page, so memory is given back by such regions. That waits
  // until several have been read, since the next read is mostly in the same one.
  constexpr size_t region = 2 << 20, maxHeldRegions = 8;
  if (!mapping || part.empty() || contents.size() < adviceThreshold)
    return;
  const size_t first = (part.data() - contents.data()) / region, last = (part.end() - 1 - contents.data()) / region;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  // A small file is not worth waiting for, as there may be thousands.
  if (last - first >= maxHeldRegions ||
      (contents.size() < 8 * maxHeldRegions * region && part.size() >= adviceThreshold))
    return files::releasePages(contents.slice(first * region, (last + 1) * region));
  for (size_t index = first; index <= last; ++index)
    if (!llvm::is_contained(heldRegions, index))
      heldRegions.push_back(index);
  if (heldRegions.size() <= maxHeldRegions)
    return;
  for (size_t index : std::exchange(heldRegions, {}))
    files::releasePages(contents.substr(index * region, region));
}

} // namespace onnxopt
