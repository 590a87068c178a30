// --bench: times a result against its original in the deployment backend.
#pragma once

#include "Check/Checker.h"
#include "Report/Report.h"

namespace onnxopt::driver {

/// On a feed for each. With 0 `threads`, on all cores. Only a thorough one also tells where the time goes.
Expected<BenchResult> bench(const Model &original, const Model &result, std::array<Feed, 2> feeds,
                            const CheckOptions &options, unsigned threads, bool isThorough);
/// On the first inputs of `checker`.
Expected<BenchResult> bench(const Model &original, const Model &result, Checker &checker,
                            const runtime::Backends &backends, unsigned threads);

/// With which `tune` holds its choices to the same check as the run.
tuning::Setup tuningSetupFor(const CheckOptions &options, const Registry &registry, unsigned threads, bool checks);

} // namespace onnxopt::driver
