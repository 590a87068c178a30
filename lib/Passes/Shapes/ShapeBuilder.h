// Makes the nodes that compute a small integer tensor, from what is known of its contents.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt {

/// Knows the values that come before the point of a graph that has been reached, and what can be read off them.
class ShapeBuilder {
public:
  explicit ShapeBuilder(Shapes &shapes) : shapes(shapes) {}

  /// Offers the dims of `value`. Of those that have a dim, the first is used.
  void offerDims(Value &value);
  /// Offers the contents of `value`.
  void offerContents(Value &value);
  /// A value that was offered and holds what `value` holds.
  Value *findEqual(const Value &value) const;
  /// An int64 scalar or vector of `elements`, or null. The nodes made are offered too.
  Value *build(ArrayRef<Dim> elements, bool isScalar, Rewriter &rewriter);

private:
  struct Source {
    Dim dim;
    Value *value;
  };

  Value *find(const Type &type, ArrayRef<Dim> elements) const;
  const Source *sourceOf(const Dim &dim) const;
  Value *make(ArrayRef<Dim> elements, bool isScalar, Rewriter &rewriter);
  Value *readOff(Value &source, ArrayRef<int64_t> axes, bool isScalar, Rewriter &rewriter);
  Value *compute(const Dim &dim, bool isScalar, Rewriter &rewriter);
  Integers axesIn(const Value &source, ArrayRef<Dim> elements) const;

  Shapes &shapes;
  llvm::DenseMap<uint64_t, Source> sources;
  std::vector<Dim> terms; ///< The first few dims, from which others are computed.
  llvm::DenseMap<uint64_t, SmallVector<Value *, 1>> holders;
};

} // namespace onnxopt
