// Turns the head of a YOLO-style detector into a list of detections.
#pragma once

#include "onnxopt/Toolkit/Build.h"

namespace onnxopt::processing {

struct Detection {
  /// "yolov8": [batch, 4 + classes, candidates]. "yolov5": [batch, candidates, 5 + classes], with the objectness in
  /// the fifth place. "yolox": the same, with boxes that are relative to the cells of its grids.
  StringRef head;
  std::optional<int64_t> numClasses; ///< By default as the metadata says, or else all that follows the box.
  double minScore, maxOverlap;
  int64_t maxPerImage;
};

struct Detections {
  /// The boxes as x1, y1, x2, y2, and the score, the class and the position in the batch of each.
  builders::Terms lists;
  /// What else the head has for each: "mask_coefficients", "keypoints" or "extras". It is the last of `lists`.
  std::string nameOfRest = {};
};

/// A candidate has only its best class, and boxes of different classes do not suppress each other. Declines for a
/// head of another shape, and for one of which the model's metadata says something else.
Detections detect(const Detection &detection, const builders::Term &head);

} // namespace onnxopt::processing
