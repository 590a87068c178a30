// Where a runtime, or a version of it that is still in use, departs from the specification. A profile lists the
// names of its runtime's quirks.
#pragma once

#include "onnxopt/Analysis/Shapes.h"
#include "onnxopt/Support/Refusal.h"

namespace onnxopt::targets {

struct Quirk {
  /// Where turns a -0 from its first branch into +0.
  static constexpr StringRef WhereDropsSignOfZero = "where-drops-sign-of-zero";
  /// A Loop without a condition operand still ends when its body's condition is false.
  static constexpr StringRef LoopAlwaysReadsCondition = "loop-always-reads-condition";
  /// From opset 19 on, an AveragePool that counts its padding miscounts unless all pads are equal.
  static constexpr StringRef UnevenAveragePoolPads = "uneven-average-pool-pads";
  /// Reductions other than ReduceSum add their terms one by one, with an error that grows with their number.
  static constexpr StringRef NaiveSums = "naive-sums";
  /// SplitToSequence heeds keepdims even beside a `split` operand.
  static constexpr StringRef SplitToSequenceSqueezes = "split-to-sequence-squeezes";
  /// Attention takes no mask for each head where heads share their keys.
  static constexpr StringRef GroupedAttentionSharesMask = "grouped-attention-shares-mask";
  /// Attention broadcasts a mask only over the batch and the heads.
  static constexpr StringRef AttentionNeedsFullMask = "attention-needs-full-mask";
  /// Attention takes the lowest finite number in a mask for minus infinity.
  static constexpr StringRef AttentionDropsLowestMask = "attention-drops-lowest-mask";
  /// A Gather of short runs is much slower than a Transpose or a Slice.
  static constexpr StringRef SlowNarrowGather = "slow-narrow-gather";
  /// A Gather of strings gives only the first of each run that it copies, and leaves the rest empty.
  static constexpr StringRef GatherLosesStrings = "gather-loses-strings";
  /// From opset 21 on, the optimizer refuses a model in which a node only moves what was dequantized from int8.
  static constexpr StringRef RefusesMovedInt8 = "refuses-moved-int8";
  /// The optimizer crashes on a float16 MatMul whose operands differ in rank, if a Transpose has moved the first
  /// axis of one to the last place or the last but one.
  static constexpr StringRef CrashesOnTransposedHalves = "crashes-on-transposed-halves";
  /// A Gather that permutes a whole axis on the way to a Conv is taken for one that reverses it.
  static constexpr StringRef PermutationBeforeConv = "permutation-before-conv";
  /// A Scan fails if other nodes of its body read a value that it collects.
  static constexpr StringRef SharedScanOutput = "shared-scan-output";
  /// A recurrent cell crashes without all its results, or without its initial state unless the batch is 1.
  static constexpr StringRef RecurrenceNeedsAllPorts = "recurrence-needs-all-ports";
  /// Weights of 4 bits serve only matrix products.
  static constexpr StringRef Int4OnlyInProducts = "int4-only-in-products";
  /// A layer and its activation become one kernel only if no quantizer stands between them.
  static constexpr StringRef QuantizerSplitsActivation = "quantizer-splits-activation";
  /// The branches of an If must give tensors of one rank.
  static constexpr StringRef BranchesNeedOneRank = "branches-need-one-rank";
  /// A Loop's variables must keep their shapes, and one that collects values cannot end by a condition.
  static constexpr StringRef LoopsNeedFixedShapes = "loops-need-fixed-shapes";
  /// A Cast from a float to an integer rounds to the nearest, not towards 0.
  static constexpr StringRef CastRounds = "cast-rounds";
  /// A Conv is wrong if it has more than one tap, and channels that are a multiple of 3 but not of 4, other than 3.
  static constexpr StringRef ConvInThrees = "conv-in-threes";
  /// It keeps the batch apart from the other axes, and a constant has none. One that repeats a sample is cut to
  /// that.
  static constexpr StringRef ConstantsHaveNoBatch = "constants-have-no-batch";
  /// The converter runs the model with 7 in each integer input, so a table that such an input indexes needs 8 rows.
  static constexpr StringRef TriesIndexSeven = "tries-index-seven";
  static constexpr int64_t leastRowsOfTable = 8;

  std::string name;
  /// Refuses a node that meets the quirk, so that no rewrite makes such a node and `legalize` lowers it. A quirk
  /// without a test is one that patterns ask the target about.
  std::function<Refusal(const Node &, Shapes &)> test = {};
};

/// Those that are named above. `Registry::addQuirk` adds others.
ArrayRef<Quirk> builtInQuirks();

/// The Transposes with which a MatMul meets the quirk CrashesOnTransposedHalves, once they work on float16.
SmallVector<const Node *> riskyTransposesBefore(const Node &node, Shapes &shapes);
/// The first slice of the first axis, if there are several and all are equal. Otherwise null.
Tensor repeatedSampleOf(const Tensor &tensor);

/// Whether the value is an output of a Scan's body of which the Scan collects one for each step.
bool isCollectedByScan(const Value &value);

} // namespace onnxopt::targets
