// The options that the passes `compress` and `quantize` share. Each pass only turns its options into a job.
#pragma once

#include "Compression/Job.h"
#include "onnxopt/Pass/SampleOptions.h"

namespace onnxopt::compression {

class CompressingPass : public ModelPass {
public:
  Error validate(const Registry &registry) override;
  Error seeInput(Model &model, const PassContext &context) const final;
  std::vector<std::string> rewriteNames() const final {
    return {"equalize-channels", "raise-mask", "split-off-common-tokens", "store-trained-weight"};
  }
  Error run(Model &model, PassContext &context) final;

protected:
  virtual Job job() const = 0;
  /// An error if the job cannot do without.
  virtual Error checkWithoutSamples(const Registry &registry) const = 0;
  virtual bool usesSamples() const { return true; }

  /// With the options below.
  Job commonJob(StringRef name) const;

private:
  selectors::NodeSelection exclusions() const { return {*excludeOps, *excludeNodes}; }
  /// Null if there are none.
  Expected<std::unique_ptr<samples::Source>> openSamples(const Model &model, const PassContext &context) const;

  passes::SampleOptions sampleOptions{*this};
  Option<double> holdOut{*this, "hold-out", 0.25,
                         "With one format for all weights: the share of the samples, but at most 16, that is left "
                         "for measuring the result"};
  Option<std::vector<Name>> excludeOps{
      *this, "exclude-ops", {}, "Operators of your file whose weights stay as they are"};
  Option<std::vector<Name>> excludeNodes{
      *this, "exclude-nodes", {}, "The same for nodes, by their own names or their results', or by glob"};
  Option<std::optional<bool>> reduceRange{*this,
                                          "reduce-range",
                                          {},
                                          "In the int8 formats, keep the weights so small that x86 processors "
                                          "without VNNI do not saturate; by default unless the target lacks uint8"};
  Option<bool> perChannel{*this, "per-channel", true,
                          "In the int8 formats, give each output channel of a weight its own scale"};
  Choice calibration{*this,
                     "calibration",
                     {"least-error", "min-max", "percentile"},
                     "How the fixed range of an activation is chosen"};
  Option<double> percentile{*this, "percentile", 99.999,
                            "The share of elements, in percent, that such a range holds"};
  Choice activations{*this,
                     "activations",
                     {"uint8", "int8", "uint16", "int16"},
                     "The type of such activations; int8 for a target without uint8"};
  Option<bool> mixedPrecision{*this, "mixed-precision", true,
                              "Give the activations that 8 bits would ruin floats, or on an NPU 16 bits"};
  Option<bool> allNodes{*this, "all-nodes", false, "Run every node on integers, or fail with those that cannot"};
};

} // namespace onnxopt::compression
