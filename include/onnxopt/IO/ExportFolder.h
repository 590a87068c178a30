// What an exporter writes beside a language model.
#pragma once

#include "onnxopt/IR/Model.h"

#include <map>

namespace onnxopt {

struct ExportFolder {
  /// Reads config.json and generation_config.json, as far as they are there. They lie beside the model's file, or
  /// above it if that is in a folder named "onnx".
  static Expected<ExportFolder> of(const Model &model);

  std::string path; ///< Empty for a model that comes from no file.
  std::optional<int64_t> contextLength, hiddenSize, numHeads, firstToken, padToken;
  std::vector<int64_t> lastTokens;
  /// How the model's authors sample from it: those of do_sample, temperature, top_k, top_p and repetition_penalty
  /// that they name. A truth is 0 or 1.
  std::map<std::string, double> sampling;
};

} // namespace onnxopt
