// Turns the names by which a file's nodes refer to each other into pointers, and sorts the nodes.
#pragma once

#include "IR/Impl.h"

#include <llvm/ADT/DenseMap.h>

namespace onnxopt {

/// The references of one graph, as its file spells them.
struct GraphNames {
  struct Annotated {
    Annotation annotation;
    SmallVector<StringRef, 3> names;
    StringRef encoded;
  };

  std::string operands; ///< The encoded fields of all nodes, in order; the nodes have null operands so far.
  std::vector<ValueImpl *> results;
  std::vector<std::pair<StringRef, ValueInfoRef>> inputs, outputs, infos;
  std::vector<Annotated> annotations;
  std::vector<NodeImpl *> pinned; ///< Nodes whose other fields mention their operands and results by name.
};

using NameTable = llvm::DenseMap<const Graph *, std::unique_ptr<GraphNames>>;

/// Links `root` and the graphs in it. Throws wire::BadModel for an undefined or doubly defined name, or a cycle.
void linkGraph(GraphImpl &root, NameTable &names);
/// Throws if functions call themselves, or nest too deeply.
void checkCalls(const Model &model);

} // namespace onnxopt
