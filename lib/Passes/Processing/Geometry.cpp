#include "Processing/Geometry.h"

namespace onnxopt::processing {

using namespace builders;

std::optional<Size> Geometry::finalSize() const {
  if (letterbox)
    return letterbox;
  return crop ? crop : resize;
}

Term Framing::pair(int64_t first, int64_t second) const { return {rewriter, rewriter.int64s({first, second})}; }

Term Framing::scaledSize() const {
  if (geometry.resize)
    return pair(geometry.resize->height, geometry.resize->width);
  const Term swapped = own.gather(0, {1, 0});
  if (geometry.shorterSide)
    return own * static_cast<double>(*geometry.shorterSide) / op("Min", {own, swapped});
  if (!geometry.letterbox)
    return own;
  // Each side, rounded, as it is if the other one fills the box. The side that does fill it would come out larger.
  const auto [height, width] = *geometry.letterbox;
  const Term ifOtherFills = (own * pair(2 * width, 2 * height) + swapped) / (swapped * 2);
  return op("Max", {op("Min", {ifOtherFills, pair(height, width)}), pair(1, 1)});
}

/// Resize divides in float32, and so picks the neighbours of some rows that OpenCV picks in double. A target
/// without that type gets the exact quotient, which differs from OpenCV's only where it is whole.
Term Framing::nearestPositions(int64_t side) const {
  const Term from = own.pick(0, side), to = scaled.pick(0, side);
  const Term places = op("Range", {to.number(0), to, to.number(1)});
  if (!targetRuns("Div", ElementType::Double, rewriter))
    return places * from / to;
  const Term step = 1 / (to.cast(ElementType::Double) / from.cast(ElementType::Double));
  return (places.cast(ElementType::Double) * step).cast(ElementType::Int64);
}

/// As OpenCV resizes, or with `antialias` as Pillow does.
Term Framing::resized(const Term &pictures) const {
  if (geometry.interpolation == "nearest")
    return pictures.gather(2, nearestPositions(0)).gather(3, nearestPositions(1));
  SmallVector<Attribute> attributes = {Attribute::ofString("mode", geometry.interpolation)};
  if (geometry.antialias)
    attributes.append({Attribute::ofInt("antialias", 1), Attribute::ofInt("exclude_outside", 1)});
  if (geometry.antialias && geometry.interpolation == "cubic")
    attributes.push_back(Attribute::ofFloat("cubic_coeff_a", -0.5F));
  const Term sizes = concat({vectorOf(rewriter, {pictures.length(0), pictures.length(1)}), scaled}, 0);
  const Term result = op("Resize", {pictures, {}, {}, sizes}, attributes);
  return geometry.interpolation == "cubic" && geometry.holdsBytes ? result.clip(0, UINT8_MAX) : result;
}

Framing::Framing(const Geometry &geometry, const Term &pictures)
    : geometry(geometry), rewriter(pictures.rewriter()) {
  own = op("Shape", pictures).slice(0, 2);
  scaled = scaledSize();
  framed = scaled.value() == own.value() ? pictures : resized(pictures);
  offset = pair(0, 0);
  const std::optional<Size> size = geometry.letterbox ? geometry.letterbox : geometry.crop;
  if (!size)
    return;
  const Term wanted = pair(size->height, size->width), none = pair(0, 0);
  offset = (wanted - scaled) / 2;
  if (geometry.letterbox) {
    const Term pads = concat({none, offset, none, wanted - scaled - offset}, 0);
    framed = op("Pad", {framed, pads, framed.number(geometry.fill)});
  } else {
    framed = op("Slice", {framed, none - offset, wanted - offset, pair(2, 3)});
  }
  // This tells runtimes the size, and fails for a picture that is smaller than the crop.
  framed = op("Reshape", {framed, concat({none, wanted}, 0)});
}

Term Framing::boxesInPictures(const Term &boxes) const {
  auto forCorners = [](const Term &size) { return size.gather(0, {1, 0, 1, 0}).cast(ElementType::Float); };
  const Term bounds = forCorners(own);
  const Term mapped = (boxes.cast(ElementType::Float) - forCorners(offset)) * (bounds / forCorners(scaled));
  return op("Min", {op("Relu", mapped), bounds}).cast(boxes.element());
}

Term Framing::pointsInPictures(const Term &points) const {
  auto forPoints = [](const Term &size) { return size.gather(0, {1, 0}).cast(ElementType::Float); };
  const Term reals = points.cast(ElementType::Float);
  const Term mapped = (reals.slice(-1, 0, 2) - forPoints(offset)) * (forPoints(own) / forPoints(scaled));
  return concat({mapped, reals.slice(-1, 2)}, -1).cast(points.element());
}

} // namespace onnxopt::processing
