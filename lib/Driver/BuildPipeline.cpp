#include "onnxopt/Driver/Run.h"

#include <format>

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

Setting numberAt(StringRef flag, double number) {
  return {Setting::Kind::Scalar, std::format("{}", number), {}, {}, flag.str()};
}

template <typename Number> Setting listAt(StringRef flag, const std::vector<Number> &numbers) {
  Setting list = {Setting::Kind::List, "", {}, {}, flag.str()};
  for (const Number number : numbers)
    list.items.push_back({Setting::Kind::Scalar, std::format("{}", number), {}, {}, flag.str()});
  return list;
}

} // namespace

PipelineRequest pipelineOf(const Request &request) {
  PipelineRequest pipeline = request.pipeline;
  const Comparison &given = request.comparison;
  for (const auto &[option, limit] : {std::pair("max-kl", given.maxKl), std::pair("min-cosine", given.minCosine),
                                      std::pair("min-snr", given.minSnr), std::pair("min-top1", given.minTop1)})
    if (limit)
      pipeline.defaults.emplace(option, numberAt(std::string("--") + option, *limit));
  for (const auto &[option, numbers] :
       {std::pair("image-mean", given.pictureMean), std::pair("image-std", given.pictureDeviation)})
    if (!numbers.empty())
      pipeline.defaults.emplace(option, listAt(std::string("--") + option, numbers));
  Setting shapes = {Setting::Kind::Map, "", {}, {}, "--test-shape"};
  for (const auto &[name, dims] : given.shapes) {
    shapes.keys.push_back({Setting::Kind::Scalar, name, {}, {}, shapes.location});
    shapes.items.push_back(listAt(shapes.location, dims));
  }
  if (!given.shapes.empty())
    pipeline.defaults.emplace("image-shapes", shapes);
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
    builder.setDefault("samples", request.samples, "--samples");
  for (const auto &[option, value] : request.defaults)
    builder.setDefault(option, value);
  if (!request.target.empty())
    builder.setTarget(request.target);
  return builder.build();
}

} // namespace onnxopt::driver
