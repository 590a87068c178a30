// Resizes, crops and letterboxes pictures of any size, and maps boxes back to them.
#pragma once

#include "onnxopt/Toolkit/Build.h"

namespace onnxopt::processing {

using builders::Term;

struct Size {
  int64_t height, width;
};

struct Geometry {
  bool isEmpty() const { return !resize && !shorterSide && !crop && !letterbox; }
  /// Of every result; nothing if that depends on the picture.
  std::optional<Size> finalSize() const;

  std::optional<Size> resize;
  std::optional<int64_t> shorterSide;
  std::optional<Size> crop, letterbox;
  double fill = 0;
  StringRef interpolation = "linear";
  bool antialias = false;
  bool holdsBytes = false; ///< Whether the values are to stay from 0 to 255.
};

/// The steps for one batch of pictures.
class Framing {
public:
  /// `pictures` is float[N, C, H, W].
  Framing(const Geometry &geometry, const Term &pictures);

  Term result() const { return framed; }
  /// From x1, y1, x2, y2 in the result to the same in the pictures, within their bounds.
  Term boxesInPictures(const Term &boxes) const;
  /// The same for rows that start with x and y. A point may lie outside its picture.
  Term pointsInPictures(const Term &points) const;

private:
  Term pair(int64_t first, int64_t second) const;
  Term scaledSize() const;
  Term nearestPositions(int64_t side) const;
  Term resized(const Term &pictures) const;

  const Geometry &geometry;
  Rewriter &rewriter;
  /// Each holds a height and a width: of the pictures, of them once resized, and from the result's corner to
  /// theirs.
  Term own, scaled, offset;
  Term framed;
};

} // namespace onnxopt::processing
