// What onnx-opt and its worker say to each other over a Channel. Both come from one build, so this has no version.
//
// A request is a Command, the number of a session, and what the command lists. The answer to all but Unload has a
// complaint: a text that is empty on success. What else the command lists follows only on success.
//
// A tensor is its element type by ONNX's number, its rank and its dims. Then come its strings, or else the number
// of its bytes and those bytes.
#pragma once

#include <cstdint>

namespace onnxopt::protocol {

enum class Command : int64_t {
  /// Whether the model is in a file; its path or bytes; its Purpose; the number of threads; whether the weights
  /// stay in their file; the number of libraries of custom operators, and their paths.
  Load,
  /// The number of inputs, and the name and tensor of each. They serve all runs until the next Feed.
  Feed,
  /// The jitter, and whether taps report. The answer starts with the reports, and `endOfReports`. A report is the
  /// number of a tap and its tensor; the worker then waits to hear whether that is replaced, and if so by which
  /// tensor. After the complaint come the number of outputs, and for each the number of its tensors and those.
  Run,
  /// Runs without sending the outputs. The answer goes on with the nanoseconds that this took.
  Time,
  Unload,
  /// The answer goes on with the runtime's version.
  Version,
};

enum class Purpose : int64_t {
  /// To compute just what the model says.
  Literal,
  /// To compute what a deployment would, with the runtime's optimizations on.
  Optimized,
  /// The same, with the runtime's own allocator too.
  Timing,
};

constexpr int64_t endOfReports = -1;

/// The worker's own operator, which passes a tensor on. Runtime/Taps.h says what it is for.
constexpr const char *tapDomain = "onnx-opt.internal", *tapOperator = "Tap";
/// Its attributes, which are integers.
constexpr const char *tapNumber = "number", *tapReports = "reports", *tapJitters = "jitters";

} // namespace onnxopt::protocol
