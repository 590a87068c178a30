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

/// As OpenCV resizes, or with `antialias` as Pillow does.
Term Framing::resized(const Term &pictures) const {
  SmallVector<Attribute> attributes = {Attribute::ofString("mode", geometry.interpolation)};
  if (geometry.interpolation == "nearest")
    attributes.append({Attribute::ofString("coordinate_transformation_mode", "asymmetric"),
                       Attribute::ofString("nearest_mode", "floor")});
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

} // namespace onnxopt::processing
