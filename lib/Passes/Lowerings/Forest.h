// The trees of an ensemble of ai.onnx.ml, as tables with one row for each node.
#pragma once

#include "Lowerings/Families.h"

namespace onnxopt::lowerings {

struct Forest {
  /// How a feature stands to a threshold. The number is (threshold >= feature) + 2 * (feature >= threshold).
  enum Comparison : uint8_t { Missing, Below, Above, Equal, NumComparisons };

  struct Weight {
    int64_t leaf, target;
    double value;
  };

  /// Reads any of the three operators. Declines if the attributes describe no trees.
  explicit Forest(const Site &site);

  int64_t numNodes() const { return std::ssize(features); }
  bool isLeaf(int64_t node) const { return successors[node * NumComparisons] == node; }
  /// The leaves below a node.
  Integers leavesOf(int64_t root) const;

  Integers roots, features;
  std::vector<double> thresholds;
  /// For each node and each comparison, where to go on. A leaf leads to itself.
  Integers successors;
  std::vector<Weight> weights;
  /// The most branches on a way from a root to a leaf.
  int64_t depth = 0;

private:
  void readByIds(const Site &site);
  void readByPositions(const Site &site);
  void addBranch(int64_t feature, double threshold, StringRef mode, bool missingIsTrue, int64_t yes, int64_t no);
  void addLeaf();
  void measureDepth();
};

} // namespace onnxopt::lowerings
