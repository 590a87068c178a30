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
/// Reads a PNG or a JPEG, whichever the file holds. What is transparent becomes white.
Expected<Image> loadImage(StringRef path);
std::string encodePng(const Image &image);

/// Where a picture's axes lie in an input, counted from the end.
struct ImageLayout {
  /// Fails unless the input has a height, a width, and 1 or 3 channels before or after them.
  static Expected<ImageLayout> of(const Type &type);
  bool hasChannelsLast() const { return channels == -1; }

  int64_t channels, height, width;
};

/// The image as a tensor: grey or RGB, scaled to the height and width, and repeated for a batch. Reals run from 0
/// to 1, less the mean and divided by the deviation. Those are empty, or for all channels, or for each.
Expected<Tensor> tensorOf(const Image &image, ElementType element, ArrayRef<int64_t> dims,
                          const ImageLayout &layout, ArrayRef<double> mean = {}, ArrayRef<double> deviation = {});

} // namespace onnxopt
