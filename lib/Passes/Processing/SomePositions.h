// Computes only some positions of a value that is [batch, positions, ...].
#pragma once

#include "onnxopt/Plugin.h"

namespace onnxopt {

/// `pick(x)`, but moved up through all nodes that work on each position by itself, and that serve nothing but `x`.
/// `pick` takes positions of the second axis, which may be others for each row of the first.
builders::Term somePositionsOf(const builders::Term &x, function_ref<builders::Term(const builders::Term &)> pick);

} // namespace onnxopt
