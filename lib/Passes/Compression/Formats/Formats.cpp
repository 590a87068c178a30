// The built-in formats, and the form that each takes on a target and for a weight.
#include "Compression/Formats/Blocks.h"
#include "Compression/Formats/FormatName.h"
#include "Compression/Formats/Packing.h"

namespace onnxopt {
namespace compression {
namespace {

constexpr int64_t usualBlockOf4Bits = 32, usualBlockOf8Bits = 64;
/// x86 processors without VNNI add each two products of 8 bits in 16, which saturate unless the weights stay within
/// this of 0.
constexpr int largestSafeCode = 64;

std::string nameOf(const Grid &grid) {
  return "w" + std::to_string(grid.bits()) + "/" +
         (grid.blockSize == 0 ? "channel" : std::to_string(grid.blockSize));
}

Error lacks(const Forms &forms, const Twine &ability) {
  return fail(forms.target.name() + " cannot " + ability + ", in a model of opset " + Twine(forms.modelOpset),
              "the preset w8 works for every target");
}

Format fitBlocks(Format format, int64_t columns, bool needsWholeBlocks) {
  int64_t &size = format.grid.blockSize;
  if (size == 0)
    return format;
  if (columns < std::min(size, usualBlockOf4Bits) || (needsWholeBlocks && columns % size != 0))
    return perChannel();
  // The kernels would fill the rest of the block with zeros.
  while (size / 2 >= std::max(columns, usualBlockOf4Bits))
    size /= 2;
  format.name = nameOf(format.grid);
  return format;
}

int64_t usualBlockSize(ElementType codes, const Forms &forms) {
  if (codes == ElementType::Int8)
    return forms.hasBlockKernels ? usualBlockOf8Bits : 0;
  int64_t size = usualBlockOf4Bits;
  while (size < largestBlockSize && !forms.hasBlocks(codes, size))
    size *= 2;
  return size;
}

Expected<Format> weightsOnly(ElementType codes, const FormatOptions &options, const Forms &forms) {
  const bool isNarrow = codes == ElementType::Int4;
  Grid grid = isNarrow ? Grid{.lowest = -8, .highest = 7} : Grid();
  grid.hasZeroPoints = !options.isSymmetric.value_or(!isNarrow || !forms.hasZeroPoints);
  if (grid.hasZeroPoints && !forms.hasZeroPoints)
    return fail(forms.target.name() + " takes only symmetric weights");
  if (grid.hasZeroPoints && !isNarrow)
    grid.lowest = INT8_MIN;
  grid.blockSize = options.blockSize.value_or(usualBlockSize(codes, forms));
  if (grid.isPerChannel())
    return perChannel();
  const bool usesVendorKernels = grid.blockSize != 0 && forms.hasBlockKernels;
  if (!usesVendorKernels && !forms.hasBlocks(codes, grid.blockSize))
    return lacks(forms,
                 "read weights as " + (options.blockSize ? nameOf(grid) : "w" + std::to_string(grid.bits())));
  grid.hasSignedScales = usesVendorKernels && isNarrow && !grid.hasZeroPoints;
  grid.hasHalfScales = usesVendorKernels && options.hasHalfScales;

  Format format = usesVendorKernels ? vendorBlocks() : standardBlocks();
  format.name = nameOf(grid);
  format.grid = grid;
  format.sparesSmallWeights = true;
  if (!usesVendorKernels && (isNarrow || grid.blockSize != 0))
    format.opset = opsetOfBlocks;
  // TensorRT, which has no zero points, is not known to take a short last block either.
  format.fitTo = [needsWholeBlocks = !forms.hasZeroPoints,
                  onlyInProducts =
                      forms.target.has(targets::Quirk::Int4OnlyInProducts)](Format own, const WeightFacts &weight) {
    if (onlyInProducts && !weight.isMultiplied)
      return perChannel();
    return fitBlocks(std::move(own), weight.columns, needsWholeBlocks);
  };
  return format;
}

bool isNpu(const Forms &forms) {
  return forms.target.quantization().placement == targets::Quantization::Placement::EveryNode;
}

/// Only a processor's kernels on unsigned activations saturate.
bool reducesRange(const FormatOptions &options, const Forms &forms) {
  return options.reducesRange.value_or(forms.hasUnsignedIntegers && !isNpu(forms));
}

Expected<Format> dynamicInt8(const FormatOptions &options, PassContext &context) {
  const Forms forms(context);
  if (!forms.hasIntegerProduct)
    return lacks(forms, "run MatMulInteger, which dynamic-int8 needs");
  Format format = perChannel();
  format.name = "dynamic-int8";
  format.activations = Activations::ByRow;
  format.opset = forms.hasVendorKernels ? opsetOfAllowZero : opsetOfChannels;
  format.grid.limitsPairs = reducesRange(options, forms) && forms.hasVendorKernels;
  if (reducesRange(options, forms) && !forms.hasVendorKernels)
    format.grid = {-largestSafeCode, largestSafeCode};
  // Only products have a kernel for it.
  format.fitTo = [w8 = llvm::cantFail(weightsOnly(ElementType::Int8, {}, forms))](const Format &own,
                                                                                  const WeightFacts &weight) {
    if (weight.isMultiplied)
      return own;
    return w8.fitTo ? w8.fitTo(w8, weight) : w8;
  };
  return format;
}

Expected<Format> staticInt8(const FormatOptions &options, PassContext &context) {
  const Forms forms(context);
  if (!forms.hasQuantize)
    return lacks(forms, "run QuantizeLinear, which int8 needs");
  Format format = perChannel();
  format.sparesSmallWeights = false;
  format.name = "int8";
  format.activations = Activations::Static;
  if (reducesRange(options, forms))
    format.grid = {-largestSafeCode, largestSafeCode};
  format.fitTo = [knowsPairs = forms.hasVendorKernels && reducesRange(options, forms)](Format own,
                                                                                       const WeightFacts &weight) {
    // Those kernels do not saturate.
    if (weight.isDepthwise)
      own.grid = {};
    else if (knowsPairs && weight.isReadInPairs)
      own.grid = {.limitsPairs = true};
    return own;
  };
  return format;
}

Expected<Format> staticInt4(const FormatOptions &options, PassContext &context) {
  const Forms forms(context);
  if (forms.target.needs().newestOpset < opsetOfBlocks || forms.target.has(targets::Quirk::Int4OnlyInProducts) ||
      !(isNpu(forms) || forms.hasBlocks(ElementType::Int4, 0)))
    return lacks(forms, "run layers on weights of 4 bits with a scale for each channel");
  Format int8 = perChannel();
  if (Error error = staticInt8(options, context).moveInto(int8))
    return error;
  Format format = int8;
  format.name = "int4";
  format.grid = {.lowest = -8, .highest = 7};
  format.opset = opsetOfBlocks;
  format.sparesSmallWeights = true;
  // A few weights to a scale save little, and lose much.
  format.fitTo = [int8](const Format &own, const WeightFacts &weight) {
    return weight.isDepthwise || weight.columns < usualBlockOf4Bits ? int8.fitTo(int8, weight) : own;
  };
  return format;
}

Expected<Format> staticFloat8(const FormatOptions &, PassContext &context) {
  const Forms forms(context);
  if (!forms.hasFloat8())
    return lacks(forms, "run QuantizeLinear to float8e4m3fn, which fp8 needs");
  Format format = perChannel();
  format.name = "fp8";
  format.sparesSmallWeights = false;
  format.activations = Activations::Static;
  format.grid = gridOfFloat8();
  format.opset = opsetOfHalfScales;
  return format;
}

auto weightsOnlyIn(ElementType codes) {
  return [codes](const FormatOptions &options, PassContext &context) {
    return weightsOnly(codes, options, Forms(context));
  };
}

} // namespace
} // namespace compression

void registerFormats(Registry &registry) {
  using namespace compression;
  registry.addFormat({.name = "w4",
                      .summary = "Weights in 4 bits",
                      .configure = weightsOnlyIn(ElementType::Int4),
                      .takesBlockSize = true});
  registry.addFormat({.name = "w8",
                      .summary = "Weights in 8 bits",
                      .configure = weightsOnlyIn(ElementType::Int8),
                      .takesBlockSize = true});
  registry.addFormat({.name = "dynamic-int8",
                      .summary = "Weights in 8 bits, and activations too, scaled at run time",
                      .configure = dynamicInt8,
                      .activations = Activations::ByRow});
  registry.addFormat({.name = "int8",
                      .summary = "Weights in 8 bits, and activations too, with fixed scales",
                      .configure = staticInt8,
                      .activations = Activations::Static});
  registry.addFormat({.name = "int4",
                      .summary = "Weights in 4 bits, and activations with fixed scales",
                      .configure = staticInt4,
                      .activations = Activations::Static});
  registry.addFormat({.name = "fp8",
                      .summary = "Weights and activations in float8e4m3fn, with fixed scales",
                      .configure = staticFloat8,
                      .activations = Activations::Static});
}

} // namespace onnxopt
