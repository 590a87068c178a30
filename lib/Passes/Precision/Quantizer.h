// Static quantization of a model's main graph.
#pragma once

#include "Precision/Calibration.h"
#include "Precision/Layer.h"

#include <llvm/ADT/SetVector.h>

namespace onnxopt {

struct QuantizeSettings {
  ElementType activationType() const { return isSigned ? ElementType::Int8 : ElementType::UInt8; }

  WeightFormat weights;
  bool isSymmetric, isSigned;
  /// QLinearConv and the like, rather than QuantizeLinear and DequantizeLinear around float nodes.
  bool usesOperators;
};

/// Layers run on integers. So do the nodes between two of them that can share a scale, or add, join or pool.
class Quantizer {
public:
  Quantizer(Graph &graph, QuantizeSettings settings, Shapes &shapes, function_ref<bool(const Node &)> isExcluded);

  /// Whether a node of this kind can come to run on integers, or be merged into one that does.
  static bool mayQuantize(Node &node);

  /// The values whose statistics `apply` needs.
  ArrayRef<Value *> watched() const { return observed.getArrayRef(); }
  void apply(const llvm::DenseMap<const Value *, Statistics> &statistics, Rewriter &rewriter);

private:
  /// A value in integers, and as the reals that those stand for.
  struct Quantized {
    Value *integers = nullptr, *scale = nullptr, *zeroPoint = nullptr, *reals = nullptr;
    double step = 0;
  };
  struct Step {
    Node *node;
    Node *activation; ///< The Relu or Clip that the range of the result can stand for.
    bool quantizesResult;
  };

  Quantized parametersFor(const Statistics &statistics, Rewriter &rewriter) const;
  Quantized finish(Quantized value, Rewriter &rewriter) const;
  Quantized quantized(Value *value, Quantized parameters, Rewriter &rewriter) const;
  Value *buildLayer(const Layer &layer, const QuantizedLayer &weights, const Quantized &input, Quantized &output,
                    Rewriter &rewriter) const;
  void applyStep(const Step &step, const llvm::DenseMap<const Value *, Statistics> &statistics, Rewriter &rewriter);

  QuantizeSettings settings;
  std::vector<Step> steps;
  llvm::SetVector<Value *> observed;
  /// By the value that readers get.
  llvm::DenseMap<const Value *, Quantized> known;
  llvm::DenseMap<const Value *, const Value *> originals;
};

Value *dequantize(const Tensor &integers, const Tensor &scale, const Tensor &zeroPoint, int64_t axis,
                  Rewriter &rewriter);

} // namespace onnxopt
