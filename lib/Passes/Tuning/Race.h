// Times forms of one model against each other, in the deployment backend.
#pragma once

#include "Tuning/Windows.h"

namespace onnxopt::tuning {

/// A loaded model that has run once.
struct Contestant {
  std::unique_ptr<runtime::Runner> runner;
  Feed feed;
  runtime::Outputs outputs;
};

class Race {
public:
  explicit Race(PassContext &context);

  /// Fails if the runtime does not run it.
  Expected<Contestant> enter(const Model &model, Feed feed);
  /// One that is clearly slower than `holder` gets few runs.
  Expected<runtime::Timings> run(const Contestant &holder, const Contestant &challenger);

private:
  std::shared_ptr<runtime::Backend> backend;
  unsigned threads;
  /// As large as the model's weights, up to the size of a processor's caches.
  std::vector<char> ballast;
};

/// The largest difference between the outputs, as a share of the largest finite value. Infinite if they do not pair
/// up.
double errorBetween(const Contestant &first, const Contestant &second);

} // namespace onnxopt::tuning
