// Adapters of the operators that pad and resample.
#include "Conversion/Adapters.h"

#include <cmath>

namespace onnxopt {

using namespace builders;

namespace {

using ops::Change;

constexpr const char *placement = "coordinate_transformation_mode";

Value *floats(Editor &editor, ArrayRef<double> numbers) {
  return editor.constant(Tensor::ofReals(ElementType::Float, std::ssize(numbers), numbers));
}

/// Upsample and the Resize of opset 10 place their samples in one way, which later opsets must be told.
Expected<Conversion> fromOldResize(const Move &move, const ops::Resize &view) {
  const bool isNearest = move.node->stringAttribute("mode", "nearest") == "nearest";
  const bool shrinks = llvm::any_of(view.scales, [](double scale) { return scale < 1; });
  const bool enlarges = llvm::any_of(view.scales, [](double scale) { return scale > 1; });
  const bool mayDoBoth = view.scales.empty() ? move.node->opType() == "Resize" : shrinks && enlarges;
  return move.single([=](Editor &editor, Value *data) {
    Value *scales = move.node->operand(1) ? move.node->operand(1) : floats(editor, view.scales);
    const Attribute mode = Attribute::ofString("mode", isNearest ? "nearest" : "linear");
    if (move.to < 11)
      return editor.create(move.to < 10 ? "Upsample" : "Resize", {data, scales}, mode);
    auto resized = [&](Value *source, Value *factors, StringRef rounding) {
      Value *region = move.to < 13 ? floats(editor, {}) : nullptr;
      return editor.create(
          "Resize", {source, region, factors},
          {Attribute::ofString(placement, "asymmetric"), mode, Attribute::ofString("nearest_mode", rounding)});
    };
    if (!isNearest || !mayDoBoth)
      return resized(data, scales, shrinks ? "ceil" : "floor");
    // It rounds up along the axes that shrink, and down along the others.
    Value *one = floats(editor, {1.0});
    Value *shrunk = resized(data, editor.create("Min", {scales, one}), "ceil");
    return resized(shrunk, editor.create("Max", {scales, one}), "floor");
  });
}

Expected<Conversion> toOldResize(const Move &move, const ops::Resize &view) {
  const Node &node = *move.node;
  const StringRef mode = node.stringAttribute("mode", "nearest");
  const bool enlarges = !view.scales.empty() && llvm::all_of(view.scales, [](double scale) { return scale >= 1; });
  if (!enlarges)
    return fail("its scales are not constant, or it shrinks");
  if (move.from >= 11) {
    const bool roundsDown = mode == "nearest" && node.stringAttribute("nearest_mode") == "floor";
    if (node.stringAttribute(placement) != "asymmetric" || node.attribute("axes") ||
        (!roundsDown && mode != "linear"))
      return fail("before opset 11 the samples are placed otherwise");
  }
  return move.single([=, how = Attribute::ofString("mode", mode)](Editor &editor, Value *data) {
    if (move.to >= 9)
      return editor.create(move.to == 9 ? "Upsample" : "Resize", {data, floats(editor, view.scales)}, how);
    const SmallVector<float> scales(view.scales.begin(), view.scales.end());
    return editor.create("Upsample", data, {how, Attribute::ofFloats("scales", scales)});
  });
}

} // namespace

Expected<Conversion> adaptResize(const Move &move) {
  const auto view = ops::Resize::match(*move.node);
  if (!view)
    return fail("its attributes are not known");
  if (move.from < 11 || move.to < 11)
    return move.to > move.from ? fromOldResize(move, *view) : toOldResize(move, *view);
  const StringRef way = move.node->stringAttribute(placement);
  if (way == "half_pixel_symmetric" && move.goesBelow(Change::MoreValues))
    return fail("half_pixel_symmetric needs opset 19");
  if (way == "tf_half_pixel_for_nn" && move.to >= 13) {
    if (move.node->stringAttribute("mode", "nearest") != "nearest" ||
        move.node->stringAttribute("nearest_mode") != "floor")
      return fail("tf_half_pixel_for_nn ends with opset 12");
    return move.same(
        {Attribute::ofString(placement, "half_pixel"), Attribute::ofString("nearest_mode", "round_prefer_ceil")});
  }
  if (!move.goesBelow(13))
    return move.same();
  // The region and the scales cannot be left out before opset 13, but may be empty.
  return Conversion([move](Editor &editor) {
    SmallVector<Value *> operands(move.node->operands());
    operands.resize(std::max<size_t>(operands.size(), 3));
    for (size_t index : {1, 2})
      if (!operands[index])
        operands[index] = floats(editor, {});
    return move.rebuild(editor, operands);
  });
}

Expected<Conversion> adaptPad(const Move &move) {
  const std::string mode = move.node->stringAttribute("mode", "constant").str();
  if (mode == "wrap" && move.goesBelow(Change::MoreValues))
    return fail("the mode wrap needs opset 19");
  if (!move.crosses(Change::Operands) && !(move.node->operand(3) && move.goesBelow(18)))
    return move.same();
  const Type type = move.typeOf(0);
  const auto view = ops::Pad::match(*move.node);
  const auto pads = view ? view->pads(type.rank()) : std::nullopt;
  if (!pads || (mode == "constant" && !view->fill))
    return fail("its amounts or its value are not constant");
  const double fill = view->fill.value_or(0);
  const bool isFloat = std::isnan(fill) || static_cast<float>(fill) == fill;
  if (move.to < 11 ? !isFloat : fill != 0 && type.elementType() == ElementType::Unknown)
    return fail("float32 does not hold its value, or its type is unknown");
  return move.single([=](Editor &editor, Value *data) {
    const Attribute how = Attribute::ofString("mode", mode);
    if (move.to < 11)
      return editor.create(
          "Pad", data,
          {how, Attribute::ofInts("pads", *pads), Attribute::ofFloat("value", static_cast<float>(fill))});
    Value *value = fill != 0 ? scalar(editor, type.elementType(), fill) : nullptr;
    return editor.create("Pad", {data, editor.int64s(*pads), value}, how);
  });
}

/// Opset 20 takes any rank, and calls bilinear and bicubic linear and cubic.
Expected<Conversion> adaptGridSample(const Move &move) {
  if (!move.crosses(Change::Meaning))
    return move.same();
  if (move.to < move.from && move.typeOf(0).rank() != 4 && move.typeOf(1).rank() != 4)
    return fail("before opset 20 it takes only images of rank 4");
  StringRef mode = move.node->stringAttribute("mode", "linear");
  mode.consume_front("bi");
  const StringRef prefix = move.to < move.from && mode != "nearest" ? "bi" : "";
  return move.same(Attribute::ofString("mode", (prefix + mode).str()));
}

/// From opset 16 on, the regions are shifted by half a pixel by default.
Expected<Conversion> adaptRoiAlign(const Move &move) {
  if (!move.crosses(Change::Meaning))
    return move.same();
  if (move.to > move.from)
    return move.same(Attribute::ofString(placement, "output_half_pixel"));
  if (move.node->stringAttribute(placement) != "output_half_pixel")
    return fail("the shift by half a pixel needs opset 16");
  return move.same({}, StringRef(placement));
}

} // namespace onnxopt
