// A partitioned model: its main graph only calls functions, each of which is a piece for the target or for the CPU.
// The weights stay in the main graph, and are operands of the calls.
#pragma once

#include "onnxopt/Analysis/Manager.h"

namespace onnxopt::pieces {

enum class Side { Target, Cpu };

/// Of the functions, whose names end in "_target" or "_cpu".
constexpr StringRef domain = "onnx_opt.pieces";

/// "target" or "cpu".
StringRef nameOf(Side side);
/// Nothing unless the node calls a piece.
std::optional<Side> sideOf(const Node &node);
/// Whether the main graph has nodes, and all of them call pieces.
bool isPartitioned(const Model &model);

struct Piece {
  Side side;
  /// Its ports have the names of the values that they are in the whole.
  std::unique_ptr<Model> model;
};

/// The pieces of a partitioned model, in the order in which they run.
std::vector<Piece> modelsOf(const Model &partitioned);

/// What some nodes of one graph read from outside, and which of their results are read outside.
struct Boundary {
  SmallVector<Value *> inputs, outputs;
};
Boundary boundaryOf(ArrayRef<Node *> nodes);

struct Group {
  Side side;
  std::vector<Node *> nodes = {};
};

/// Deals the nodes of a graph into the fewest groups that can run one after the other. A group for the target that
/// has less than `leastShare` of the work is not worth its copies, and goes to the CPU too.
std::vector<Group> plan(Graph &graph, function_ref<bool(const Node &)> needsCpu, double leastShare,
                        AnalysisManager &analyses);

} // namespace onnxopt::pieces
