#include "Driver/Checking.h"
#include "onnxopt/Driver/Run.h"

namespace onnxopt::driver {
namespace {

/// Numbers or words.
template <typename T> Setting listAt(StringRef flag, const std::vector<T> &items) {
  Setting list = Setting::list({}, flag);
  for (const T &item : items)
    if constexpr (std::is_floating_point_v<T>)
      list.items.push_back(Setting::scalar(spellNumber(item), flag));
    else
      list.items.push_back(Setting::scalar(Twine(item).str(), flag));
  return list;
}

/// Lists of dims by the names of inputs.
template <typename Shapes> Setting shapesAt(StringRef flag, const Shapes &shapes) {
  Setting map = Setting::map(flag);
  for (const auto &[name, dims] : shapes) {
    map.keys.push_back(Setting::scalar(name, flag));
    map.items.push_back(listAt(flag, dims));
  }
  return map;
}

/// Adds the fix-dims that the input shapes stand for.
Error addInputShapes(const PipelineRequest &request, PipelineBuilder &builder) {
  constexpr StringRef flag = "--input-shape";
  Setting options = Setting::map(flag);
  options.set(Setting::scalar("shapes", flag), shapesAt(flag, request.inputShapes));
  return builder.addPass(Setting::scalar("fix-dims", flag), options);
}

} // namespace

PipelineRequest pipelineOf(const Request &request) {
  PipelineRequest pipeline = request.pipeline;
  if (!request.deployment.runner.empty() && request.compareWith.empty())
    pipeline.defaultTarget = "generic";
  const Comparison &given = request.comparison;
  for (const metrics::Measure measure : metrics::allMeasures)
    if (const auto limit = limitsOf(given).figures[measure])
      pipeline.defaults.emplace(flagOf(measure).ltrim('-'), Setting::scalar(spellNumber(*limit), flagOf(measure)));
  for (const auto &[option, numbers] :
       {std::pair("image-mean", given.pictureMean), std::pair("image-std", given.pictureDeviation)})
    if (!numbers.empty())
      pipeline.defaults.emplace(option, listAt(std::string("--") + option, numbers));
  if (!given.shapes.empty())
    pipeline.defaults.emplace("image-shapes", shapesAt("--test-shape", given.shapes));
  return pipeline;
}

Expected<Pipeline> buildPipeline(const PipelineRequest &request, Registry &registry) {
  for (const std::string &plugin : request.plugins)
    if (Error error = registry.loadPlugin(plugin))
      return error;
  PipelineBuilder builder(registry);
  if (!request.inputShapes.empty())
    if (Error error = addInputShapes(request, builder))
      return error;
  for (const Step &step : request.steps)
    if (Error error = step.isPipeline ? builder.addPipeline(step.text) : builder.addPasses(step.text))
      return error;
  for (const std::string &assignment : request.assignments)
    if (Error error = builder.set(assignment))
      return error;
  for (const std::string &name : request.skip)
    builder.skip(name);
  if (!request.samples.empty())
    builder.setDefault("samples", Setting::scalar(request.samples, "--samples"));
  for (const auto &[option, value] : request.defaults)
    builder.setDefault(option, value);
  if (!request.target.empty())
    builder.setTarget(request.target);
  if (!request.defaultTarget.empty())
    builder.setDefaultTarget(request.defaultTarget);
  return builder.build();
}

} // namespace onnxopt::driver
