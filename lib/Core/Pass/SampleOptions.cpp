#include "onnxopt/Pass/SampleOptions.h"

namespace onnxopt::passes {

SampleOptions::SampleOptions(Pass &pass)
    : path(pass, "samples", {}, "A folder of samples, or a text; by default that of --samples"),
      imageMean(pass, "image-mean", {}, "For pictures as samples; by default that of --image-mean"),
      imageStd(pass, "image-std", {}, "For pictures as samples; by default that of --image-std"),
      imageShapes(pass, "image-shapes", {}, "The shapes that pictures get; by default those of --test-shape") {}

Error SampleOptions::validate() const {
  for (const auto &[name, dims] : *imageShapes)
    if (llvm::any_of(dims, [](int64_t size) { return size < 0; }))
      return failAt(name.location, "a size of " + quote(name.text) + " is negative");
  return Error::success();
}

samples::FolderOptions SampleOptions::folderOptions() const {
  samples::FolderOptions options = {{}, *imageMean, *imageStd, /*needsNormalization=*/true};
  for (const auto &[name, dims] : *imageShapes)
    options.pictureShapes[name.text].assign(dims.begin(), dims.end());
  return options;
}

Expected<std::unique_ptr<samples::Source>> SampleOptions::open(const Model &model,
                                                               const PassContext &context) const {
  if (path->text.empty())
    return context.samples() ? samples::fitToModel(context.samples(), model) : nullptr;
  auto source = samples::openFolder(path->text, model, folderOptions());
  if (!source)
    return inContext(source.takeError(), path->location);
  return source;
}

} // namespace onnxopt::passes
