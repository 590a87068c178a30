// The ports of a model that writes one token after the other. The passes, the check and the timing all go by this.
#pragma once

#include "onnxopt/IR/Model.h"
#include "onnxopt/Support/Refusal.h"

namespace onnxopt {

enum class InputKind {
  Other,
  Cache,       ///< The keys or values of earlier tokens.
  CacheSwitch, ///< Tells a merged decoder whether it gets a cache.
  Mask,        ///< 1 for a token, and 0 for padding.
  Positions,
  Lengths,
};

InputKind kindOfInput(StringRef name, const Type &type);
/// Whether an input belongs to what a decoder attends to, and so stays the same from step to step.
bool isOfEncoder(StringRef name);
/// The dynamic axis along which a cache grows.
std::optional<int64_t> timeAxisOfCache(const Type &type);
/// The position of the output that gives a cache for the next step.
std::optional<size_t> nextCacheOf(const Value &input);

struct Decoder {
  struct Input {
    explicit operator bool() const { return !name.empty(); }

    std::string name;
    Type type;
  };

  /// The keys or the values of one layer.
  struct Cache : Input {
    size_t output;
    int64_t timeAxis;
  };

  /// Fails, with the reason, for a model that cannot generate from tokens alone.
  static Expected<Decoder> of(const Model &model);

  /// Whether each row of a batch may have its own length.
  bool takesPadding() const { return mask && (positions || sharesCache); }

  Input tokens;
  /// Each of these may be missing.
  Input mask, positions, cacheSwitch;
  /// In the order of the inputs.
  std::vector<Cache> caches;
  /// The position of the output, which is [batch, positions, vocabulary] or has only the last position.
  size_t logits = 0;
  int64_t vocabulary = 0;
  /// The most tokens that its tables of positions or of angles have room for.
  std::optional<int64_t> contextLength;
  /// Whether one buffer can be both the input and the output of each cache.
  bool sharesCache = false;
};

} // namespace onnxopt
