#include "Compression/Formats/FormatName.h"

#include "Compression/Formats/Packing.h"

#include <llvm/ADT/StringExtras.h>

namespace onnxopt::compression {
namespace {

Error checkSound(const Format &format) {
  const Grid &grid = format.grid;
  const bool hasCodes = grid.lowest >= INT8_MIN && grid.lowest < grid.highest && grid.highest <= INT8_MAX;
  const bool hasLevels = std::ssize(grid.levels) == grid.highest - grid.lowest + 1 && llvm::is_sorted(grid.levels);
  const std::string faulty = "the format " + quote(format.name) + " is faulty";
  if (!hasCodes || grid.blockSize < 0 || !format.decode ||
      (!grid.levels.empty() && (!hasLevels || grid.hasZeroPoints)))
    return fail(
        faulty,
        "it needs `decode`, codes within -128 to 127, and either zero points or one ascending level for each code");
  const bool isStatic = format.activations == Activations::Static && codeTypeOf(grid) != ElementType::Unknown;
  if ((format.usesIntegerProducts() && !grid.isPerChannel() && !isStatic) ||
      (format.activations == Activations::InBlocks && grid.blockSize == 0))
    return fail(faulty, "its activations do not suit its grid");
  return Error::success();
}

} // namespace

Error checkBlockSize(int64_t size, StringRef location) {
  if (size == 0 || (size >= leastBlockSize && size <= largestBlockSize && llvm::isPowerOf2_64(size)))
    return Error::success();
  return failAt(location, "a block has 16, 32, 64, 128 or 256 weights, or with 0 a whole channel");
}

Expected<FormatName> FormatName::parse(const Name &written, const Registry &registry) {
  if (written.text == floatFormat)
    return FormatName();
  const auto [family, block] = StringRef(written.text).split('/');
  const ArrayRef<Format> formats = registry.formats();
  const Format *format = std::ranges::find(formats, family, &Format::name);
  if (format == formats.end()) {
    auto known = llvm::map_to_vector(formats, [](const Format &each) { return each.name; });
    known.emplace_back(floatFormat);
    return failAt(written.location, "unknown format " + quote(family) + didYouMean(family, known),
                  "the formats are " + llvm::join(known, ", "));
  }
  if (Error error = format->configure ? Error::success() : checkSound(*format))
    return error;
  if (family == written.text)
    return FormatName{format};
  if (!format->takesBlockSize)
    return failAt(written.location, quote(family) + " has no blocks to choose");
  int64_t size = 0;
  if (block != "channel" && block.getAsInteger(10, size))
    size = -1;
  if (Error error = checkBlockSize(size, written.location))
    return error;
  return FormatName{format, size};
}

Expected<Format> FormatName::configure(FormatOptions options, PassContext &context) const {
  if (!registered->configure)
    return *registered;
  if (blockSize)
    options.blockSize = blockSize;
  Expected<Format> format = registered->configure(options, context);
  if (Error error = format ? checkSound(*format) : Error::success())
    return error;
  return format;
}

} // namespace onnxopt::compression
