#include "onnxopt/Driver/Run.h"

namespace onnxopt::driver {
namespace {

Setting setting(Setting::Kind kind, StringRef text = "") { return {kind, text.str(), {}, {}, "--input-shape"}; }

/// Adds the fix-dims that the input shapes stand for.
Error addInputShapes(const PipelineRequest &request, PipelineBuilder &builder) {
  using enum Setting::Kind;
  Setting shapes = setting(Map);
  for (const auto &[name, dims] : request.inputShapes) {
    shapes.keys.push_back(setting(Scalar, name));
    Setting &shape = shapes.items.emplace_back(setting(List));
    for (const std::string &dim : dims)
      shape.items.push_back(setting(Scalar, dim));
  }
  Setting options = setting(Map);
  options.keys.push_back(setting(Scalar, "shapes"));
  options.items.push_back(std::move(shapes));
  return builder.addPass(setting(Scalar, "fix-dims"), options);
}

} // namespace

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
    builder.setDefault("samples", request.samples, "--samples");
  if (!request.target.empty())
    builder.setTarget(request.target);
  return builder.build();
}

} // namespace onnxopt::driver
