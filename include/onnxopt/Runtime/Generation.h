// Drives a decoder as its users do: a prompt, and then further tokens through the cache that it gave.
#pragma once

#include "onnxopt/Analysis/Decoder.h"
#include "onnxopt/Metrics/Scores.h"
#include "onnxopt/Runtime/Backend.h"

namespace onnxopt::runtime {

using Tokens = std::vector<int64_t>;

enum class Padding { AtEnd, AtStart };

class Generation {
public:
  explicit Generation(const Decoder &decoder, Padding padding = Padding::AtEnd)
      : decoder(decoder), padding(padding) {}

  /// What the decoder gets if those tokens come next, with one row for each sequence of the batch.
  Feed feedFor(ArrayRef<Tokens> rows) const;
  /// Runs that. Gives the logits that follow each row's last token.
  Expected<std::vector<Tensor>> append(Runner &runner, ArrayRef<Tokens> rows);

private:
  std::vector<Tokens> masksAfter(ArrayRef<Tokens> rows) const;

  const Decoder &decoder;
  Padding padding;
  std::vector<Tokens> masks;
  Feed caches;
};

/// Tokens from which different texts start. They are among the first of the vocabulary, which are the common ones.
Tokens openingTokens(const Decoder &decoder, size_t count, unsigned seed);

/// Texts that a decoder has sampled token by token, and the logits that it gave on the way.
class Transcript {
public:
  struct Outcome {
    metrics::Scorer scorer = {metrics::OutputKind::Main, /*measuresRows=*/true};
    Difference difference = {};
    size_t numRuns = 0;
  };

  /// Each text starts with `opening`, and has at least 12 tokens. The last of the vocabulary is left out, for
  /// a runtime that needs one to end a text.
  static Expected<Transcript> sample(const Decoder &decoder, Runner &runner, size_t numTexts, size_t length,
                                     ArrayRef<int64_t> opening = {});

  /// Has another decoder read the texts with its own cache: as a batch of prompts of several lengths that goes on
  /// in steps, once for each kind of padding; and as a chat, in which a second turn follows the steps.
  Expected<Outcome> replay(const Decoder &decoder, Runner &runner, ArrayRef<Padding> paddings) const;

private:
  Error replayTexts(Generation generation, Runner &runner, ArrayRef<size_t> promptLengths, ArrayRef<size_t> steps,
                    Outcome &outcome) const;

  std::vector<Tokens> texts;
  std::vector<std::vector<Tensor>> logits; ///< By position, and then by text.
  /// Those that the decoder which has written the texts is blind to. A bias by distance, for one, counts padding
  /// too.
  SmallVector<Padding> harmlessPaddings;
};

} // namespace onnxopt::runtime
