// What the framework notes on a model beside its contents. None of it is written to a file, or undone with a
// rewrite.
#pragma once

#include "onnxopt/IR/Model.h"

#include <set>

namespace onnxopt {

namespace ops {
class Rows;
}

struct SourceFiles {
  std::string model;
  std::vector<std::string> data;         ///< With its external data.
  std::vector<std::string> importedData; ///< The same, of other models that were merged into this one.
  uint64_t bytes = 0;                    ///< Of `model` and `data`.
  bool lacksData = false;                ///< The external data was left unopened.
};
SourceFiles &sourceFilesOf(Model &model);
const SourceFiles &sourceFilesOf(const Model &model);

/// Makes the model as if it had just been loaded: each value is its own origin.
void restartOrigins(Model &model);
void setOrigin(Value &value, StringRef origin);
void setOutputOrigin(Graph &graph, size_t index, StringRef origin);
/// The perm that turns the value of a port's origin into the port's own. Empty if there is no need.
ArrayRef<int64_t> transpositionOfInput(const Value &input);
ArrayRef<int64_t> transpositionOfOutput(const Graph &graph, size_t index);

/// Shields a node and all that it holds, or a value, from rewrites. Nodes around them cannot be replaced either.
void keep(Node &node);
void keep(Value &value);
/// Lifts that for the nodes and values of `graph` itself.
void keepNothingIn(Graph &graph);

/// The operators and the names, as a user has written them, that a node of the loaded model matched. Rewrites hand
/// them on to the nodes that take its place.
struct Marks {
  auto operator<=>(const Marks &) const = default;
  std::set<std::string, std::less<>> operators, names;
};

struct Tracing {
  const Marks *intern(Marks marks) { return &*distinct.insert(std::move(marks)).first; }
  Marks matched; ///< By any node.
  std::set<Marks> distinct;
};

/// Null unless a pass has asked for it.
std::shared_ptr<Tracing> &tracingOf(Model &model);
const Tracing *tracingOf(const Model &model);
/// Null if the node has none.
const Marks *marksOf(const Node &node);
/// The model must have a tracing.
void setMarks(Node &node, Marks marks);

/// Gives the name and the metadata of `old` to `heir`, and takes them from any of `others` that had copied them.
void handOnName(const Node &old, Node &heir, ArrayRef<Node *> others);

/// The rows that plugins have added to the operator table, so that a function that is given just a node can find
/// them. May be null.
const std::shared_ptr<const ops::Rows> &pluginRowsOf(const Model &model);
void setPluginRows(Model &model, std::shared_ptr<const ops::Rows> rows);
/// A word in which Ops/ remembers what it has looked up for a node. An edit of the node clears it.
const void *&operatorCacheOf(const Node &node);

/// What the value_info of its graph says of a value; null if it has no entry.
const Type *typeInValueInfo(const Value &value);
/// Whether the user has vouched for that entry.
bool hasTrustedType(const Value &value);

} // namespace onnxopt
