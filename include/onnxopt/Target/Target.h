// What is known of the runtime that a model is meant for.
#pragma once

#include "onnxopt/IR/Model.h"

namespace onnxopt {
class Shapes;
} // namespace onnxopt

namespace onnxopt::targets {

/// A node, real or only thought of, as far as a runtime's choice of a kernel depends on it.
struct Signature {
  StringRef domain, opType;
  int64_t opset;
  /// Unknown for what is omitted, is no tensor, or is not known. Such a value fits any kernel.
  SmallVector<ElementType, 4> operands, results = {};
  ArrayRef<Attribute> attributes = {};
};

/// Groups of nodes that the runtime runs as one. A rewrite that breaks one up may slow the model down.
enum class Fusion : uint8_t {
  /// A Gelu or a normalization that is spelt out in elementwise nodes, up to its last Mul or Div.
  SpeltOutActivations,
  /// QuantizeLinear and DequantizeLinear, with the node between them.
  QuantizedNodes,
  /// Reductions, and the normalizations made of them, are fast and are fused only along the last axis.
  LastAxisReductions,
};

/// Where the runtime, or a version of it that is still in use, departs from the specification.
enum class Quirk : uint8_t {
  /// Where turns a -0 from its first branch into +0.
  WhereDropsSignOfZero,
  /// A Loop without a condition operand still ends when its body's condition is false.
  LoopAlwaysReadsCondition,
  /// From opset 19 on, an AveragePool that counts its padding miscounts unless all pads are equal.
  UnevenAveragePoolPads,
  /// Reductions other than ReduceSum add their terms one by one, with an error that grows with their number.
  NaiveSums,
  /// SplitToSequence heeds keepdims even beside a `split` operand.
  SplitToSequenceSqueezes,
  /// Attention takes no mask for each head where heads share their keys.
  GroupedAttentionSharesMask,
  /// Attention broadcasts a mask only over the batch and the heads.
  AttentionNeedsFullMask,
  /// Attention takes the lowest finite number in a mask for minus infinity.
  AttentionDropsLowestMask,
  /// A Gather of short runs is much slower than a Transpose or a Slice.
  SlowNarrowGather,
  /// From opset 21 on, the optimizer refuses a model in which a node only moves what was dequantized from int8.
  RefusesMovedInt8,
  /// The optimizer crashes on a float16 MatMul whose operands differ in rank, if a Transpose has moved the first
  /// axis of one to the last place or the last but one.
  CrashesOnTransposedHalves,
  /// A Gather that permutes a whole axis on the way to a Conv is taken for one that reverses it.
  PermutationBeforeConv,
  /// A Scan fails if other nodes of its body read a value that it collects.
  SharedScanOutput,
  /// A recurrent cell crashes without all its results, or without its initial state unless the batch is 1.
  RecurrenceNeedsAllPorts,
};

/// Why a runtime does not take a node.
struct Objection {
  enum class Cause : uint8_t {
    None,
    Operator,    ///< It lacks the operator.
    Form,        ///< It has the operator, but not with these attributes or operands.
    Computed,    ///< An operand or a shape would have to be known before the model runs.
    Type,        ///< The operator does not take that element type.
    Rank,        ///< The operator does not take that rank.
    MissingType, ///< No operator takes that element type.
    RankLimit,   ///< No operator takes that rank.
    Slow,        ///< It runs the node, but runs its parts much faster.
  };

  explicit operator bool() const { return cause != Cause::None; }

  Cause cause = Cause::None;
  /// Such as "MNN cannot run Less on float".
  std::string reason = {};
};

/// What a runtime asks of a model as a whole.
struct Needs {
  /// Of ONNX's own domain.
  int64_t oldestOpset = 1, newestOpset = INT64_MAX;
  int64_t newestIrVersion = INT64_MAX;
  int64_t maxRank = INT64_MAX;
  bool staticShapes = false, noFunctions = false;
  /// The element types that no tensor may have.
  std::vector<ElementType> missingTypes = {};
};

class Target {
public:
  virtual ~Target() = default;

  /// For messages, as in "NAME cannot run Gelu on double".
  virtual StringRef name() const = 0;
  /// Whether the runtime has a kernel for the operator, at that opset, on those types, with those attributes. An
  /// operator of which the target knows nothing, such as a user's own, is taken to run.
  virtual bool runs(const Signature &signature) const = 0;
  virtual bool fuses(Fusion fusion) const = 0;
  virtual bool has(Quirk quirk) const = 0;

  /// Whether the opset of `graph` has that operator of ONNX's for a first operand of `type`, and the target runs
  /// it.
  bool runs(const Graph &graph, StringRef opType, ElementType type) const;

  /// Looks at more than `runs` can, such as ranks and whether operands are constant. By default it only asks
  /// `runs`.
  virtual Objection objectionTo(const Node &node, Shapes &shapes) const;
  /// Null unless the target describes its runtime fully enough for the pass `legalize`, as a profile does.
  virtual const Needs *needs() const { return nullptr; }
};

/// The target when the user names none. It has the kernels of ONNX Runtime on a CPU, and all fusions and quirks.
const Target &defaultTarget();

} // namespace onnxopt::targets
