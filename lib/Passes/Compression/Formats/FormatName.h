// A format as the user names it, such as "w4", "w4/128" or "w8/channel".
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt::compression {

inline constexpr llvm::StringLiteral floatFormat = "float";
constexpr int64_t leastBlockSize = 16, largestBlockSize = 256;

struct FormatName {
  static Expected<FormatName> parse(const Name &written, const Registry &registry);

  /// An error if the target cannot hold the format, which is not "float". A block size in the name wins.
  Expected<Format> configure(FormatOptions options, PassContext &context) const;

  const Format *registered = nullptr;    ///< Null for "float".
  std::optional<int64_t> blockSize = {}; ///< 0 for a whole channel.
};

Error checkBlockSize(int64_t size, StringRef location);

} // namespace onnxopt::compression
