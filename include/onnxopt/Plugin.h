// All that the author of a pass includes.
#pragma once

#include "onnxopt/Analysis/AxisMap.h"
#include "onnxopt/Analysis/Intervals.h"
#include "onnxopt/Analysis/Liveness.h"
#include "onnxopt/IO/ExportFolder.h"
#include "onnxopt/Metrics/Scores.h"
#include "onnxopt/Ops/LinearLayer.h"
#include "onnxopt/Ops/Specification.h"
#include "onnxopt/Pass/Files.h"
#include "onnxopt/Pass/Registry.h"
#include "onnxopt/Pass/Select.h"
#include "onnxopt/Runtime/Evaluate.h"
#include "onnxopt/Runtime/Generation.h"
#include "onnxopt/Runtime/PartialRun.h"
#include "onnxopt/Runtime/Timing.h"
#include "onnxopt/Samples/Samples.h"
#include "onnxopt/Toolkit/Lowering.h"
#include "onnxopt/Toolkit/PatternMatch.h"
#include "onnxopt/Transforms/ControlFlow.h"
#include "onnxopt/Transforms/Fold.h"
#include "onnxopt/Transforms/GivenTensor.h"
#include "onnxopt/Transforms/Interface.h"
#include "onnxopt/Transforms/Lowerer.h"
#include "onnxopt/Transforms/Pieces.h"
#include "onnxopt/Transforms/SomePositions.h"
#include "onnxopt/Transforms/Validation.h"
#include "onnxopt/Transforms/ValueInfo.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Config/llvm-config.h>

namespace onnxopt::detail {

template <typename... Items> void registerAll(Registry &registry) {
  (
      [&] {
        if constexpr (std::is_base_of_v<Pass, Items>)
          registry.addPass<Items>();
        else if constexpr (std::is_base_of_v<Analysis, Items>)
          registry.addAnalysis<Items>();
        else
          Items::registerWith(registry);
      }(),
      ...);
}

} // namespace onnxopt::detail

#ifdef _WIN32
#define ONNXOPT_EXPORT __declspec(dllexport)
#else
#define ONNXOPT_EXPORT __attribute__((visibility("default")))
#endif

/// Makes a shared library a plugin. After its name and version come its passes, its analyses, and any types
/// with a `static void registerWith(Registry &)` that add patterns, presets or facts about operators.
#define ONNXOPT_PLUGIN(name, version, ...)                                                                         \
  extern "C" ONNXOPT_EXPORT const ::onnxopt::PluginInfo *onnxoptGetPluginInfo() {                                  \
    static const ::onnxopt::PluginInfo info{::onnxopt::pluginApiVersion, LLVM_VERSION_MAJOR, name, version,        \
                                            ::onnxopt::detail::registerAll<__VA_ARGS__>};                          \
    return &info;                                                                                                  \
  }

/// Makes a plugin that only adds patterns to a set, such as "shrink". Each is a `Pattern` or a list of its
/// arguments.
#define ONNXOPT_PATTERNS(name, version, set, ...)                                                                  \
  namespace {                                                                                                      \
  struct OnnxOptPatterns {                                                                                         \
    static void registerWith(::onnxopt::Registry &registry) {                                                      \
      registry.addPatterns(set, std::vector<::onnxopt::Pattern>{__VA_ARGS__});                                     \
    }                                                                                                              \
  };                                                                                                               \
  }                                                                                                                \
  ONNXOPT_PLUGIN(name, version, OnnxOptPatterns)
