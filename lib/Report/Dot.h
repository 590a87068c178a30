// A graph for Graphviz.
#pragma once

#include "onnxopt/Pass/Registry.h"

#include <llvm/Support/raw_ostream.h>

namespace onnxopt {

/// Shows shapes on edges, constants inside the nodes that read them, and nested graphs and functions as clusters.
/// With `around`, the name of a node or value, only what lies within `radius` edges of it.
Error printDot(const Model &model, StringRef around, unsigned radius, llvm::raw_ostream &out);

} // namespace onnxopt
