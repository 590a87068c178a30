#include "Support/Buffer.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <sys/syscall.h>

#include <atomic>
#include <cstring>
#include <fcntl.h>
#include <mutex>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace onnxopt {
namespace {

constexpr size_t spillThreshold = 256 << 10;
/// Once this much has been built on the heap, smaller buffers spill too, since a model may have thousands.
constexpr size_t maxBytesOnHeap = 32 << 20;
std::atomic<size_t> bytesBuiltOnHeap = 0;
constexpr int maxKeptDescriptor = 128;
/// Below this, a system call costs more than the pages that it concerns.
constexpr size_t adviceThreshold = 32 << 10;
/// MADV_POPULATE_READ, which older headers lack. Kernels before 5.14 refuse it, to no harm.
constexpr int populateRead = 22;

char *mapScratchFile(size_t size) {
  int fd = -1;
  llvm::SmallString<128> path;
  if (llvm::sys::fs::createTemporaryFile("onnx-opt", "spill", fd, path))
    return nullptr;
  ::unlink(path.c_str());
  // Without reserved blocks, a full disk would show as SIGBUS.
  void *address = ::posix_fallocate(fd, 0, static_cast<off_t>(size)) == 0
                      ? ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                      : MAP_FAILED;
  ::close(fd);
  return address == MAP_FAILED ? nullptr : static_cast<char *>(address);
}

} // namespace

Expected<std::shared_ptr<Buffer>> Buffer::open(StringRef path) {
  struct stat status = {};
  const std::string name = path.str();
  if (path == "-" || ::stat(name.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) {
    if (S_ISCHR(status.st_mode) && path != "/dev/stdin" && path != "/dev/null")
      return fail("it is a device, not a file");
    auto stream = path == "-" ? llvm::MemoryBuffer::getSTDIN() : llvm::MemoryBuffer::getFileAsStream(path);
    if (!stream)
      return fail(stream.getError().message());
    return own((*stream)->getBuffer().str());
  }
  const int fd = ::open(name.c_str(), O_RDONLY | O_CLOEXEC);
  if (fd < 0)
    return fail(std::strerror(errno));
  void *address = ::mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
  const int cause = errno;
  auto buffer = std::make_shared<Buffer>();
  // A model may have a file for each tensor, and a process only so many descriptors.
  if (fd < maxKeptDescriptor)
    buffer->descriptor = fd;
  else
    ::close(fd);
  if (address == MAP_FAILED)
    return fail(std::strerror(cause));
  buffer->contents = StringRef(static_cast<char *>(address), status.st_size);
  buffer->mapped = true;
  return buffer;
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
  char *scratch = spills ? mapScratchFile(size) : nullptr;
  auto buffer = own(std::string(scratch ? 0 : size, '\0'));
  if (scratch) {
    buffer->contents = StringRef(scratch, size);
    buffer->mapped = true;
  } else {
    bytesBuiltOnHeap += buffer->builtOnHeap = size;
  }
  fill({scratch ? scratch : buffer->owned.data(), size}, [&] { buffer->release(buffer->contents); });
  buffer->release(buffer->contents);
  return buffer;
}

size_t Buffer::copyTo(int file, StringRef part) const {
  if (descriptor < 0 || part.size() < adviceThreshold)
    return 0;
  loff_t offset = part.data() - contents.data();
  return std::max(::syscall(SYS_copy_file_range, descriptor, &offset, file, nullptr, part.size(), 0), 0L);
}

Buffer::~Buffer() {
  bytesBuiltOnHeap -= builtOnHeap;
  if (descriptor >= 0)
    ::close(descriptor);
  if (mapped)
    ::munmap(const_cast<char *>(contents.data()), contents.size());
}

void Buffer::prefetch(StringRef part) const { advise(part, populateRead); }

void Buffer::release(StringRef part) const {
  // A fault maps the pages around it too, up to a huge page, so memory is given back by such regions. That waits
  // until several have been read, since the next read is mostly in the same one.
  constexpr size_t region = 2 << 20, maxHeldRegions = 8;
  if (!mapped || part.empty() || contents.size() < adviceThreshold)
    return;
  const size_t first = (part.data() - contents.data()) / region, last = (part.end() - 1 - contents.data()) / region;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  // A small file is not worth waiting for, as there may be thousands.
  if (last - first >= maxHeldRegions ||
      (contents.size() < 8 * maxHeldRegions * region && part.size() >= adviceThreshold))
    return advise(contents.slice(first * region, (last + 1) * region), MADV_DONTNEED);
  for (size_t index = first; index <= last; ++index)
    if (!llvm::is_contained(heldRegions, index))
      heldRegions.push_back(index);
  if (heldRegions.size() <= maxHeldRegions)
    return;
  for (size_t index : std::exchange(heldRegions, {}))
    advise(contents.substr(index * region, region), MADV_DONTNEED);
}

void Buffer::advise(StringRef part, int advice) const {
  if (!mapped || part.size() < adviceThreshold)
    return;
  static const size_t page = ::sysconf(_SC_PAGESIZE);
  const size_t slack = (part.data() - contents.data()) % page;
  ::madvise(const_cast<char *>(part.data()) - slack, part.size() + slack, advice);
}

} // namespace onnxopt
