// Some of the samples of another source.
#pragma once

#include <onnxopt/Toolkit/Samples.h>

namespace onnxopt::compression {

class Subset final : public samples::Source {
public:
  Subset(samples::Source &all, std::vector<size_t> indices) : all(all), indices(std::move(indices)) {}
  /// At most `count`, from all over it.
  static Subset spreadOver(samples::Source &all, size_t count) {
    count = std::min(count, all.size());
    std::vector<size_t> indices(count);
    // Each lies elsewhere in its stretch, in case the samples repeat in a cycle.
    for (size_t stretch = 0; stretch < count; ++stretch)
      indices[stretch] = stretch * all.size() / count + stretch / 2 % (all.size() / count);
    return {all, std::move(indices)};
  }

  size_t size() const override { return indices.size(); }
  std::string nameOf(size_t index) const override { return all.nameOf(indices[index]); }
  Expected<Feed> read(size_t index) override { return all.read(indices[index]); }

private:
  samples::Source &all;
  std::vector<size_t> indices;
};

} // namespace onnxopt::compression
