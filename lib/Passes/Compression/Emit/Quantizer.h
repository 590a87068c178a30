// Static quantization of one graph: activations get fixed scales, and layers run on integers.
#pragma once

#include "Compression/Emit/StoredWeight.h"

#include <llvm/ADT/SetVector.h>

namespace onnxopt::compression {

struct StaticSettings {
  ElementType activationType() const { return isSigned ? ElementType::Int8 : ElementType::UInt8; }

  bool isSymmetric, isSigned;
  /// QLinearConv and the like, rather than QuantizeLinear and DequantizeLinear around float nodes.
  bool usesOperators = false;
};

struct StaticLayer {
  const Reader *reader;
  StoredWeight *weight; ///< May be null until `apply`.
};

using StaticLayers = llvm::DenseMap<const Node *, StaticLayer>;

/// Layers run on integers. So do the nodes between two of them that can share a scale, or add, join or pool.
class Quantizer {
public:
  Quantizer(Graph &graph, const StaticLayers &layers, StaticSettings settings,
            const selectors::NodeSelection &excluded, Shapes &shapes);

  /// Whether a node of this kind can come to run on integers between layers, or be merged into one.
  static bool mayJoinLayers(Node &node);

  /// The values whose ranges `apply` needs.
  ArrayRef<Value *> watched() const { return observed.getArrayRef(); }
  /// Gives `ranges` those of the values that it puts in the place of others. It erases the layers that it
  /// quantizes.
  void apply(Ranges &ranges, const Forms &forms, Rewriter &rewriter);

private:
  /// A value in integers, and as the floats that those stand for.
  struct Quantized {
    Value *integers = nullptr, *scale = nullptr, *zeroPoint = nullptr, *floats = nullptr;
    double step = 0;
  };
  struct Step {
    Node *node;
    Node *activation; ///< The Relu or Clip that the range of the result can stand for.
    bool quantizesResult;
  };

  ArrayRef<Value *> dataOf(Node &node) const;
  Quantized parametersFor(Range range, Rewriter &rewriter) const;
  Quantized finish(Quantized value, Rewriter &rewriter) const;
  Quantized quantized(Value *value, Quantized parameters, Rewriter &rewriter) const;
  Value *buildLayer(const StaticLayer &layer, const Quantized &input, Quantized &output, const Forms &forms,
                    Rewriter &rewriter) const;
  Refusal checkStep(const Step &step, const Node &last, const Ranges &ranges) const;
  void applyStep(const Step &step, Ranges &ranges, const Forms &forms, Rewriter &rewriter);

  Graph &graph;
  const StaticLayers &layers;
  StaticSettings settings;
  std::vector<Step> steps;
  llvm::SetVector<Value *> observed;
  /// By the value that readers get.
  llvm::DenseMap<const Value *, Quantized> known;
};

} // namespace onnxopt::compression
