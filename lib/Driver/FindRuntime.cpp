#include "Driver/FindRuntime.h"

#include "Support/Path.h"
#include "Support/Process.h"
#include "Target/Releases.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Process.h>
#include <llvm/Support/VersionTuple.h>

namespace onnxopt::driver {
namespace {

/// The backends of lib/Worker/python, each with what pip installs for it.
const std::map<std::string, std::string> &packagesByBackend() {
  static const std::map<std::string, std::string> packages = {{"litert", "onnx2tf"},
                                                              {"genai", "onnxruntime-genai"},
                                                              {"rknn", "rknn-toolkit2"},
                                                              {"mnn", "MNN"},
                                                              {"ncnn", "--no-deps ncnn pnnx"},
                                                              {"qnn", "onnxruntime onnxruntime-qnn"},
                                                              {"webgpu", "onnxruntime onnxruntime-ep-webgpu"},
                                                              {"onnxruntime", "onnxruntime"},
                                                              {"opencv", "opencv-python-headless"},
                                                              {"openvino", "openvino"},
                                                              {"tract", "tract"}};
  return packages;
}

Expected<FoundRuntime> started(std::shared_ptr<runtime::Backend> backend, bool isOfProfile = true) {
  auto description = backend->describe();
  if (!description)
    return description.takeError();
  return FoundRuntime{std::move(backend), std::move(*description), isOfProfile};
}

std::vector<std::string> pythonsToTry(const Deployment &given) {
  if (!given.python.empty())
    return {given.python};
  const std::string host =
      given.hostPython.empty() ? llvm::sys::Process::GetEnv("ONNX_OPT_HOST_PYTHON").value_or("") : given.hostPython;
  return host.empty() ? std::vector<std::string>{usualPython} : std::vector<std::string>{host, usualPython};
}

/// It would refuse what the release that the user has named takes.
bool isOlderThanTarget(const FoundRuntime &found, const targets::Profile &profile) {
  llvm::VersionTuple own, wanted;
  return !own.tryParse(found.description.version) && !wanted.tryParse(profile.release) && own < wanted;
}

Expected<FoundRuntime> findInPython(const Request &request, const targets::Profile &profile,
                                    const runtime::Backends &backends) {
  const Deployment &given = request.deployment;
  std::vector<std::string> kernels = request.comparison.customOpLibraries;
  for (std::string &path : kernels)
    path = std::filesystem::absolute(toPath(path)).string();
  std::string cause;
  for (const std::string &python : pythonsToTry(given)) {
    auto found = started(runtime::inPython(python, profile.backend, given.provider, kernels));
    if (found && (!given.python.empty() || !isOlderThanTarget(*found, profile)))
      return found;
    if (const std::string reason = llvm::toString(found.takeError()); cause.empty())
      cause = reason;
  }
  const std::string install = "pip install " + packagesByBackend().at(profile.backend);
  if (!given.python.empty())
    return failAt("--runtime-python", profile.title + " does not start in " + quote(given.python) + ": " + cause,
                  "it needs NumPy and the runtime: " + install);
  if (!given.provider.empty())
    return failAt("--provider", cause, "--runtime-python=FILE names the Python that has your runtime");
  if (profile.backend == targets::runtimeWithReleases)
    return started(backends.reference);
  return FoundRuntime{.advice = install + ", or name a Python that has it with --runtime-python"};
}

} // namespace

Expected<FoundRuntime> findRuntime(const Request &request, const targets::Target &target,
                                   const runtime::Backends &backends, const Registry &registry) {
  const targets::Profile &profile = target.profile();
  if (request.running.backends.deployment || !request.deployment.runner.empty())
    return started(backends.deployment, /*isOfProfile=*/false);
  if (const Registry::BackendFactory *create = registry.findBackend(profile.backend)) {
    auto found = started((*create)());
    return found ? std::move(found) : FoundRuntime{.advice = llvm::toString(found.takeError())};
  }
  if (profile.backend == targets::runtimeWithReleases && !request.comparison.runtimeLibrary.empty())
    return started(backends.deployment);
  if (packagesByBackend().contains(profile.backend))
    return findInPython(request, profile, backends);
  const auto known = llvm::to_vector(llvm::make_first_range(packagesByBackend()));
  if (!profile.backend.empty())
    return failAt(profile.source.text,
                  "unknown backend " + quote(profile.backend) + didYouMean(profile.backend, known),
                  "the backends are " + llvm::join(known, ", ") + ", and those that a plugin adds");
  if (!request.deployment.python.empty() || !request.deployment.provider.empty())
    return failAt(profile.source.text,
                  "this profile names no backend, so --runtime-python and --provider do not apply",
                  "use --runner=COMMAND");
  return FoundRuntime{.advice = "--runner=COMMAND would try it"};
}

Expected<FoundRuntime> findGenai(const Request &request, const targets::Target &target) {
  targets::Profile profile = target.profile();
  profile.backend = "genai";
  profile.release.clear();
  return findInPython(request, profile, {});
}

Error checkWithoutTarget(const Deployment &deployment) {
  for (const auto &[flag, value] :
       {std::pair("--runtime-python", deployment.python), std::pair("--provider", deployment.provider),
        std::pair("--save-target", deployment.savedTarget)})
    if (!value.empty())
      return failAt(flag, "it needs a target", "name one, as in --target=onnxruntime");
  return Error::success();
}

} // namespace onnxopt::driver
