// What a node costs: the arithmetic that it does, and the bytes that it moves.
#pragma once

#include "onnxopt/Analysis/Manager.h"

#include <llvm/ADT/DenseMap.h>

namespace onnxopt {

/// In terms of the model's dynamic dims. `TypicalSizes` makes numbers of them.
struct Cost {
  Cost operator+(const Cost &other) const {
    return {multiplyAdds + other.multiplyAdds, bytesMoved + other.bytesMoved};
  }

  /// Those of products, convolutions, attention and recurrent cells. Elementwise work counts only by its bytes.
  Dim multiplyAdds = 0;
  /// Read and written, weights included.
  Dim bytesMoved = 0;
};

/// Unknown for what is no tensor of numbers.
Dim byteSizeOf(const Type &type);
/// What a node moves if it reads each operand and writes each result once.
Dim bytesOfOperandsAndResults(const Node &node, Shapes &shapes);
/// Of the node itself, by its row in the operator table, and without its bodies. The multiply-adds of an operator
/// without a row are unknown.
Cost costOf(const Node &node, Shapes &shapes);

class InlinedCopy;

/// The costs of nodes together with their bodies: a call costs what its function does, an If what its dearer branch
/// does, and a Loop or a Scan all the steps that it may take.
class Costs : public Analysis {
public:
  static constexpr AnalysisInfo info{"cost", "The multiply-adds of each node, and the bytes that it moves"};
  explicit Costs(AnalysisManager &analyses);
  ~Costs() override;

  Cost of(const Node &node);
  Cost of(const Graph &graph);
  void print(const Model &model, llvm::raw_ostream &out) override;

private:
  Shapes &shapes;
  std::unique_ptr<InlinedCopy> inlined; ///< Made when the first call is asked about.
};

/// Stands in for the lengths that are known only at run time, so that amounts can be compared. The first axis of an
/// input that has several is taken for a batch of 1, and any other length of an input to be 128.
class TypicalSizes : public Analysis {
public:
  static constexpr AnalysisInfo info{"typical-sizes", "The numbers that stand in for dynamic dims"};
  explicit TypicalSizes(AnalysisManager &analyses);

  /// Nothing if the dim does not follow from the lengths of the inputs, or overflows.
  std::optional<int64_t> valueOf(const Dim &dim) const;
  /// The shapes of the dynamic inputs, such as "ids:1,128". Empty if there are none.
  const std::string &describe() const { return description; }
  void print(const Model &model, llvm::raw_ostream &out) override;

private:
  llvm::StringMap<int64_t> byName;
  llvm::DenseMap<uint64_t, int64_t> byHash;
  std::string description;
};

} // namespace onnxopt
