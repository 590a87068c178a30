#include "IO/Exif.h"

#include <llvm/Support/DataExtractor.h>
#include <llvm/Support/Endian.h>

namespace onnxopt {
namespace {

/// From 1, which is upright, to 8.
unsigned orientationIn(StringRef exif) {
  constexpr uint64_t tagOfOrientation = 0x0112, bytesPerEntry = 12, offsetOfValue = 8;
  // It reads 0 past the end.
  const llvm::DataExtractor data(exif, /*IsLittleEndian=*/exif.starts_with("II"), /*AddressSize=*/4);
  auto shortAt = [&](uint64_t offset) { return data.getU16(&offset); };
  uint64_t header = 4;
  const uint64_t directory = data.getU32(&header);
  for (uint64_t index = 0; index < shortAt(directory); ++index)
    if (const uint64_t entry = directory + 2 + index * bytesPerEntry; shortAt(entry) == tagOfOrientation)
      return shortAt(entry + offsetOfValue);
  return 1;
}

} // namespace

StringRef exifOfJpeg(StringRef file) {
  // Each segment has a marker of two bytes and its length. Those of the picture itself come last.
  for (StringRef rest = file.drop_front(2); rest.size() > 4 && rest[0] == '\xFF' && rest[1] != '\xDA';) {
    const size_t end = 2 + llvm::support::endian::read16be(rest.data() + 2);
    if (StringRef body = rest.slice(4, end); rest[1] == '\xE1' && body.consume_front(StringRef("Exif\0\0", 6)))
      return body;
    rest = rest.substr(end);
  }
  return "";
}

Photo upright(Photo stored, StringRef exif) {
  const unsigned orientation = orientationIn(exif);
  if (orientation < 2 || orientation > 8)
    return stored;
  const bool swapsAxes = orientation >= 5, flipsColumns = llvm::is_contained({2U, 3U, 7U, 8U}, orientation),
             flipsRows = llvm::is_contained({3U, 4U, 6U, 7U}, orientation);
  Photo shown(swapsAxes ? stored.height : stored.width, swapsAxes ? stored.width : stored.height, stored.white);
  for (int64_t row = 0; row < stored.height; ++row)
    for (int64_t column = 0; column < stored.width; ++column) {
      int64_t x = flipsColumns ? stored.width - 1 - column : column, y = flipsRows ? stored.height - 1 - row : row;
      if (swapsAxes)
        std::swap(x, y);
      std::copy_n(&stored.levels[3 * (row * stored.width + column)], 3, &shown.levels[3 * (y * shown.width + x)]);
    }
  return shown;
}

} // namespace onnxopt
