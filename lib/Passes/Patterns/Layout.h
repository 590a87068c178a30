// What a chain of reshapes, Transposes and Expands does to the elements of its source.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt {

/// The source is seen as a list of factors, into which its axes split. Each axis of the result joins some of them.
class Layout {
public:
  struct Factor {
    Dim length;
    int64_t sourceAxis; ///< -1 for one that repeats the data.
    int64_t position;   ///< Among the factors of the source; sorting by it gives their order in memory.
    Dim stride;         ///< Within the source axis.
  };
  using Axis = SmallVector<Factor, 2>;

  explicit Layout(ArrayRef<Dim> source);

  /// These return false if the result cannot be put in these terms.
  bool reshape(ArrayRef<Dim> shape);
  bool expand(ArrayRef<Dim> shape);
  void transpose(ArrayRef<int64_t> perm);

  ArrayRef<Axis> axes() const { return current; }
  /// All factors, in the order of the result.
  SmallVector<Factor> factors() const;

private:
  SmallVector<Axis> current;
};

} // namespace onnxopt
