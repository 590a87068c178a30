#include "IO/Zip.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/CRC.h>
#include <llvm/Support/DataExtractor.h>
#include <llvm/Support/EndianStream.h>
#include <zlib.h>

namespace onnxopt::zip {
namespace {

using Cursor = llvm::DataExtractor::Cursor;

constexpr uint64_t maxBytes = uint64_t(1) << 31;
constexpr StringRef memberMark = "PK\3\4", entryMark = "PK\1\2", endMark = "PK\5\6", end64LocatorMark = "PK\6\7";
constexpr uint16_t stored = 0, deflated = 8, isEncrypted = 1;

llvm::DataExtractor readerOf(StringRef bytes) { return {bytes, /*IsLittleEndian=*/true, /*AddressSize=*/8}; }

uint32_t checksumOf(StringRef bytes) { return llvm::crc32(llvm::arrayRefFromStringRef(bytes)); }

/// A field of 32 bits that is full has its value among the extra fields.
void readLargeFields(StringRef extra, Member &member) {
  constexpr uint16_t zip64 = 1;
  llvm::DataExtractor reader = readerOf(extra);
  for (uint64_t at = 0; reader.isValidOffsetForDataOfSize(at, 4);) {
    const uint16_t kind = reader.getU16(&at), size = reader.getU16(&at);
    if (kind != zip64) {
      at += size;
      continue;
    }
    for (uint64_t *field : {&member.size, &member.packedSize, &member.offset})
      if (*field == UINT32_MAX)
        *field = reader.getU64(&at);
    return;
  }
}

Member readDirectoryEntry(llvm::DataExtractor &reader, Cursor &at) {
  constexpr int versionBytes = 4, timeBytes = 4, attributeBytes = 8;
  Member member;
  reader.skip(at, versionBytes);
  member.flags = reader.getU16(at);
  member.method = reader.getU16(at);
  reader.skip(at, timeBytes);
  member.checksum = reader.getU32(at);
  member.packedSize = reader.getU32(at);
  member.size = reader.getU32(at);
  const uint16_t nameSize = reader.getU16(at), extraSize = reader.getU16(at), commentSize = reader.getU16(at);
  reader.skip(at, attributeBytes);
  member.offset = reader.getU32(at);
  member.name = reader.getBytes(at, nameSize);
  readLargeFields(reader.getBytes(at, extraSize), member);
  reader.skip(at, commentSize);
  return member;
}

struct Directory {
  uint64_t count, offset;
};

std::optional<Directory> findDirectory(StringRef archive) {
  constexpr size_t endBytes = 22, locatorBytes = 20;
  const StringRef tail = archive.take_back(endBytes + UINT16_MAX);
  const size_t inTail = tail.drop_back(std::min(tail.size(), endBytes - endMark.size())).rfind(endMark);
  if (inTail == StringRef::npos)
    return std::nullopt;
  const uint64_t end = archive.size() - tail.size() + inTail;
  llvm::DataExtractor reader = readerOf(archive);
  auto field = [&](uint64_t at, unsigned bytes) { return reader.getUnsigned(&at, bytes); };
  if (end < locatorBytes || !archive.substr(end - locatorBytes).starts_with(end64LocatorMark))
    return Directory{field(end + 10, 2), field(end + 16, 4)};
  const uint64_t end64 = field(end - locatorBytes + 8, 8);
  return Directory{field(end64 + 32, 8), field(end64 + 48, 8)};
}

bool inflateInto(StringRef packed, std::string &bytes) {
  z_stream stream = {};
  stream.next_in = const_cast<Bytef *>(packed.bytes_begin());
  stream.avail_in = packed.size();
  stream.next_out = reinterpret_cast<Bytef *>(bytes.data());
  stream.avail_out = bytes.size();
  const bool isWhole = inflateInit2(&stream, -MAX_WBITS) == Z_OK && inflate(&stream, Z_FINISH) == Z_STREAM_END;
  inflateEnd(&stream);
  return isWhole && stream.avail_out == 0;
}

} // namespace

Expected<std::vector<Member>> listMembers(StringRef archive) {
  const std::optional<Directory> directory = findDirectory(archive);
  if (!directory)
    return fail("this is not a zip archive");
  llvm::DataExtractor reader = readerOf(archive);
  std::vector<Member> members;
  Cursor at(directory->offset);
  while (members.size() < directory->count && reader.getBytes(at, entryMark.size()) == entryMark)
    members.push_back(readDirectoryEntry(reader, at));
  if (llvm::errorToBool(at.takeError()) || members.size() != directory->count)
    return fail("the archive is damaged");
  return members;
}

Expected<std::string> unpack(StringRef archive, const Member &member) {
  if (std::max(member.size, member.packedSize) > maxBytes)
    return fail("it is larger than 2 GiB");
  if ((member.flags & isEncrypted) != 0)
    return fail("it cannot be unpacked: it is encrypted");
  if (member.method != stored && member.method != deflated)
    return fail("it cannot be unpacked: it is compressed otherwise than NumPy does it");
  constexpr int bytesBeforeSizes = 22;
  llvm::DataExtractor reader = readerOf(archive);
  Cursor at(member.offset);
  const StringRef mark = reader.getBytes(at, memberMark.size());
  reader.skip(at, bytesBeforeSizes);
  const uint16_t nameSize = reader.getU16(at), extraSize = reader.getU16(at);
  reader.skip(at, nameSize + extraSize);
  const StringRef packed = reader.getBytes(at, member.packedSize);
  if (llvm::errorToBool(at.takeError()) || mark != memberMark)
    return fail("it is damaged: it is not where the archive says");
  // No byte inflates to more than this, so a small file cannot claim much memory.
  constexpr uint64_t maxRatio = 1032;
  std::string bytes =
      member.method == stored ? packed.str() : std::string(std::min(member.size, maxRatio * packed.size()), '\0');
  if ((member.method == deflated && !inflateInto(packed, bytes)) || checksumOf(bytes) != member.checksum)
    return fail("it is damaged: its checksum is wrong");
  return bytes;
}

Error Writer::add(StringRef name, StringRef bytes) {
  constexpr uint16_t zipVersion = 20, namesInUtf8 = 1 << 11, firstOfJanuary = 0x21;
  if (out.tell() + bytes.size() > maxBytes)
    return fail("the arrays have more than 2 GiB");
  const auto offset = static_cast<uint32_t>(out.tell()), size = static_cast<uint32_t>(bytes.size());
  const uint32_t checksum = checksumOf(bytes);
  llvm::raw_string_ostream entries(directory);
  llvm::support::endian::Writer toFile(out, llvm::endianness::little),
      toDirectory(entries, llvm::endianness::little);
  out << memberMark;
  entries << entryMark;
  toDirectory.write(zipVersion);
  for (llvm::support::endian::Writer *writer : {&toFile, &toDirectory}) {
    writer->write<uint16_t>({zipVersion, namesInUtf8, stored, 0, firstOfJanuary});
    writer->write<uint32_t>({checksum, size, size});
    writer->write<uint16_t>({static_cast<uint16_t>(name.size()), 0});
  }
  toDirectory.write<uint16_t>({0, 0, 0, 0, 0});
  toDirectory.write(offset);
  entries << name;
  out << name << bytes;
  ++count;
  return Error::success();
}

void Writer::finish() {
  const auto start = static_cast<uint32_t>(out.tell());
  out << directory << endMark;
  llvm::support::endian::Writer toFile(out, llvm::endianness::little);
  toFile.write<uint16_t>({0, 0, count, count});
  toFile.write<uint32_t>({static_cast<uint32_t>(directory.size()), start});
  toFile.write<uint16_t>(0);
}

} // namespace onnxopt::zip
