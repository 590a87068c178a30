// What the layers of a decoder make of positions: which keys a query sees, and by which angles it is turned. Each
// exporter spells that otherwise, so it is found by computing the masks and the angles for some inputs.
#pragma once

#include "Transformers/AttentionForms.h"
#include "Transformers/RotaryEmbedding.h"

#include <deque>

namespace onnxopt::decoders {

/// Each table is [positions, turned features / 2].
struct Angles {
  Tensor cosines, sines;
  bool areOfNeighbours;
};

/// The heads before they are turned.
struct Turned {
  Heads heads;
  const Angles *angles; ///< Equal ones are the same.
};

/// It serves one rewrite, which it ends if a mask is not what it expects.
class Positions {
public:
  Positions(const Decoder &decoder, int64_t contextLength, Rewriter &rewriter);

  /// How many keys a query sees, its own and those just before it, padding aside. Nothing if it sees all earlier
  /// ones.
  std::optional<int64_t> windowOf(const Value *mask);
  /// Nothing unless the heads, or their first features, are turned by angles that follow from the position alone.
  std::optional<Turned> rotationOf(const Heads &heads);
  /// The number that, added to the positions, gives the value.
  std::optional<int64_t> offsetOf(const Value &indices);

private:
  struct Probe {
    runtime::Tokens mask;
    int64_t numTokens;
    runtime::PartialRun run;
  };

  Probe probe(runtime::Tokens mask, int64_t numTokens) const;
  std::optional<Angles> anglesOf(const Rotation &rotation, int64_t width);

  const Decoder &decoder;
  int64_t contextLength;
  Rewriter &rewriter;
  Probe lastStep, earlyStep, wholeContext, laterTurn, withPadding;
  std::deque<Angles> distinctAngles;
  std::map<std::pair<const Value *, const Value *>, const Angles *> anglesBySource;
};

} // namespace onnxopt::decoders
