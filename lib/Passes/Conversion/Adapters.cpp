// Finds the adapter of an operator, and holds those that are a few lines long.
#include "Conversion/Adapters.h"

#include <llvm/ADT/StringSwitch.h>

#include <cfloat>

namespace onnxopt {

using namespace builders;

namespace {

Expected<Conversion> adaptAttention(const Move &move) {
  if (!move.goesBelow(ops::Change::MoreValues) || !move.node->operand(3))
    return move.same();
  const Dim past = move.node->operand(4) ? move.typeOf(4).dim(-2) : Dim(0);
  if (!provablyEqual(move.typeOf(3).dim(-1), past + move.typeOf(1).dim(-2)))
    return fail("its mask may be shorter than the keys, which needs opset 24");
  return move.same();
}

Expected<Conversion> adaptBatchNormalization(const Move &move) {
  const bool isTraining = move.node->results().size() > 1 || move.node->intAttribute("training_mode", 0) != 0;
  if (isTraining && move.crosses(ops::Change::Meaning))
    return fail("its training mode changed in opset 14");
  return move.same();
}

/// Before opset 11, numbers such as the bounds of a Clip are float32 attributes.
Expected<Conversion> adaptClip(const Move &move) {
  if (!move.crosses(ops::Change::Operands))
    return move.same();
  const auto view = ops::Clip::match(*move.node);
  const ElementType type = move.typeOf(0).elementType();
  if (!view || !isReal(type))
    return fail("its bounds are not constant, or its type is not known to be a float type");
  auto low = view->low, high = view->high;
  if (type == ElementType::Double && move.to < move.from) {
    auto isFloat = [](std::optional<double> bound) { return bound && static_cast<float>(*bound) == *bound; };
    if (!isFloat(low) || !isFloat(high))
      return fail("a bound is left out, or float32 does not hold it");
  } else if (type == ElementType::Double) {
    low = low.value_or(-FLT_MAX);
    high = high.value_or(FLT_MAX);
  }
  // The upper bound wins, and runtimes refuse attributes that are the wrong way round.
  if (low && high)
    low = std::min(*low, *high);
  return move.single([=](Editor &editor, Value *data) { return ops::Clip::build(editor, data, type, low, high); });
}

/// An initializer can hold what the Constant of an old opset cannot.
Expected<Conversion> adaptConstant(const Move &move) {
  const Tensor tensor = constantOf(move.node->result());
  const bool lacksAttribute = move.to < 12 && !move.node->attribute("value");
  if (!tensor || !(lacksAttribute || (move.to < 9 && !isReal(tensor.elementType()))))
    return move.same();
  return move.single([tensor](Editor &editor, Value *) { return editor.constant(tensor); });
}

Expected<Conversion> adaptDropout(const Move &move) {
  const Value *mask = move.node->result(1);
  const bool usesMask = mask && mask->isUsed();
  if (!needsAdapter(move))
    return move.same();
  if (!move.context->isPure(*move.node) || usesMask)
    return fail("it may be in training mode, or its mask is used");
  return move.single([](Editor &editor, Value *data) { return editor.create("Dropout", data); });
}

Expected<Conversion> adaptGemm(const Move &move) {
  if (move.goesBelow(ops::Change::MoreValues) && move.typeOf(0).rank() != 2)
    return fail("its first operand may not be a matrix, which needs opset 29; lower-ops can spell it out");
  if (move.node->operand(2) || move.to >= 11)
    return move.same();
  const ElementType type = move.typeOf(0).elementType();
  if (type == ElementType::Unknown)
    return fail("it needs a third operand before opset 11, and its type is unknown");
  return Conversion([move, type](Editor &editor) {
    return move.rebuild(editor, {move.node->operand(0), move.node->operand(1), scalar(editor, type, 0)});
  });
}

Expected<Conversion> adaptMeanVarianceNormalization(const Move &move) {
  if (move.goesBelow(ops::Change::MoreValues) && move.node->attribute("axes") &&
      move.node->intsAttribute("axes").empty())
    return fail("an empty list of axes needs opset 29");
  // In the older opsets, ONNX's checker refuses a node that leaves its axes at the default.
  if (move.to < ops::rowOf(*move.node)->opsetOf(ops::Change::MoreValues) && !move.node->attribute("axes"))
    return move.same(Attribute::ofInts("axes", {0, 2, 3}));
  return move.same();
}

Expected<Conversion> adaptMod(const Move &move) {
  if (move.goesBelow(ops::Change::MoreValues) && move.node->intAttribute("fmod", 0) == 0 &&
      !isInteger(move.typeOf(0).elementType()))
    return fail("the remainder of floats with the sign of the divisor needs opset 28");
  return move.same();
}

/// What opset 22 changed has been settled before any node is converted.
Expected<Conversion> adaptPool(const Move &move) {
  const Node &node = *move.node;
  const bool skipsElements =
      llvm::any_of(llvm::zip(node.intsAttribute("strides"), node.intsAttribute("kernel_shape")),
                   [](const auto &pair) { return std::get<0>(pair) > std::get<1>(pair); });
  if (isOp(node, "AveragePool") && move.goesBelow(19) && skipsElements &&
      node.stringAttribute("auto_pad").starts_with("SAME"))
    return fail("before opset 19, ONNX Runtime fails on auto_pad where a stride is longer than the window");
  return move.same();
}

/// Before opset 12 the exponent has the type of the base.
Expected<Conversion> adaptPow(const Move &move) {
  const ElementType base = move.typeOf(0).elementType(), exponent = move.typeOf(1).elementType();
  if (!move.goesBelow(12) || base == exponent || !isReal(base))
    return move.same();
  const Tensor tensor = constantOf(move.node->operand(1));
  const Tensor converted = tensor ? Tensor::ofReals(base, tensor.dims(), tensor.reals()) : Tensor();
  if (tensor ? converted.reals() != tensor.reals() : !holdsExactly(base, exponent))
    return fail("the type of its base does not hold its exponent");
  return Conversion([move, converted, base](Editor &editor) {
    Value *power = converted ? editor.constant(converted) : ops::Cast::build(editor, move.node->operand(1), base);
    return move.rebuild(editor, {move.node->operand(0), power});
  });
}

Expected<Conversion> adaptQuantization(const Move &move) {
  if (!move.goesBelow(ops::Change::MoreValues))
    return move.same();
  if (!move.typeOf(1).numElements().is(1))
    return fail("a scale for each channel needs opset 13");
  return move.same({}, StringRef("axis"));
}

Expected<Conversion> adaptScan(const Move &move) {
  if (move.crosses(ops::Change::Meaning))
    return fail("Scan changed in opset 9");
  for (StringRef name : {"scan_input_axes", "scan_output_axes"})
    if (move.goesBelow(ops::Change::NegativeAxes) &&
        llvm::any_of(move.node->intsAttribute(name), [](int64_t axis) { return axis < 0; }))
      return fail("a negative axis needs opset 11");
  return move.same();
}

Expected<Conversion> adaptScatter(const Move &move) {
  if (move.node->opType() == "Scatter" && move.crosses(ops::Change::Retired))
    return Conversion([node = move.node](Editor &editor) {
      return SmallVector<Value *>{editor.create("ScatterElements", node->operands(), node->attributes())};
    });
  const StringRef reduction = move.node->stringAttribute("reduction", "none");
  const int64_t since =
      llvm::StringSwitch<int64_t>(reduction).Case("max", 18).Case("min", 18).Case("mean", 29).Default(0);
  if (move.to < since)
    return fail("the reduction " + quote(reduction) + " needs opset " + Twine(since));
  return move.same();
}

constexpr std::pair<StringRef, Adapter> adapters[] = {
    {"Attention", adaptAttention},
    {"AveragePool", adaptPool},
    {"BatchNormalization", adaptBatchNormalization},
    {"Clip", adaptClip},
    {"Constant", adaptConstant},
    {"DFT", adaptTransform},
    {"DequantizeLinear", adaptQuantization},
    {"Dropout", adaptDropout},
    {"Gather", adaptGather},
    {"Gemm", adaptGemm},
    {"GridSample", adaptGridSample},
    {"Hardmax", adaptSoftmax},
    {"LogSoftmax", adaptSoftmax},
    {"LpPool", adaptPool},
    {"MaxPool", adaptPool},
    {"MeanVarianceNormalization", adaptMeanVarianceNormalization},
    {"Mod", adaptMod},
    {"Pad", adaptPad},
    {"Pow", adaptPow},
    {"QuantizeLinear", adaptQuantization},
    {"Reshape", adaptReshape},
    {"Resize", adaptResize},
    {"RoiAlign", adaptRoiAlign},
    {"Scan", adaptScan},
    {"Scatter", adaptScatter},
    {"ScatterElements", adaptScatter},
    {"ScatterND", adaptScatter},
    {"Shape", adaptShape},
    {"Slice", adaptSlice},
    {"Softmax", adaptSoftmax},
    {"Split", adaptSplit},
    {"Squeeze", adaptSqueeze},
    {"TopK", adaptTopK},
    {"Unsqueeze", adaptSqueeze},
    {"Upsample", adaptResize},
};

} // namespace

Adapter adapterOf(const Node &node) {
  const ops::Row *row = ops::findStandardRow("", node.opType());
  if (row && row->kind == ops::Kind::Reduction)
    return adaptReduction;
  for (const auto &[opType, adapter] : adapters)
    if (node.opType() == opType)
      return adapter;
  return nullptr;
}

} // namespace onnxopt
