// Decides which nodes run on integers in static quantization, and so which values get a pair of QuantizeLinear and
// DequantizeLinear.
#pragma once

#include "Compression/Find/Weights.h"
#include "Compression/Formats/Coding.h"

#include <llvm/ADT/DenseSet.h>

namespace onnxopt::compression {

using Placement = targets::Quantization::Placement;
using NodeSet = llvm::DenseSet<const Node *>;

struct StaticSettings {
  /// That of the node's activations.
  Coding codingOf(const Node &node) const { return wideNodes.contains(&node) ? coding.widened() : coding; }
  bool staysInFloats(const Node &node) const { return !widensTo16Bits && wideNodes.contains(&node); }
  /// Whether the reader can run on integers with a fixed scale.
  bool canBeStatic(const Reader &reader) const;

  Coding coding = {};
  Placement placement = Placement::Kernels;
  /// QLinearConv and the like, rather than QuantizeLinear and DequantizeLinear around float nodes.
  bool usesOperators = false;
  /// Whether the other nodes are quantized even if no layer is.
  bool coversAllNodes = false;
  /// Whether a node may get more than 8 bits, and whether those are 16 rather than floats.
  bool mixesPrecisions = false, widensTo16Bits = false;
  NodeSet wideNodes = {};
};

/// A node that runs on integers.
struct IntegerNode {
  Node *node;
  /// The positions of those that are quantized, but for a layer's weight and bias.
  SmallVector<unsigned, 2> operands = {};
  /// Those that are quantized: its own, or that of its activation.
  SmallVector<Value *, 1> results = {};
  /// The Relu or Clip that the range of the result stands for.
  Node *activation = nullptr;
  /// Whether it only picks elements, so that its results have the scale of its first operand.
  bool sharesScale = false;
};

struct PlacementRequest {
  const NodeSet &layers; ///< Those whose weights are static.
  const StaticSettings &settings;
  const selectors::NodeSelection &excluded;
};

/// In the order of the graph.
std::vector<IntegerNode> placeQuantizers(Graph &graph, const PlacementRequest &request, PassContext &context);
/// The same for the main graph and all bodies within it.
std::vector<IntegerNode> placeQuantizers(const PlacementRequest &request, PassContext &context);

/// Whether a node of this kind can come to run on integers between layers, or be merged into one.
bool mayJoinLayers(Node &node);
/// Whether it is a ReduceMean that computes what GlobalAveragePool does.
bool averagesAllPixels(Node &node, Shapes &shapes);
/// Whether it pads with zeros, or with elements of its data.
bool addsNoNewNumber(const ops::Pad &pad);
/// Whether the node reads from DequantizeLinear and gives to QuantizeLinear, or is the activation of such a one.
bool runsOnIntegers(Node &node, Shapes &shapes);
/// Whether the node computes on floats that follow from the data.
bool computesOnFloats(const Node &node, Shapes &shapes);

} // namespace onnxopt::compression
