// Evens out the channels between convolutions, which share one scale once they are quantized:
//
//   Conv(Relu(Conv(x, w)), v)  ->  Conv(Relu(Conv(x, w / s)), v * s)
//
// The results stay the same. Relu, pools and gates let a positive factor of each channel through. Any other
// activation gets its operand back by an explicit scale:
//
//   y * Sigmoid(y)  ->  y * Sigmoid(y * s)             Gelu(y)  ->  Gelu(y * s) / s
#pragma once

#include "Compression/Find/Placement.h"
#include "Compression/Transform/Survey.h"

namespace onnxopt::compression {

/// All that lies between one convolution and those that read it.
struct Link {
  /// Whether evening it out takes more nodes.
  bool isExplicit() const { return !gates.empty() || !curves.empty(); }

  Node *producer;
  SmallVector<Node *, 2> consumers = {};
  /// Those that come to be divided by the factors. The first is the producer's result.
  SmallVector<Value *> values = {};
  /// The activations that need their true operand: those whose result is, or holds, a factor from 0 to 1, and the
  /// others.
  SmallVector<Node *, 1> gates = {}, curves = {};
  /// For each channel, at most 1.
  std::vector<double> factors = {};
};

/// No two of them share a value.
std::vector<Link> findLinks(const PlacementRequest &request, PassContext &context);

/// Sets the factors, from a survey that has the link's values along axis 1. False if that shows nothing.
bool chooseFactors(Link &link, const Survey &survey, const Coding &coding);

/// What evening out leaves for the later steps.
struct Equalized {
  /// For `boundsOf`, which cannot see through an explicit scale.
  llvm::DenseMap<const Value *, Range> bounds;
  /// The explicit scales between which the channels are as uneven as before.
  NodeSet floatNodes;
};

void equalize(const Link &link, const Survey &survey, const Coding &coding, Equalized &equalized,
              PassContext &context);

} // namespace onnxopt::compression
