#include "Check/Images.h"

#include "Support/Buffer.h"

#include <llvm/Support/Path.h>
#include <png.h>
#include <turbojpeg.h>

#include <algorithm>
#include <cmath>

namespace onnxopt {
namespace {

constexpr int64_t maxPixels = 64 << 20;

Error checkSize(int64_t width, int64_t height) {
  return width * height > maxPixels ? fail("the image has more than 64 million pixels") : Error::success();
}

Expected<Image> decodePng(StringRef bytes) {
  png_image png = {};
  png.version = PNG_IMAGE_VERSION;
  const std::unique_ptr<png_image, decltype(&png_image_free)> owner(&png, png_image_free);
  if (!png_image_begin_read_from_memory(&png, bytes.data(), bytes.size()))
    return fail(png.message);
  if (Error error = checkSize(png.width, png.height))
    return error;
  png.format = PNG_FORMAT_RGB;
  Image image(png.width, png.height);
  const png_color white = {255, 255, 255};
  if (!png_image_finish_read(&png, &white, image.pixels.data(), 0, nullptr))
    return fail(png.message);
  return image;
}

Expected<Image> decodeJpeg(StringRef bytes) {
  const std::unique_ptr<void, decltype(&tj3Destroy)> decoder(tj3Init(TJINIT_DECOMPRESS), tj3Destroy);
  if (tj3DecompressHeader(decoder.get(), bytes.bytes_begin(), bytes.size()) != 0)
    return fail(tj3GetErrorStr(decoder.get()));
  const int width = tj3Get(decoder.get(), TJPARAM_JPEGWIDTH), height = tj3Get(decoder.get(), TJPARAM_JPEGHEIGHT);
  if (Error error = width < 1 ? fail("it holds no picture") : checkSize(width, height))
    return error;
  Image image(width, height);
  if (tj3Decompress8(decoder.get(), bytes.bytes_begin(), bytes.size(), image.pixels.data(), 0, TJPF_RGB) != 0)
    return fail(tj3GetErrorStr(decoder.get()));
  return image;
}

/// The mean of the pixels that fall into one of `width` by `height` cells. A channel of -1 is the brightness.
double cellOf(const Image &image, int64_t x, int64_t y, int64_t width, int64_t height, int64_t channel) {
  const int64_t left = x * image.width / width, right = std::max(left + 1, (x + 1) * image.width / width);
  const int64_t top = y * image.height / height, bottom = std::max(top + 1, (y + 1) * image.height / height);
  double sum = 0;
  for (int64_t row = top; row < bottom; ++row)
    for (int64_t column = left; column < right; ++column) {
      const uint8_t *pixel = &image.pixels[3 * (row * image.width + column)];
      sum += channel >= 0 ? pixel[channel] : 0.299 * pixel[0] + 0.587 * pixel[1] + 0.114 * pixel[2];
    }
  return sum / static_cast<double>((right - left) * (bottom - top));
}

} // namespace

bool isImagePath(StringRef path) {
  return llvm::is_contained({".png", ".jpg", ".jpeg"}, llvm::sys::path::extension(path).lower());
}

Expected<Image> loadImage(StringRef path) {
  auto file = Buffer::open(path);
  if (!file)
    return inContext(file.takeError(), path, "cannot read the image: ");
  auto image = path.ends_with_insensitive(".png") ? decodePng((*file)->bytes()) : decodeJpeg((*file)->bytes());
  if (!image)
    return inContext(image.takeError(), path, "cannot read the image: ");
  return image;
}

std::string encodePng(const Image &image) {
  png_image png = {};
  png.version = PNG_IMAGE_VERSION;
  png.format = PNG_FORMAT_RGB;
  png.width = image.width;
  png.height = image.height;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  std::string bytes(size, '\0');
  bytes.resize(png_image_write_to_memory(&png, bytes.data(), &size, 0, image.pixels.data(), 0, nullptr) ? size : 0);
  return bytes;
}

Expected<Tensor> tensorOf(const Image &image, const Type &type) {
  auto isChannels = [&](int64_t axis) { return type.dim(axis).is(1) || type.dim(axis).is(3); };
  const ElementType element = type.elementType();
  const bool isLast = isChannels(-1);
  if ((type.rank() != 3 && type.rank() != 4) || (!isLast && !isChannels(-3)) ||
      !(isReal(element) || isInteger(element)))
    return fail("it is " + type.str() +
                ", but an image needs a height, a width, and 1 or 3 channels before or after them");
  const int64_t channels = type.dim(isLast ? -1 : -3).lowerBound();
  const int64_t height = type.dim(isLast ? -3 : -2).constant().value_or(image.height);
  const int64_t width = type.dim(isLast ? -2 : -1).constant().value_or(image.width);
  SmallVector<int64_t> dims = {height, width};
  dims.insert(isLast ? dims.end() : dims.begin(), channels);
  if (type.rank() == 4)
    dims.insert(dims.begin(), type.dim(0).constant().value_or(1));
  if (product(Shape(dims.begin(), dims.end())).upperBound() > 3 * maxPixels)
    return fail("it is too large for an image");
  std::vector<double> values(product(Shape(dims.begin(), dims.end())).lowerBound());
  for (auto [index, value] : llvm::enumerate(values)) {
    const int64_t at = static_cast<int64_t>(index) % (channels * height * width);
    const int64_t pixel = isLast ? at / channels : at % (height * width),
                  channel = isLast ? at % channels : at / (height * width);
    value = cellOf(image, pixel % width, pixel / width, width, height, channels == 1 ? -1 : channel);
    if (isReal(element))
      value /= UINT8_MAX;
    else
      value = std::round(value) + (element == ElementType::Int8 ? INT8_MIN : 0);
  }
  return Tensor::ofReals(element, dims, values);
}

} // namespace onnxopt
