// What the passes `quantize` and `compress` share: their samples, their exclusions, and the steps before and after
// the weights are rounded.
#pragma once

#include "Compression/Calibration.h"
#include "Compression/Plan.h"

namespace onnxopt::compression {

class CompressingPass : public ModelPass, public passes::SeesInput {
public:
  Error seeInput(Model &model) const final;
  std::vector<std::string> rewriteNames() const final { return {"equalize-channels", "store-trained-weight"}; }

protected:
  virtual bool usesSamples() const { return !samples->text.empty(); }
  /// Whether activations get fixed scales, so that nodes without weights are quantized too.
  virtual bool isStatic() const = 0;

  selectors::NodeSelection exclusions() const { return {*excludeOps, *excludeNodes}; }
  /// Null if none are used. Each has been read once, and found to be finite.
  Expected<std::unique_ptr<samples::Source>> openSamples(PassContext &context) const;

  struct Preparation {
    int64_t opset; ///< The model moves to it if it is older, and has any weights.
    bool takesAllLayers;
    samples::Source *samplesToEqualize; ///< Null to leave the channels as they are.
  };

  /// Readies the model, and finds its weights. The summary hears of those that are left, and of those that were
  /// trained to be quantized.
  Expected<std::vector<Weight>> prepare(const Preparation &preparation, Summary &summary,
                                        PassContext &context) const;
  /// Calibrates, with the ranges of the activations that the static schemes need.
  Expected<Calibration> calibrateFor(const Plan &plan, CalibrationRequest request, PassContext &context) const;
  /// Applies the plan, and reports. `whyLeft` is for a weight that could have been rounded but is not.
  Error finish(StringRef name, const Plan &plan, const Calibration &calibration, StringRef whyLeft, Summary summary,
               PassContext &context) const;

  Option<Path> samples{*this, "samples", {}, "A folder of samples; by default that of --samples"};
  Option<std::vector<Name>> excludeOps{
      *this, "exclude-ops", {}, "Operators of your file whose weights stay as they are"};
  Option<std::vector<Name>> excludeNodes{
      *this, "exclude-nodes", {}, "The same for nodes, by their own names or their results', or by glob"};
  Option<std::vector<double>> imageMean{
      *this, "image-mean", {}, "For pictures as samples; by default that of --image-mean"};
  Option<std::vector<double>> imageStd{
      *this, "image-std", {}, "For pictures as samples; by default that of --image-std"};
  Option<NameMap<std::vector<int64_t>>> imageShapes{
      *this, "image-shapes", {}, "The shapes that pictures get; by default those of --test-shape"};

private:
  void warnOfIdleExclusions(PassContext &context) const;
};

} // namespace onnxopt::compression
