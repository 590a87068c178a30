#include "Compression/Transform/Survey.h"

#include "Compression/Find/Matrix.h"

#include <cmath>

namespace onnxopt::compression {
namespace {

constexpr size_t enoughSamples = 16;

class Surveyor final : public samples::Observer {
public:
  Surveyor(Survey &survey, size_t numSamples, PassContext &context)
      : survey(survey), numSamples(static_cast<double>(numSamples)), context(context) {}

  void see(size_t position, const Tensor &tensor) override {
    Extremes &extremes = survey.begin()[static_cast<ptrdiff_t>(position)].second;
    if (tensor.numElements() == 0)
      return;
    const auto axis = extremes.axis ? normalizeAxis(*extremes.axis, tensor.rank()) : std::nullopt;
    const int64_t count = axis ? tensor.dims()[*axis] : 1;
    const int64_t run = axis ? productOf(tensor.dims().drop_front(*axis + 1)) : tensor.numElements();
    extremes.channels.resize(count);
    extremes.numElements += static_cast<double>(tensor.numElements()) / numSamples;
    numbers.resize(tensor.numElements());
    readFloats(tensor, 0, numbers);
    extremes.holdsOnly0And1 &= llvm::all_of(numbers, [](float number) { return number == 0 || number == 1; });
    for (ArrayRef<float> rest = numbers; !rest.empty();)
      for (Range &channel : extremes.channels) {
        for (const double number : rest.take_front(run))
          if ((number < channel.low || number > channel.high) && std::isfinite(number) && number >= extremes.floor)
            channel = {std::min(channel.low, number), std::max(channel.high, number)};
        rest = rest.drop_front(run);
      }
  }
  void finish(size_t) override {}
  void progress(double share) override { context.progress("comparing the channels", share); }

private:
  Survey &survey;
  const double numSamples;
  PassContext &context;
  std::vector<float> numbers;
};

} // namespace

Range Extremes::rangeAfter(ArrayRef<double> factors, Range bounds) const {
  Range all;
  for (auto [index, channel] : llvm::enumerate(channels))
    all = all.joinedWith(channel.within(bounds).times(factors.empty() ? 1 : 1 / factors[index]));
  return all;
}

Error takeSurvey(Survey &survey, samples::Source &source, PassContext &context) {
  if (survey.empty())
    return Error::success();
  const auto watches =
      llvm::map_to_vector(llvm::make_first_range(survey), [](Value *value) { return samples::Watch{value, 0}; });
  samples::Subset few = samples::Subset::spreadOver(source, enoughSamples);
  Surveyor surveyor(survey, few.size(), context);
  return samples::watchInStages(context.model(), few, watches, surveyor);
}

} // namespace onnxopt::compression
