// The figures of one model.
#pragma once

#include "Report/Features.h"
#include "onnxopt/Pass/Registry.h"

#include <map>

namespace onnxopt {

class FactTable;

struct Census {
  struct Entry {
    std::string name;
    Type type;
    uint64_t bytes = 0; ///< Of a weight.
  };

  /// A node with what it costs. An amount is missing where it is unknown.
  struct Layer {
    std::string name, opType;
    std::optional<int64_t> multiplyAdds, bytesMoved;
    int64_t bytesLive;
  };
  /// All amounts are at `sizes`.
  struct Load {
    std::string sizes; ///< What stands in for dynamic shapes; empty if there are none.
    /// In the model's order, with calls replaced by their nodes.
    std::vector<Layer> layers = {};
    int64_t multiplyAdds = 0, bytesMoved = 0, peakBytes = 0;
    std::string peakNode = {};
    bool hasAllSizes = true;  ///< Otherwise the peak may be higher.
    int64_t numUncounted = 0; ///< Layers with an unknown amount.

    /// By their shares of the multiply-adds and of the bytes, the dearest first.
    std::vector<Layer> dearestLayers(size_t count) const;
  };

  /// Counts in all graphs and functions, without reading weights.
  explicit Census(const Model &model);
  /// Adds what takes a shape analysis. That is quicker with the `facts` of an earlier census.
  void analyse(const Model &model, bool wantsLoad, std::shared_ptr<FactTable> facts);

  std::string producer;
  int64_t irVersion;
  std::vector<Opset> opsets;
  std::vector<Entry> inputs, outputs; ///< Inputs with defaults are left out.
  std::vector<Entry> largestTensors;
  std::map<std::string, int64_t> operators;
  int64_t nodes = 0, parameters = 0;
  uint64_t bytes = 0; ///< On disk, or else as it would be.
  std::map<ElementType, uint64_t> weightBytes;
  documentation::Notes notes;
  Features features;

  /// Of the convolutions, matrix products, attention and recurrent layers.
  Dim multiplyAdds;
  std::optional<Load> load;
  /// How many nodes of the main graph only compute shapes, and the names of the dims that they read.
  int64_t shapeNodes = 0;
  std::vector<std::string> shapeDims;
};

int64_t countNodes(const Model &model);

} // namespace onnxopt
