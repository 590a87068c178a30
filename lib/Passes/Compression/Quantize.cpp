// Static quantization to int8: Conv, Gemm and MatMul run on integers, with the ranges of their activations taken
// from samples. All other weights are stored in int8, and so are all with the form weights-only.
#include "Builtins.h"
#include "Compression/CompressingPass.h"

namespace onnxopt {

using namespace compression;

namespace {

struct Quantize : CompressingPass {
  static constexpr PassInfo info{"quantize",
                                 "Quantize weights, and activations by their ranges on samples, to 8 bits",
                                 Numerics::Lossy, false, "samples"};
  Choice form{*this,
              "form",
              {"qdq", "qoperator", "weights-only"},
              "QuantizeLinear and DequantizeLinear around float nodes; QLinearConv and the like; or int8 weights "
              "alone, without samples"};
  Choice calibration{
      *this, "calibration", {"least-error", "min-max", "percentile"}, "How the range of an activation is chosen"};
  Option<double> percentile{*this, "percentile", 99.999,
                            "The share of elements, in percent, that such a range holds"};
  Option<bool> perChannel{*this, "per-channel", true, "Give each output channel of a weight its own scale"};
  Option<bool> reduceRange{
      *this, "reduce-range", true,
      "Keep weights within 64 of 0 where the integer kernels of x86 processors without VNNI would saturate"};
  Option<bool> symmetric{*this, "symmetric", false, "Centre the ranges of activations on 0, as TensorRT needs"};
  Choice activations{
      *this, "activations", {"uint8", "int8"}, "The type of activations; int8 for a target without uint8"};

  bool isStatic() const override { return *form != "weights-only"; }
  bool usesSamples() const override { return isStatic(); }

  Error validate(const Registry &) override {
    if (!(*percentile > 50 && *percentile <= 100))
      return failAt(percentile.location(), "the percentile must be above 50, and at most 100");
    if (isStatic() && samples->text.empty())
      return fail("static quantization needs samples",
                  "give them with --samples=DIR, or use --set quantize.form=weights-only");
    return Error::success();
  }

  RangeRule rangeRule() const {
    using enum RangeRule::Method;
    if (*calibration == "percentile")
      return {Percentile, *percentile};
    return {*calibration == "min-max" ? MinMax : LeastError};
  }

  /// What the user has not set follows the target.
  Expected<StaticSettings> staticSettings(const Forms &forms) const {
    const StaticSettings needed = StaticSettings::suitedTo(forms);
    const StaticSettings settings = {symmetric.location().empty() ? needed.isSymmetric : *symmetric,
                                     activations.location().empty() ? needed.isSigned : *activations == "int8",
                                     *form == "qoperator"};
    if (isStatic() && needed.isSymmetric && !settings.isSymmetric)
      return failAt(symmetric.location(), forms.target.name() + " takes only symmetric ranges");
    if (isStatic() && needed.isSigned && !settings.isSigned)
      return failAt(activations.location(), forms.target.name() + " cannot run QuantizeLinear on uint8");
    return settings;
  }

  Expected<Scheme> scheme(const Forms &forms) const {
    FormatName format = {"int8"};
    if (!reduceRange.location().empty())
      format.reducesRange = *reduceRange;
    auto scheme = isStatic() ? schemeOf(format, forms) : Scheme::perChannel();
    if (!scheme)
      return scheme;
    scheme->hasOneScale = !*perChannel;
    return scheme;
  }

  Error run(Model &, PassContext &context) override {
    auto source = openSamples(context);
    if (!source)
      return source.takeError();
    const Forms forms(context);
    Plan plan;
    Scheme wanted;
    Summary summary;
    if (Error error =
            llvm::joinErrors(scheme(forms).moveInto(wanted), staticSettings(forms).moveInto(plan.statics)))
      return error;
    const Preparation preparation = {opsetOfChannels, /*takesAllLayers=*/true,
                                     *perChannel ? source->get() : nullptr};
    if (Error error = prepare(preparation, summary, context).moveInto(plan.weights))
      return error;
    CalibrationRequest request = {.samples = source->get(), .rangeRule = rangeRule()};
    for (const Weight &weight : plan.weights) {
      const Scheme fitted = fittedTo(weight, wanted, forms);
      // The float weight stays, so an int8 copy is of use only to an integer kernel.
      const bool isOfUse = !weight.hasOtherReaders || fitted.usesIntegerProducts();
      request.schemes.emplace_back(isOfUse ? 1 : 0, fitted);
    }
    auto calibrated = calibrateFor(plan, std::move(request), context);
    if (!calibrated)
      return calibrated.takeError();
    plan.ranges = calibrated->ranges;
    for (const Calibration::Result &result : calibrated->results)
      plan.encodings.push_back(result.encodings.empty() ? nullptr : &result.encodings.front());
    return finish(info.name, plan, *calibrated, "", std::move(summary), context);
  }
};

} // namespace

void registerQuantize(Registry &registry) { registry.addPass<Quantize>(); }

} // namespace onnxopt
