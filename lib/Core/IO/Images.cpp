#include "IO/Images.h"

#include "IO/Exif.h"
#include "IR/TensorData.h"
#include "Support/Buffer.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Endian.h>
#include <llvm/Support/Path.h>
#include <png.h>
#include <turbojpeg.h>

#include <algorithm>
#include <cmath>

namespace onnxopt {
namespace {

constexpr int64_t maxPixels = 64 << 20;

/// `level` times a share that runs from 0 to `white`.
uint16_t dimmed(int64_t level, int64_t share, int white) { return (level * share + white / 2) / white; }

Error checkSize(int64_t width, int64_t height) {
  return width * height > maxPixels ? fail("the image has more than 64 million pixels") : Error::success();
}

/// libpng's simpler interface would correct the gamma, where other tools give the numbers that are stored.
class PngDecoder {
public:
  explicit PngDecoder(StringRef bytes) : rest(bytes) { png_set_read_fn(png, &rest, read); }
  PngDecoder(const PngDecoder &) = delete;
  PngDecoder &operator=(const PngDecoder &) = delete;
  ~PngDecoder() { png_destroy_read_struct(&png, &info, nullptr); }

  /// Throws std::runtime_error for a damaged file.
  Expected<Photo> decode() {
    png_read_info(png, info);
    const int64_t width = png_get_image_width(png, info), height = png_get_image_height(png, info);
    if (Error error = checkSize(width, height))
      return error;
    png_set_expand(png);
    png_set_gray_to_rgb(png);
    png_set_add_alpha(png, UINT16_MAX, PNG_FILLER_AFTER);
    png_set_interlace_handling(png);
    png_read_update_info(png, info);
    const bool isDeep = png_get_bit_depth(png, info) == 16;
    const auto rowBytes = static_cast<int64_t>(png_get_rowbytes(png, info));
    std::vector<uint8_t> rgba(rowBytes * height);
    std::vector<uint8_t *> rows(height);
    for (auto [index, row] : llvm::enumerate(rows))
      row = &rgba[rowBytes * index];
    png_read_image(png, rows.data());

    Photo photo(width, height, isDeep ? UINT16_MAX : UINT8_MAX);
    auto levelAt = [&](size_t index) {
      return isDeep ? llvm::support::endian::read16be(&rgba[2 * index]) : rgba[index];
    };
    for (auto [index, level] : llvm::enumerate(photo.levels)) {
      const size_t pixel = index / 3 * 4;
      level = photo.white - dimmed(photo.white - levelAt(pixel + index % 3), levelAt(pixel + 3), photo.white);
    }
    png_uint_32 size = 0;
    png_bytep exif = nullptr;
    png_get_eXIf_1(png, info, &size, &exif);
    return upright(std::move(photo), llvm::toStringRef(ArrayRef(exif, size)));
  }

private:
  [[noreturn]] static void complain(png_structp, const char *message) { throw std::runtime_error(message); }
  static void read(png_structp png, uint8_t *out, size_t count) {
    StringRef &rest = *static_cast<StringRef *>(png_get_io_ptr(png));
    if (count > rest.size())
      complain(png, "the file is truncated");
    llvm::copy(rest.take_front(count), out);
    rest = rest.drop_front(count);
  }

  StringRef rest;
  png_structp png =
      png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, complain, [](png_structp, const char *) {});
  png_infop info = png_create_info_struct(png);
};

Expected<Photo> decodePng(StringRef bytes) {
  try {
    return PngDecoder(bytes).decode();
  } catch (const std::runtime_error &error) {
    return fail(error.what());
  }
}

Expected<Photo> decodeJpeg(StringRef bytes) {
  const std::unique_ptr<void, decltype(&tjDestroy)> decoder(tjInitDecompress(), tjDestroy);
  // Stray bytes and the like give a warning, and the whole picture. A file that ends early does not.
  std::string message;
  auto hasFailed = [&](int status) {
    message = tjGetErrorStr2(decoder.get());
    return status != 0 && (tjGetErrorCode(decoder.get()) == TJERR_FATAL ||
                           StringRef(message).contains_insensitive("premature end"));
  };
  int width = 0, height = 0, subsampling = 0, colours = 0;
  if (hasFailed(tjDecompressHeader3(decoder.get(), bytes.bytes_begin(), bytes.size(), &width, &height, &subsampling,
                                    &colours)))
    return fail(message);
  if (Error error = width < 1 ? fail("it holds no picture") : checkSize(width, height))
    return error;
  Photo photo(width, height, UINT8_MAX);
  const bool isForPrint = colours == TJCS_CMYK || colours == TJCS_YCCK;
  std::vector<uint8_t> stored((isForPrint ? 4 : 3) * photo.width * photo.height);
  if (hasFailed(tjDecompress2(decoder.get(), bytes.bytes_begin(), bytes.size(), stored.data(), width, 0, height,
                              isForPrint ? TJPF_CMYK : TJPF_RGB, 0)))
    return fail(message);
  // Inks are stored inverted: 255 is none.
  for (auto [index, level] : llvm::enumerate(photo.levels))
    level = isForPrint ? dimmed(stored[index / 3 * 4 + index % 3], stored[index / 3 * 4 + 3], UINT8_MAX)
                       : stored[index];
  return upright(std::move(photo), exifOfJpeg(bytes));
}

/// The mean of the pixels that fall into one of `width` by `height` cells. A channel of -1 is the brightness.
double cellOf(const Photo &image, int64_t x, int64_t y, int64_t width, int64_t height, int64_t channel) {
  const int64_t left = x * image.width / width, right = std::max(left + 1, (x + 1) * image.width / width);
  const int64_t top = y * image.height / height, bottom = std::max(top + 1, (y + 1) * image.height / height);
  double sum = 0;
  for (int64_t row = top; row < bottom; ++row)
    for (int64_t column = left; column < right; ++column) {
      const uint16_t *pixel = &image.levels[3 * (row * image.width + column)];
      sum += channel >= 0 ? pixel[channel] : 0.299 * pixel[0] + 0.587 * pixel[1] + 0.114 * pixel[2];
    }
  return sum / static_cast<double>((right - left) * (bottom - top));
}

} // namespace

bool isImagePath(StringRef path) {
  // Those that cannot be read are listed too, so that they get an error rather than being passed over.
  return llvm::is_contained({".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".avif", ".bmp", ".dng", ".gif", ".heic",
                             ".heif", ".jp2", ".jxl", ".pgm", ".ppm", ".tif", ".tiff", ".webp"},
                            llvm::sys::path::extension(path).lower());
}

Expected<Photo> loadPhoto(StringRef path) {
  auto file = Buffer::open(path);
  if (!file)
    return inContext(file.takeError(), path, "cannot read the image: ");
  const StringRef bytes = (*file)->bytes();
  const bool isPng = bytes.starts_with("\x89PNG");
  if (!isPng && !bytes.starts_with("\xFF\xD8"))
    return failAt(path, "cannot read the image: it is neither a PNG nor a JPEG");
  auto image = isPng ? decodePng(bytes) : decodeJpeg(bytes);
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

Expected<ImageLayout> ImageLayout::of(const Type &type) {
  auto isChannels = [&](int64_t axis) { return type.dim(axis).is(1) || type.dim(axis).is(3); };
  const ElementType element = type.elementType();
  if ((type.rank() != 3 && type.rank() != 4) || (!isChannels(-1) && !isChannels(-3)) ||
      !(isReal(element) || isInteger(element)))
    return fail("it is " + type.str() +
                    ", but an image needs a height, a width, and 1 or 3 channels before or after them",
                "--test-shape gives the shape of a dynamic input");
  return isChannels(-1) ? ImageLayout{-1, -3, -2} : ImageLayout{-3, -2, -1};
}

Expected<Tensor> tensorOf(const Photo &photo, ElementType element, ArrayRef<int64_t> dims,
                          const ImageLayout &layout, const PixelFormat &format) {
  const ArrayRef<double> mean = format.mean, deviation = format.deviation;
  const int64_t count = detail::elementCount(dims).value_or(INT64_MAX);
  if (count > 3 * maxPixels)
    return fail("it is too large for an image");
  const bool isLast = layout.hasChannelsLast();
  const int64_t channels = dims.end()[layout.channels], height = dims.end()[layout.height],
                width = dims.end()[layout.width];
  for (const ArrayRef<double> numbers : {mean, deviation}) {
    if (!numbers.empty() && !isReal(element))
      return fail("it takes " + nameOf(element) + ", so a mean and a deviation cannot be applied to the picture");
    if (numbers.size() > 1 && std::ssize(numbers) != channels)
      return fail("it has " + Twine(channels) + " channels, but the mean or the deviation has " +
                  Twine(numbers.size()) + " numbers");
  }
  if (!llvm::all_of(deviation, [](double number) { return number > 0; }))
    return fail("the deviation of a picture must be positive");
  auto ofChannel = [](ArrayRef<double> numbers, int64_t channel, double fallback) {
    return numbers.empty() ? fallback : numbers[channel % numbers.size()];
  };
  const bool fitsLevels = bitWidth(element) > 16 || element == ElementType::UInt16;
  std::vector<double> values(count);
  for (auto [index, value] : llvm::enumerate(values)) {
    const int64_t at = static_cast<int64_t>(index) % (channels * height * width);
    const int64_t pixel = isLast ? at / channels : at % (height * width),
                  channel = isLast ? at % channels : at / (height * width);
    const int64_t stored = format.hasBlueFirst ? 2 - channel : channel;
    value = cellOf(photo, pixel % width, pixel / width, width, height, channels == 1 ? -1 : stored);
    if (isReal(element))
      value = (value / photo.white - ofChannel(mean, channel, 0)) / ofChannel(deviation, channel, 1);
    else
      value = std::round(fitsLevels ? value : value * UINT8_MAX / photo.white) +
              (element == ElementType::Int8 ? INT8_MIN : 0);
  }
  return Tensor::ofReals(element, dims, values);
}

} // namespace onnxopt
