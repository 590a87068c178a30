// Finds the weights of a model, and the nodes that read each.
#pragma once

#include "Compression/Find/Matrix.h"

namespace onnxopt::compression {

/// A node that reads a weight, itself or through a Transpose or a Cast.
struct Reader {
  enum class Kind {
    Product, ///< MatMul or Gemm, with the weight as the second matrix.
    Convolution,
    Lookup, ///< A Gather of rows.
    Other,
  };

  /// How many columns each input channel has.
  int64_t taps() const { return kind == Kind::Convolution ? layout.columns() / dims[1] : 1; }

  Node *node;
  unsigned operand;
  Kind kind;
  /// Of the operand.
  Layout layout;
  Integers dims = {};
  ElementType type = ElementType::Unknown;
  /// The operand is this multiple of the weight's matrix.
  double factor = 1;
  /// Whether the columns are multiplied by the first operand: by its last axis, or by patches for a convolution.
  bool multipliesData = false;
};

struct Weight {
  /// A constant that holds the matrix, or a multiple of it.
  struct Source {
    Value *value;
    Layout layout;
    double factor = 1;
  };

  int64_t numElements() const { return matrix.tensor.numElements(); }
  bool isReadBy(Reader::Kind kind) const;
  bool isOnlyReadBy(ArrayRef<Reader::Kind> kinds) const;
  WeightFacts facts() const;
  /// float16 if all readers take that, and else float.
  ElementType scaleType() const;
  /// What its codes and scales take.
  uint64_t bytesIn(const Grid &grid) const;

  /// That of its first reader, and unique in the model.
  std::string name;
  std::string opType;
  Matrix matrix;
  /// Several if a table and a head are tied.
  std::vector<Source> sources;
  std::vector<Reader> readers;
  uint64_t bytes = 0;
  /// Whether something else reads a source, which then stays in the model.
  bool hasOtherReaders = false;
  /// Whether it keeps 8 bits where all others get fewer.
  bool needsBits = false;
};

/// A weight of fewer elements is not worth its scales and the nodes that decode it.
constexpr int64_t leastElements = 1024;

struct Inventory {
  std::vector<Weight> weights;
  /// The large constants that are not among them.
  std::vector<Summary::Weight> left;
};

struct InventoryOptions {
  const selectors::NodeSelection &excluded;
  /// Takes the weights of Conv, Gemm and MatMul even if they are small, or have to stay for another reader.
  bool takesAllLayers = false;
};

Inventory findWeights(const Model &model, const InventoryOptions &options);

/// By which the summary names a layer.
std::string labelOf(const Node &node);
/// Whether a node's operator can read a weight.
bool mayReadWeights(Node &node);
/// Whether a large constant of floats lies in a function, or is given to one.
bool hasWeightsInFunctions(const Model &model);

} // namespace onnxopt::compression
