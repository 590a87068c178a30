// What rounding the activations of each block does to the model's outputs. A block is a layer with all that follows
// it, up to the next layer.
#pragma once

#include "Compression/Choose/Judge.h"
#include "Compression/Transform/Equalize.h"

namespace onnxopt::compression {

struct Block {
  /// Those that are rounded to a scale of their own.
  SmallVector<Value *> values = {};
  /// Those that take an explicit scale to even out.
  SmallVector<const Link *, 1> explicitLinks = {};
};

/// The values that those nodes round to a scale of their own.
std::vector<Value *> roundedValuesOf(ArrayRef<IntegerNode> placed);

/// In the order of the graph. Neighbours are put together until there are at most `limit`.
std::vector<Block> blocksOf(ArrayRef<Value *> rounded, ArrayRef<Link> links, const Model &model, size_t limit);

/// Runs the float model with some of its activations rounded.
class NoiseMeter {
public:
  struct Setup {
    ArrayRef<Block> blocks;
    ArrayRef<Link> links; ///< Those without an explicit scale always count as evened out.
    const Survey &survey;
    Coding coding;
  };
  static Expected<NoiseMeter> create(const Setup &setup, samples::Source &samples, PassContext &context);

  /// The power of the error in the worst output, as a share of that output's, if only these blocks are rounded.
  /// `isEvened` is for their explicit links.
  Expected<double> noiseOf(ArrayRef<size_t> blocks, bool isEvened);

private:
  NoiseMeter(std::unique_ptr<runtime::Runner> runner, Judge judge)
      : runner(std::move(runner)), judge(std::move(judge)) {}

  std::unique_ptr<runtime::Runner> runner;
  Judge judge;
};

} // namespace onnxopt::compression
