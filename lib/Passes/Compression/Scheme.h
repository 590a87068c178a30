// A format as the user names it, and the form that it takes for one weight on one target.
#pragma once

#include "Compression/Forms.h"
#include "Compression/Weights.h"

namespace onnxopt::compression {

struct Scheme {
  enum class Activations {
    Float,
    InBlocks, ///< Float in the model; the kernel rounds them to 8 bits in the weight's blocks.
    ByRow,    ///< 8 bits, with a scale that is found for each row at run time.
    Static,   ///< 8 bits, with one scale that the samples give.
  };

  /// int8, with one scale for each row.
  static Scheme perChannel();

  /// What a static scheme becomes for a layer whose input stays in floats. Any other stays as it is.
  Scheme withoutStaticScales() const;

  /// Of one code.
  int bits() const;
  bool isPerChannel() const { return !plugin && bits() == 8 && grid.blockSize == 0 && !grid.hasZeroPoints; }
  bool usesIntegerProducts() const {
    return activations == Activations::ByRow || activations == Activations::Static;
  }
  /// Whether MatMulNBits and GatherBlockQuantized read it.
  bool usesVendorBlocks(const Forms &forms) const {
    return !plugin && grid.blockSize != 0 && forms.hasVendorKernels;
  }
  int64_t opset(const Forms &forms) const;
  uint64_t bytesOf(const Weight &weight) const;

  std::string name;
  Grid grid;
  Activations activations = Activations::Float;
  const Format *plugin = nullptr;
  /// Whether all rows get the same scale.
  bool hasOneScale = false;
  /// Whether the codes of columns 2i and 2i + 1 add up to at most twice `largestSafeCode`, either way. Those are
  /// the products that ONNX Runtime's matrix kernels pair, so this is as safe as limiting each code, and loses much
  /// less.
  bool limitsPairs = false;
};

/// x86 processors without VNNI add each two products of 8 bits in 16, which saturate unless the weights stay within
/// this of 0.
constexpr int largestSafeCode = 64;

/// Such as "w4", "w4/128" or "w8/channel".
struct FormatName {
  static Expected<FormatName> parse(const Name &written, const Registry &registry);

  std::string family;
  std::optional<int64_t> blockSize = {}; ///< 0 for a whole channel.
  std::optional<bool> isSymmetric = {}, reducesRange = {};
  const Format *plugin = nullptr;
};

inline constexpr llvm::StringLiteral floatFormat = "float";

Error checkBlockSize(int64_t size, StringRef location);
/// An error if the target cannot hold the format, which is not "float".
Expected<Scheme> schemeOf(const FormatName &format, const Forms &forms);
/// The scheme, or the nearest to it that the weight and its readers allow.
Scheme fittedTo(const Weight &weight, Scheme scheme, const Forms &forms);
/// Whether the reader can run on integers with a fixed scale.
bool canBeStatic(const Reader &reader);

} // namespace onnxopt::compression
