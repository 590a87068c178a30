#include "Report/Pictures.h"

#include <algorithm>
#include <cmath>

namespace onnxopt {
namespace {

constexpr int64_t minSide = 8, maxSide = 768;

/// Where the pixels of a picture lie in a tensor. The channels of a feature map are set out as two rows of tiles.
struct Geometry {
  int64_t height, width, channels;
  bool isLast;

  bool isMap() const { return channels != 1 && channels != 3; }
  int64_t tilesDown() const { return isMap() && channels >= 4 ? 2 : 1; }
  int64_t step() const { return (std::max(height, width) * (isMap() ? 2 : 1) + maxSide - 1) / maxSide; }

  /// Calls `paint` with each pixel and the indices of its red, green and blue.
  template <typename Paint> Image draw(Paint paint) const {
    const int64_t across = (width + step() - 1) / step(), down = (height + step() - 1) / step();
    Image image(across * (isMap() ? 2 : 1), down * tilesDown());
    for (int64_t y = 0; y < image.height; ++y)
      for (int64_t x = 0; x < image.width; ++x) {
        const int64_t pixel = y % down * step() * width + x % across * step();
        std::array<int64_t, 3> indices = {};
        for (int64_t colour = 0; colour < 3; ++colour) {
          const int64_t channel = channels == 3 ? colour : y / down * 2 + x / across;
          indices[colour] = isLast ? pixel * channels + channel : channel * height * width + pixel;
        }
        paint(image.at(x, y), indices);
      }
    return image;
  }
};

std::optional<Geometry> geometryOf(ArrayRef<int64_t> dims) {
  if (dims.size() != 3 && dims.size() != 4)
    return std::nullopt;
  const ArrayRef<int64_t> d = dims.take_back(3);
  // With three axes, a first one of length 1 is more likely a batch of sequences.
  auto isColour = [&](int64_t length) { return length == 3 || (length == 1 && dims.size() == 4); };
  const Geometry geometry = isColour(d[2]) ? Geometry{d[0], d[1], d[2], true} : Geometry{d[1], d[2], d[0], false};
  const int64_t least = geometry.isMap() ? minSide : 2;
  const bool isPicture =
      dims.size() == 4 || (geometry.channels == 3 && geometry.height >= minSide &&
                           geometry.width <= 2 * geometry.height && geometry.height <= 2 * geometry.width);
  return isPicture && std::min(geometry.height, geometry.width) >= least ? std::optional(geometry) : std::nullopt;
}

double errorOf(double wanted, double got) {
  if (wanted == got || (std::isnan(wanted) && std::isnan(got)))
    return 0;
  return std::isfinite(wanted - got) ? std::abs(wanted - got) : INFINITY;
}

uint8_t byteOf(double fraction) {
  return std::isnan(fraction) ? 0 : std::lround(255 * std::clamp(fraction, 0.0, 1.0));
}

} // namespace

std::optional<Pictures> picturesOf(const Tensor &wanted, const Tensor &got) {
  const auto geometry = wanted.numElements() == 0 ? std::nullopt : geometryOf(wanted.dims());
  if (!geometry)
    return std::nullopt;
  const std::vector<double> a = wanted.reals(), b = got.reals();
  double low = INFINITY, high = -INFINITY, worst = 0;
  geometry->draw([&](uint8_t *, const auto &indices) {
    for (int64_t index : indices) {
      low = std::isfinite(a[index]) ? std::min(low, a[index]) : low;
      high = std::isfinite(a[index]) ? std::max(high, a[index]) : high;
      worst = std::isfinite(errorOf(a[index], b[index])) ? std::max(worst, errorOf(a[index], b[index])) : worst;
    }
  });
  auto plain = [&](const std::vector<double> &values) {
    return geometry->draw([&](uint8_t *pixel, const auto &indices) {
      for (int64_t index : indices)
        *pixel++ = byteOf((values[index] - low) / (high - low));
    });
  };
  Image difference = geometry->draw([&](uint8_t *pixel, const auto &indices) {
    double error = 0;
    for (int64_t index : indices)
      error = std::max(error, errorOf(a[index], b[index]));
    // From black through red and yellow to white.
    for (int colour = 0; colour < 3; ++colour)
      pixel[colour] = byteOf(3 * error / worst - colour);
  });
  std::string caption = geometry->channels == 3 ? "colour" : "grey";
  if (geometry->isMap())
    caption = "first " + std::to_string(2 * geometry->tilesDown()) + " channels";
  return Pictures{plain(a), plain(b), std::move(difference), caption, worst};
}

std::vector<double> errorProfile(const Tensor &wanted, const Tensor &got, size_t count) {
  const std::vector<double> a = wanted.reals(), b = got.reals();
  std::vector<double> profile(std::min(count, a.size()));
  for (size_t index = 0; index < a.size(); ++index) {
    double &largest = profile[index * profile.size() / a.size()];
    largest = std::max(largest, errorOf(a[index], b[index]));
  }
  return profile;
}

} // namespace onnxopt
