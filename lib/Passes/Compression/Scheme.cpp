#include "Compression/Scheme.h"

#include <llvm/ADT/StringExtras.h>

#include <bit>
#include <cmath>

namespace onnxopt::compression {
namespace {

using enum Reader::Kind;
using Activations = Scheme::Activations;

constexpr int64_t leastBlockSize = 16, largestBlockSize = 256;
constexpr int64_t usualBlockOf4Bits = 32, usualBlockOf8Bits = 64;

std::string nameWithBlock(StringRef family, int64_t blockSize) {
  return (family + "/" + (blockSize == 0 ? "channel" : std::to_string(blockSize))).str();
}

Error checkGrid(const Format &format) {
  const Grid &grid = format.grid;
  const bool hasCodes = grid.lowest >= INT8_MIN && grid.lowest < grid.highest && grid.highest <= INT8_MAX;
  const bool hasLevels = std::ssize(grid.levels) == grid.highest - grid.lowest + 1 && llvm::is_sorted(grid.levels);
  if (!hasCodes || grid.blockSize < 0 || !format.decode ||
      (!grid.levels.empty() && (!hasLevels || grid.hasZeroPoints)))
    return fail(
        "the format " + quote(format.name) + " is faulty",
        "it needs `decode`, codes within -128 to 127, and either zero points or one ascending level for each code");
  return Error::success();
}

Error lacks(const Forms &forms, const Twine &ability) {
  return fail(forms.target.name() + " cannot " + ability + ", in a model of opset " + Twine(forms.modelOpset),
              "the preset w8 works for every target");
}

Expected<Scheme> weightsOnly(const FormatName &format, const Forms &forms) {
  const bool isNarrow = format.family == "w4";
  Grid grid = isNarrow ? Grid{.lowest = -8, .highest = 7} : Grid();
  grid.hasZeroPoints = !format.isSymmetric.value_or(!isNarrow || !forms.hasZeroPoints);
  if (grid.hasZeroPoints && !forms.hasZeroPoints)
    return fail(forms.target.name() + " takes only symmetric weights");
  if (grid.hasZeroPoints && !isNarrow)
    grid.lowest = INT8_MIN;
  const ElementType type = isNarrow ? ElementType::Int4 : ElementType::Int8;
  if (format.blockSize)
    grid.blockSize = *format.blockSize;
  else if (!isNarrow)
    grid.blockSize = forms.hasVendorKernels ? usualBlockOf8Bits : 0;
  else
    for (grid.blockSize = usualBlockOf4Bits;
         grid.blockSize < largestBlockSize && !forms.hasBlocks(type, grid.blockSize);)
      grid.blockSize *= 2;
  Scheme scheme = {nameWithBlock(format.family, grid.blockSize), grid};
  if (scheme.usesVendorBlocks(forms))
    scheme.activations = Activations::InBlocks;
  else if (!scheme.isPerChannel() && !forms.hasBlocks(type, grid.blockSize))
    return lacks(forms, "read weights as " + (format.blockSize ? scheme.name : format.family));
  return scheme;
}

bool isDepthwise(const Reader &reader) {
  return reader.kind == Convolution && reader.dims[0] > 1 && reader.dims[1] == 1 &&
         reader.node->intAttribute("group", 1) == reader.dims[0];
}

} // namespace

Scheme Scheme::perChannel() { return {nameWithBlock("w8", 0), {}}; }

Scheme Scheme::withoutStaticScales() const {
  Scheme scheme = activations == Activations::Static ? perChannel() : *this;
  scheme.hasOneScale = hasOneScale;
  return scheme;
}

int Scheme::bits() const {
  const int needed = std::bit_width(static_cast<unsigned>(grid.highest - grid.lowest));
  return plugin ? needed : static_cast<int>(std::bit_ceil(static_cast<unsigned>(needed)));
}

int64_t Scheme::opset(const Forms &forms) const {
  if (plugin)
    return std::max(plugin->opset, opsetOfChannels);
  if (activations == Activations::ByRow && forms.hasVendorKernels)
    return opsetOfAllowZero;
  const bool needsBlocks = !usesVendorBlocks(forms) && (bits() < 8 || grid.blockSize != 0);
  return needsBlocks ? opsetOfBlocks : opsetOfChannels;
}

uint64_t Scheme::bytesOf(const Weight &weight) const {
  const int64_t columns = weight.matrix.columns();
  const int64_t blocks = grid.blockSize == 0 ? 1 : llvm::divideCeilSigned(columns, grid.blockSize);
  const int64_t bitsOfScale = weight.readers.front().type == ElementType::Float16 ? 16 : 32;
  return weight.matrix.rows() * (columns * bits() + blocks * (bitsOfScale + (grid.hasZeroPoints ? bits() : 0))) / 8;
}

Error checkBlockSize(int64_t size, StringRef location) {
  if (size == 0 || (size >= leastBlockSize && size <= largestBlockSize && llvm::isPowerOf2_64(size)))
    return Error::success();
  return failAt(location, "a block has 16, 32, 64, 128 or 256 weights, or with 0 a whole channel");
}

Expected<FormatName> FormatName::parse(const Name &written, const Registry &registry) {
  std::vector<std::string> known = {"w4", "w8", "dynamic-int8", "int8", floatFormat.str()};
  const auto [family, block] = StringRef(written.text).split('/');
  FormatName format = {family.str()};
  for (const Format &added : registry.addedFormats()) {
    if (added.name == family && !llvm::is_contained(known, family))
      format.plugin = &added;
    known.push_back(added.name);
  }
  if (!llvm::is_contained(known, family))
    return failAt(written.location, "unknown format " + quote(family) + didYouMean(family, known),
                  "the formats are " + llvm::join(known, ", "));
  if (Error error = format.plugin ? checkGrid(*format.plugin) : Error::success())
    return error;
  if (family == written.text)
    return format;
  if (family != "w4" && family != "w8")
    return failAt(written.location, quote(family) + " has no blocks to choose");
  int64_t size = 0;
  if (block != "channel" && block.getAsInteger(10, size))
    size = -1;
  if (Error error = checkBlockSize(size, written.location))
    return error;
  format.blockSize = size;
  return format;
}

Expected<Scheme> schemeOf(const FormatName &format, const Forms &forms) {
  if (format.plugin)
    return Scheme{format.family, format.plugin->grid, Activations::Float, format.plugin};
  if (format.family == "w4" || format.family == "w8")
    return weightsOnly(format, forms);
  const bool isStatic = format.family == "int8";
  if (isStatic ? !forms.hasQuantize : !forms.hasIntegerProduct)
    return lacks(forms, Twine("run ") + (isStatic ? "QuantizeLinear" : "MatMulInteger") + ", which " +
                            format.family + " needs");
  Scheme scheme = {format.family, {}, isStatic ? Activations::Static : Activations::ByRow};
  // Only the kernels on unsigned activations saturate.
  if (!format.reducesRange.value_or(forms.hasUnsignedIntegers))
    return scheme;
  if (!isStatic && forms.hasVendorKernels)
    scheme.limitsPairs = true;
  else
    scheme.grid = {-largestSafeCode, largestSafeCode};
  return scheme;
}

bool canBeStatic(const Reader &reader) {
  if ((reader.kind != Product && reader.kind != Convolution) || reader.type != ElementType::Float)
    return false;
  const auto layer = ops::LinearLayer::match(*reader.node);
  if (!(layer->productFactor > 0) || !std::isfinite(layer->productFactor))
    return false;
  if (!layer->bias())
    return true;
  const Tensor bias = constantOf(layer->bias());
  const int64_t channels = reader.layout.rows();
  return bias && bias.isNumeric() &&
         (bias.numElements() == 1 || (bias.numElements() == channels && bias.dims().back() == channels));
}

Scheme fittedTo(const Weight &weight, Scheme scheme, const Forms &forms) {
  const int64_t columns = weight.matrix.columns();
  if (scheme.activations == Activations::Static) {
    if (llvm::none_of(weight.readers, canBeStatic))
      return scheme.withoutStaticScales();
    // Their kernels do not saturate.
    if (llvm::all_of(weight.readers, isDepthwise))
      scheme.grid = {};
    return scheme;
  }
  // Only products have a kernel for it.
  if (scheme.activations == Activations::ByRow && !weight.isReadBy(Product))
    scheme = llvm::cantFail(weightsOnly({"w8"}, forms));
  if (scheme.plugin || scheme.grid.blockSize == 0)
    return scheme;
  const bool isTooShort = columns < std::min(scheme.grid.blockSize, usualBlockOf4Bits);
  // TensorRT, which has no zero points, is not known to take a short last block either.
  const bool needsWholeBlocks = !forms.hasZeroPoints && columns % scheme.grid.blockSize != 0;
  if (isTooShort || needsWholeBlocks)
    return Scheme::perChannel();
  // The kernels would fill the rest of the block with zeros.
  while (scheme.grid.blockSize / 2 >= std::max(columns, usualBlockOf4Bits))
    scheme.grid.blockSize /= 2;
  scheme.name = nameWithBlock(StringRef(scheme.name).split('/').first, scheme.grid.blockSize);
  return scheme;
}

} // namespace onnxopt::compression
