// Checks and times a decoder as it is used: with a prompt, and then token by token through its own cache.
#pragma once

#include "Check/Options.h"
#include "Report/Report.h"
#include "onnxopt/Runtime/Generation.h"

namespace onnxopt::driver {

class Decoding {
public:
  /// Nothing unless both are decoders with one vocabulary.
  static std::optional<Decoding> of(const Model &original, const Model &result, const CheckOptions &options);

  /// The original writes texts in the reference, and the result reads them in `backend`. Undecided if the original
  /// does not generate.
  Verdict check(bool isLossy) const;
  /// Whether the result has no output but its logits and its caches, so that the check depends on each.
  bool coversAllOutputs() const { return models[1]->graph().outputs().size() == decoders[1].caches.size() + 1; }
  /// After a prompt of `context` tokens.
  Expected<BenchResult> bench(unsigned context, unsigned threads) const;

  std::shared_ptr<runtime::Backend> backend;
  bool isGenai = false; ///< Whether `backend` is onnxruntime-genai.

private:
  Decoding(std::array<const Model *, 2> models, std::array<Decoder, 2> decoders, const CheckOptions &options)
      : backend(options.backends.reference), models(models), decoders(std::move(decoders)), options(&options) {}

  Expected<runtime::Transcript> sampleOriginal(bool isLossy) const;
  Expected<std::unique_ptr<runtime::Runner>> open(const Model &model, const runtime::LoadSettings &settings) const;

  /// Of the original, and of the result.
  std::array<const Model *, 2> models;
  std::array<Decoder, 2> decoders;
  const CheckOptions *options;
};

} // namespace onnxopt::driver
