// What kind of model this is, as far as its nodes and its interface show at a glance.
#pragma once

#include "onnxopt/IR/Model.h"

namespace onnxopt {

struct Features {
  explicit Features(const Model &model);

  /// Attention as one operator, and as a Softmax between two matrix products.
  int64_t fusedAttention = 0, unfusedAttention = 0;
  /// Of the float weights that MatMul and Gemm, and that convolutions, read directly.
  uint64_t productBytes = 0, convolutionBytes = 0;
  bool hasCache = false, hasCustomOperator = false;
  std::string branchingInput; ///< A bool that an If reads.
  std::string pictureInput;   ///< Reals in four axes, with three channels.
};

} // namespace onnxopt
