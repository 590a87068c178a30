// Static quantization of one graph: activations get fixed scales, and the nodes that have been placed run on
// integers.
#pragma once

#include "Compression/Emit/Quantized.h"
#include "Compression/Emit/StoredWeight.h"
#include "Compression/Find/Placement.h"

namespace onnxopt::compression {

struct StaticLayer {
  const Reader *reader;
  StoredWeight *weight;
};

using StaticLayers = llvm::DenseMap<const Node *, StaticLayer>;

class Quantizer {
public:
  /// `ranges` gets those of the values that are put in the place of others.
  Quantizer(const StaticLayers &layers, const StaticSettings &settings, Ranges &ranges, const Forms &forms,
            Rewriter &rewriter)
      : layers(layers), settings(settings), ranges(ranges), forms(forms), rewriter(rewriter) {}

  /// Takes the nodes of one graph in their order. It erases a layer that it quantizes. A node that is refused stays
  /// as it is.
  Refusal quantize(const IntegerNode &placed);

private:
  using Key = std::tuple<const Value *, ElementType, bool>;
  static Key keyOf(const Value *value, const Coding &coding) { return {value, coding.type, coding.isSymmetric}; }

  Refusal check(const IntegerNode &placed, const Coding &coding) const;
  Refusal checkConstant(const Node &node, unsigned index, const Coding &coding) const;
  double stepOf(const Value *value, const Coding &coding) const;
  float stepOfBias(const Node &node, const Coding &coding) const;
  bool mustStayWhole(const Value *value) const;
  Range rangeOf(const Value *value, const Coding &coding) const;
  Quantized quantized(Value *value, const Coding &coding);
  Value *quantizedOperand(const Node &node, unsigned index, const Coding &coding);

  Value *buildLayer(const StaticLayer &layer, const Quantized &input, Quantized &output) const;
  Value *buildRamp(const Node &node, const Quantized &input, const Coding &coding) const;
  SmallVector<Value *> build(const IntegerNode &placed, ArrayRef<Value *> operands, const Quantized &input,
                             Quantized &output) const;
  void replaceResult(const IntegerNode &placed, Value &result, Value *floats, Quantized output);

  const StaticLayers &layers;
  const StaticSettings &settings;
  Ranges &ranges;
  const Forms &forms;
  Rewriter &rewriter;
  /// By the value that readers get.
  std::map<Key, Quantized> known;
};

} // namespace onnxopt::compression
