// What checking, comparing and timing take from a request.
#pragma once

#include "Check/Checker.h"
#include "onnxopt/Driver/Run.h"

namespace onnxopt::driver {

metrics::Limits limitsOf(const Comparison &given);
runtime::Backends backendsOf(const Request &request);
Expected<CheckOptions> checkOptionsOf(const Request &request);
/// The flags, other than inputs and passes, that a reproducer needs too.
std::vector<std::string> flagsToRepeat(const Request &request);
/// The first few inputs with their types.
std::string describe(const Feed &feed);
/// Refuses two models that cannot be compared by the names of their inputs and outputs.
Refusal checkSameInterface(const Model &first, const Model &second);
/// The --set that makes a lossy pass spare these layers too; empty if the pass has no such option. `step` is the
/// pass with its options, in YAML.
std::string flagToSpare(ArrayRef<Verdict::Loss> losses, StringRef pass, StringRef step, const Registry &registry);

/// Whether ONNX Runtime's optimizations do justice to a lossy model that is meant for the target. They overflow on
/// scales of float16, and their kernels may saturate on the weights of an NPU.
bool mayStandInOptimized(const targets::Target &target);

} // namespace onnxopt::driver
