// Writes what the shape analysis knows into the model.
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt {

/// What of a stated type survives inference, besides what inference does not know.
enum class Keep { Gaps, Names };

/// The type to state for a value.
Type bestType(const Type &stated, const Type &inferred, Keep keep);
/// Whether a file can state `type`: it has an element type.
bool isComplete(const Type &type);
/// States the types of the results and outputs in `graph`. `keep` concerns the outputs.
void annotate(Graph &graph, Rewriter &rewriter, Keep keep);

} // namespace onnxopt
