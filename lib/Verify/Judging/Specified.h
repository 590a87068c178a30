// Which instances count. ONNX Runtime takes many models that ONNX forbids or leaves open, and computes what it
// likes.
#pragma once

#include "Verify/Judging/Rounding.h"

namespace onnxopt::verify {

/// Whether ONNX's checker allows the instance, and its outputs may have the types of `outputs`.
bool passesChecker(const Instance &instance, const runtime::Outputs &outputs);
/// Whether the run meets what ONNX demands only in words, such as that the window of a pool fits.
bool meetsPreconditions(const Instance &instance, const RecordedRun &run);
/// Whether axes of one name have one length.
bool keepsToNames(const Instance &instance);
/// ONNX does not say what a window or a cell makes of nothing, and the runtime's kernels hang or abort on it.
bool slidesOverNothing(const Instance &instance);

} // namespace onnxopt::verify
