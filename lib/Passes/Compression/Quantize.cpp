// `compress` with the format int8: Conv, Gemm and MatMul run on integers, with the ranges of their activations
// taken from samples. All other weights are stored in int8, and so are all with the form weights-only.
#include "Compression/CompressingPass.h"

namespace onnxopt {

using namespace compression;

namespace {

struct Quantize : CompressingPass {
  static constexpr PassInfo info{"quantize", "Quantize weights, and activations by their ranges on samples",
                                 Numerics::Lossy, false, "samples"};
  Choice form{*this,
              "form",
              {"qdq", "qoperator", "weights-only"},
              "QuantizeLinear and DequantizeLinear around float nodes; QLinearConv and the like; or int8 weights "
              "alone, without samples"};
  Choice weights{*this,
                 "weights",
                 {"int8", "int4", "fp8"},
                 "The type of the layers' weights. With fp8 the activations have that too"};
  Option<bool> symmetric{*this, "symmetric", false, "Centre the ranges of activations on 0, as TensorRT needs"};

  bool usesSamples() const override { return *form != "weights-only"; }

  Job job() const override {
    Job own = commonJob(info.name);
    own.format = Name{std::string(usesSamples() ? *weights : "w8/channel"), weights.location().str()};
    own.takesAllLayers = true;
    if (!symmetric.location().empty())
      own.symmetricActivations = {*symmetric, symmetric.location().str()};
    own.usesOperators = *form == "qoperator";
    return own;
  }

  Error validate(const Registry &registry) override {
    if (!usesSamples() && *weights != "int8")
      return failAt(weights.location(), "the form weights-only has int8 weights", "the preset w4 has 4 bits");
    return CompressingPass::validate(registry);
  }

  Error checkWithoutSamples(const Registry &) const override {
    if (!usesSamples())
      return Error::success();
    return fail("static quantization needs samples",
                "give them with --samples=DIR, or use --set quantize.form=weights-only");
  }
};

} // namespace

void registerQuantize(Registry &registry) { registry.addPass<Quantize>(); }

} // namespace onnxopt
