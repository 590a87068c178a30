// Photographs as inputs, and tensors as pictures.
#pragma once

#include "onnxopt/IR/Tensor.h"

namespace onnxopt {

/// Rows of red, green and blue bytes.
struct Image {
  Image(int64_t width = 0, int64_t height = 0) : width(width), height(height), pixels(3 * width * height) {}
  uint8_t *at(int64_t x, int64_t y) { return &pixels[3 * (y * width + x)]; }

  int64_t width, height;
  std::vector<uint8_t> pixels;
};

bool isImagePath(StringRef path);
/// Reads a PNG or a JPEG.
Expected<Image> loadImage(StringRef path);
std::string encodePng(const Image &image);

/// The image as an input of `type`: grey or RGB, channels first or last, scaled to a fixed height and width, and
/// repeated for a fixed batch. Reals run from 0 to 1.
Expected<Tensor> tensorOf(const Image &image, const Type &type);

} // namespace onnxopt
