// The before-and-after table that ends a run.
#pragma once

#include "onnxopt/IR/Model.h"

#include <map>

namespace onnxopt::tool {

struct Census {
  /// Counts the nodes of all graphs and functions.
  explicit Census(const Model &model);

  std::map<std::string, int64_t> operators;
  int64_t nodes = 0;
  uint64_t bytes = 0; ///< On disk; 0 if the model is not there.
};

void printSummary(const Census &before, const Census &after, double seconds, llvm::raw_ostream &out);

} // namespace onnxopt::tool
