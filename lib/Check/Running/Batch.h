// Compares a model that takes a new batch size with runs of the original on each sample.
#pragma once

#include "onnxopt/IR/Model.h"

#include <map>

namespace onnxopt {

/// The stated type of an input, in the layout that its origin has.
Type untransposedType(const Value &input);

struct Batch {
  /// Notes how an input of the result differs from the value that it stands for. Fails for a change of another
  /// kind.
  Error add(const Value &input, const Type &was);
  /// Whether the model has the new batch size, rather than being a stage before the change.
  bool isTakenBy(const Model &model) const;
  int64_t sizeIn(size_t run) const {
    return newSize.constant().value_or(run % 3 == 0 ? 3 : static_cast<int64_t>(run % 3));
  }
  /// How many runs of the original make up a batch. A large one repeats them.
  size_t samplesIn(size_t run) const;
  /// The samples one after the other.
  Tensor join(ArrayRef<Tensor> samples, int64_t axis, size_t run) const;

  std::map<std::string, int64_t> axes; ///< By origin.
  int64_t oldSize = 1;
  Dim newSize;
};

} // namespace onnxopt
