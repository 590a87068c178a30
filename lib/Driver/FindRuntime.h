// Finds the runtime in which the result of a run will be deployed.
#pragma once

#include "onnxopt/Driver/Run.h"

namespace onnxopt::driver {

struct FoundRuntime {
  /// Null if there is none.
  std::shared_ptr<runtime::Backend> backend = {};
  runtime::Backend::Description description = {};
  /// Whether it is the runtime that the profile names, rather than one that the user has put in its place.
  bool isOfProfile = true;
  /// If there is none: what the user can do about that.
  std::string advice = {};
};

/// `backends` has what the request's comparison asks for. Fails if a runtime that the user has named does not
/// start.
Expected<FoundRuntime> findRuntime(const Request &request, const targets::Target &target,
                                   const runtime::Backends &backends, const Registry &registry);

/// It only generates text, so any other run of a model is left to the profile's own backend.
Expected<FoundRuntime> findGenai(const Request &request, const targets::Target &target);

/// Fails for an option of the deployment that needs a target, in a run without one.
Error checkWithoutTarget(const Deployment &deployment);

} // namespace onnxopt::driver
