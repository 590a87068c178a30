// A made-up NPU. All its arithmetic is one operator, a convolution of images with an optional Relu:
//
//   y = acme.Conv<strides, pads, relu>(x, filters, bias)
//
// This file gives that operator's row in the table, and lowers ONNX's layers to it. npu.yaml says what else the NPU
// takes, and simulator.py runs its models.
#include <onnxopt/Plugin.h>

using namespace onnxopt;
using namespace onnxopt::builders;

namespace {

constexpr StringRef unit = "acme.Conv";
/// It computes so many output channels at once, whether they are needed or not.
constexpr int64_t lanes = 16;

void inferShape(Inference &in) {
  const ArrayRef<int64_t> strides = in.node().intsAttribute("strides"), pads = in.node().intsAttribute("pads");
  if (!in.requireRank(0, 4) || !in.requireRank(1, 4) || strides.size() != 2 || pads.size() != 4)
    return;
  const Type x = in.type(0), filters = in.type(1);
  auto positions = [&](int side) {
    return floorDiv(x.dim(2 + side) + pads[side] + pads[2 + side] - filters.dim(2 + side), strides[side]) + 1;
  };
  in.setType(0, x.withShape({x.dim(0), filters.dim(0), positions(0), positions(1)}));
}

Cost costOfUnit(const Node &node, Shapes &shapes) {
  const Type filters = shapes.typeOf(node.operand(1)), y = shapes.typeOf(node.result());
  const Dim channels = floorDiv(y.dim(1) + (lanes - 1), lanes) * lanes;
  const Dim perResult = filters.dim(1) * filters.dim(2) * filters.dim(3);
  return {y.dim(0) * channels * y.dim(2) * y.dim(3) * perResult, bytesOfOperandsAndResults(node, shapes)};
}

/// The NPU holds its weights on the chip, so they must be constants.
ops::ConstantLayer layerOf(const Site &site) {
  return required(ops::ConstantLayer::match(site.node), "its weight is not a constant");
}

Term convolve(const Term &x, const Term &filters, const ops::ConstantLayer &layer,
              ArrayRef<int64_t> strides = {1, 1}, ArrayRef<int64_t> pads = {0, 0, 0, 0}) {
  const std::vector<double> bias =
      required(layer.biasPerChannel(), "its bias is not one constant for each channel");
  return op(unit, {x, filters, x.numbers({layer.outputChannels()}, bias)},
            {Attribute::ofInts("strides", strides), Attribute::ofInts("pads", pads)});
}

/// Conv -> acme.Conv, for images and without groups or dilations.
Term lowerConv(const Site &conv) {
  const ops::ConstantLayer layer = layerOf(conv);
  require(conv[0].rank() == 4, "it is not of images");
  require(layer.groups == 1, "it has groups");
  require(productOf(conv.node.intsAttribute("dilations")) == 1, "it is dilated");
  require(conv.text("auto_pad", "NOTSET") == "NOTSET", "its padding is not spelt out");
  Integers strides(conv.node.intsAttribute("strides")), pads(conv.node.intsAttribute("pads"));
  strides.resize(2, 1);
  pads.resize(4, 0);
  return convolve(conv[0], conv[1], layer, strides, pads);
}

/// A Gemm is a convolution of images of one pixel.
Term lowerGemm(const Site &gemm) {
  const ops::ConstantLayer layer = layerOf(gemm);
  require(!layer.transposesData, "its data is transposed");
  const Length rows = gemm[0].length(0), from = layer.inputChannels(), to = layer.outputChannels();
  const Term weight = layer.weightOutputAxis == 0 ? gemm[1] : gemm[1].transpose({1, 0});
  const Term filters = (weight * layer.productFactor).reshape({to, from, 1, 1});
  return convolve(gemm[0].reshape({rows, from, 1, 1}), filters, layer).reshape({rows, to});
}

/// Relu(acme.Conv(x)) -> acme.Conv<relu = 1>(x), unless that would compute the convolution twice.
Term lowerRelu(const Site &relu) {
  Node *conv = relu[0].value()->producer();
  require(conv && conv->qualifiedOpType() == unit);
  require(conv->result()->hasOneUse(), "the convolution has other readers");
  const Site site(*conv, relu.rewriter);
  return site.same(site.operands(), Attribute::ofInt("relu", 1)).front();
}

struct Npu {
  static void registerWith(Registry &registry) {
    registry.addRow({.domain = "acme",
                     .opType = "Conv",
                     .roles = {ops::Role::Data, ops::Role::Weight, ops::Role::Bias},
                     .axes = ops::AxisRule::FirstOnly,
                     .inferShapes = inferShape,
                     .cost = costOfUnit});
    registry.addPatterns("lowerings", {lowering("acme.conv", "Conv -> acme.Conv", "Conv", lowerConv),
                                       lowering("acme.gemm", "Gemm -> acme.Conv", "Gemm", lowerGemm),
                                       lowering("acme.relu", "Fuse a Relu into acme.Conv", "Relu", lowerRelu)});
  }
};

} // namespace

ONNXOPT_PLUGIN("acme-npu", "1.0.0", Npu)
