// What onnx-opt and its worker say to each other over a Channel. Both come from one build, so this has no version.
//
// A request is a Command, the number of a session, and what the command lists. The answer to all but Unload starts
// with a text, which is empty on success and else the runtime's complaint.
//
// A tensor is its element type by ONNX's number, its rank and its dims. Then come its strings, or else the number
// of its bytes and those bytes.
#pragma once

#include <cstdint>

namespace onnxopt::protocol {

enum class Command : int64_t {
  /// Whether the model is in a file; its path or bytes; whether it is loaded for timing; the number of threads for
  /// that; the number of libraries of custom operators, and their paths.
  Load,
  /// The number of inputs, and the name and tensor of each. They serve all runs until the next Feed.
  Feed,
  /// The answer goes on with the number of outputs, and for each the number of its tensors and those tensors.
  Run,
  /// Runs without sending the outputs. The answer goes on with the nanoseconds that this took.
  Time,
  Unload,
};

} // namespace onnxopt::protocol
