// Writes what the shape analysis knows into the model.
#pragma once

#include "onnxopt/Pass/Rewriter.h"

namespace onnxopt::builders {

/// What of a stated type survives inference, besides what inference does not know.
struct Keep {
  bool names = false;    ///< A dim that has a name keeps it.
  bool nameless = false; ///< A dynamic dim that has none gets none.
};

/// The type to state for a value.
Type bestType(const Type &stated, const Type &inferred, Keep keep);
/// Whether a file can state `type`: it has an element type.
bool isComplete(const Type &type);
/// States the types of the results and outputs in `graph`. Only outputs can keep their names for dims.
void annotate(Graph &graph, Rewriter &rewriter, Keep keep);

} // namespace onnxopt::builders
