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

/// The same with the depth of its file.
struct Photo {
  Photo(int64_t width, int64_t height, int white)
      : width(width), height(height), white(white), levels(3 * width * height) {}

  int64_t width, height;
  int white; ///< 255 or 65535.
  std::vector<uint16_t> levels;
};

bool isImagePath(StringRef path);
/// Reads a PNG or a JPEG, whichever the file holds, upright as its EXIF tag says. What is transparent becomes
/// white.
Expected<Photo> loadPhoto(StringRef path);
std::string encodePng(const Image &image);

/// Where a picture's axes lie in an input, counted from the end.
struct ImageLayout {
  /// Fails unless the input has a height, a width, and 1 or 3 channels before or after them.
  static Expected<ImageLayout> of(const Type &type);
  bool hasChannelsLast() const { return channels == -1; }

  int64_t channels, height, width;
};

/// Reals run from 0 to 1, less the mean and divided by the deviation. Those are empty, or for all channels, or for
/// each.
struct PixelFormat {
  std::vector<double> mean, deviation;
  bool hasBlueFirst = false;
};

/// The photo as a tensor: grey or in colour, scaled to the height and width, and repeated for a batch. Integers get
/// the levels of the file, if they can hold them.
Expected<Tensor> tensorOf(const Photo &photo, ElementType element, ArrayRef<int64_t> dims,
                          const ImageLayout &layout, const PixelFormat &format);

} // namespace onnxopt
