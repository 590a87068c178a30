// What is known of the runtime that a model is meant for. All of it comes from a profile; see docs/targets.md.
#pragma once

#include "onnxopt/Analysis/Shapes.h"
#include "onnxopt/Support/Refusal.h"
#include "onnxopt/Target/Quirks.h"

namespace onnxopt::targets {

/// A node, in a model or only thought of, as far as a runtime's choice of a kernel depends on it.
struct Signature {
  StringRef domain, opType;
  int64_t opset;
  /// Unknown for what is omitted, is no tensor, or is not known. Such a value fits any kernel.
  SmallVector<ElementType, 4> operands, results = {};
  ArrayRef<Attribute> attributes = {};
  /// The operands that are known to be constants; null for the others.
  ArrayRef<Tensor> constants = {};
};

Signature signatureOf(const Node &node, Shapes &shapes);
/// With other operands, such as those that an erased node had.
Signature signatureOf(const Node &node, ArrayRef<Value *> operands, Shapes &shapes);

/// Groups of nodes that the runtime runs as one. A rewrite that breaks one up may slow the model down.
enum class Fusion : uint8_t {
  /// A Gelu or a normalization that is spelt out in elementwise nodes, up to its last Mul or Div.
  SpeltOutActivations,
  /// QuantizeLinear and DequantizeLinear, with the node between them.
  QuantizedNodes,
  /// Reductions, and the normalizations made of them, are fast and are fused only along the last axis.
  LastAxisReductions,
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
  /// Whether it is an accelerator whose runtime gives the nodes that it refuses to ONNX Runtime on the CPU.
  bool fallsBackToCpu = false;
  /// Whether it is onnxruntime-genai, which loads a decoder by way of a genai_config.json.
  bool genaiConfig = false;

  /// 0 stands for a model without ONNX's own domain.
  bool takesOpset(int64_t opset) const { return opset == 0 || (opset >= oldestOpset && opset <= newestOpset); }
  bool lacks(ElementType type) const { return llvm::is_contained(missingTypes, type); }
  bool hasOnlyFloats() const { return lacks(ElementType::Int32) && lacks(ElementType::Int64); }
};

/// How a runtime wants a model to be quantized statically.
struct Quantization {
  /// Where the pairs of QuantizeLinear and DequantizeLinear go.
  enum class Placement : uint8_t {
    Kernels,     ///< Around the layers, and around the nodes between them that have kernels on integers.
    LayerInputs, ///< Before the layers, which give floats.
    EveryNode,   ///< Around all nodes on floats, as an NPU needs.
  };

  Placement placement = Placement::Kernels;
  /// Whether it computes on activations of 16 bits as integers.
  bool has16Bits = false;
  /// Whether all that is not quantized is to be float16.
  bool wantsHalves = false;
  /// A layer with fewer channels, in or out, gains nothing by integers.
  int64_t leastChannels = 1;
};

struct Profile;

class Target {
public:
  explicit Target(std::shared_ptr<const Profile> profile) : described(std::move(profile)) {}

  /// For messages, as in "NAME cannot run Gelu on double".
  StringRef name() const;
  /// Whether this is `defaultTarget`, which nobody has asked for. A pipeline then does not end in `legalize`.
  bool isAssumed() const;
  const Needs &needs() const;
  const Quantization &quantization() const;
  bool fuses(Fusion fusion) const;
  /// `quirk` is a name, such as `Quirk::NaiveSums`.
  bool has(StringRef quirk) const;

  /// Whether it runs a format of `compress`, such as "dynamic-int8", far more slowly than floats.
  bool isSlowIn(StringRef format) const;
  /// The same runtime, for a model that is to run in another too.
  Target withQuirksOf(const Target &other) const;

  /// Why the runtime does not take a node that stands in a model, if so.
  Refusal objectionTo(const Node &node, Shapes &shapes) const;
  /// The same for a node that must run there as it is: a slow one may, and a dynamic shape may stand in the way.
  Refusal obstacleTo(const Node &node, Shapes &shapes) const;
  /// Whether it takes the node as a part of a quantized group: one that reads from DequantizeLinear and gives to
  /// QuantizeLinear, and so computes in their integers.
  bool takesAsQuantized(const Node &node, Shapes &shapes) const;
  /// Whether the node's operator takes any quantizers that form a group with it.
  bool fusesQuantizersOf(const Node &node) const;
  /// For a node that it objects to: whether the CPU takes over, so that the model still works.
  bool leavesToCpu(const Node &node, Shapes &shapes) const;
  /// For a node that is yet to be made: whether the runtime has a kernel for the operator, at that opset, on those
  /// types, with those attributes. What a signature cannot tell, such as a rank, is taken to be fine.
  bool runs(const Signature &signature) const;
  /// Whether the opset of `graph` has that operator of ONNX's for a first operand of `type`, and the target runs
  /// it.
  bool runs(const Graph &graph, StringRef opType, ElementType type) const;
  /// `runs` with a reason, such as "ONNX Runtime cannot run Gelu on double in opset 20".
  Refusal objectionTo(const Signature &signature) const;

  const Profile &profile() const { return *described; }

private:
  std::shared_ptr<const Profile> described;
};

/// Whether the node computes a few numbers from dynamic shapes alone. That is work for a CPU.
bool isArithmeticOnShapes(const Node &node, Shapes &shapes);

/// The target when the user names none: that of targets/default.yaml.
const Target &defaultTarget();

} // namespace onnxopt::targets
