// A site is timed within a window: the nodes around it, up to and with the next layer on either side. What a form
// costs its neighbours, such as a change of layout, then counts too.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt::tuning {

/// A stretch of the main graph's nodes, by their positions.
struct Window {
  size_t first, last;
};

/// A model of one window, and its inputs.
struct Piece {
  std::unique_ptr<Model> model;
  Feed feed;
};

/// What the values of a model's main graph are like in one run.
class Trace {
public:
  /// The model must stay as it is.
  static Expected<Trace> of(const Feed &feed, PassContext &context);

  /// Empty if the value is no tensor of numbers.
  Integers dimsOf(const Value *value) const;
  /// Roughly, in multiply-adds.
  double workOf(Node &node) const;
  Window around(ArrayRef<const Node *> inner) const;
  bool contains(const Window &window, const Node &node) const;
  /// The window of a copy of the model, in which some sites may have other forms.
  Expected<Piece> cut(const Window &window, std::unique_ptr<Model> copy) const;

private:
  struct Seen {
    size_t position = 0; ///< Of its producer.
    Type type;
    Integers dims;
    /// Of a large one of floats, only the first elements, which stand for all.
    Tensor start;
  };

  Trace(const Feed &feed, PassContext &context);
  void note(const Value &value, const Tensor &tensor);
  std::vector<std::string> resultsOf(const Window &window) const;

  const Feed *feed;
  PassContext *context;
  std::vector<Node *> nodes;
  llvm::DenseMap<const Node *, size_t> positions;
  llvm::StringMap<Seen> seen;
};

} // namespace onnxopt::tuning
