#include "onnxopt/Support/Parallel.h"

#include "Support/Interruption.h"
#include "onnxopt/Support/ScopeExit.h"

#include <llvm/Support/Parallel.h>

#include <atomic>
#include <future>

namespace onnxopt::parallel {
namespace {

thread_local unsigned limit = 0;

} // namespace

unsigned threadCount() { return limit != 0 ? limit : llvm::parallel::strategy.compute_thread_count(); }

Limit::Limit(unsigned threads) : before(limit) { limit = threads != 0 ? threads : limit; }

Limit::~Limit() { limit = before; }

void forEachIndex(size_t count, function_ref<void(size_t)> work) {
  const size_t threads = count > 1 ? std::min<size_t>(threadCount(), count) : 1;
  std::atomic<size_t> next = 0;
  auto takeTurns = [&] {
    const Limit noNesting(threads > 1 ? 1 : 0);
    const ScopeExit stopOthers([&] { next = count; });
    for (size_t index = next++; index < count; index = next++) {
      allowInterruption();
      work(index);
    }
  };
  std::vector<std::future<void>> helpers;
  // Where no more threads can be started, a helper is deferred and finds nothing left to do.
  for (size_t started = 1; started < threads; ++started)
    helpers.push_back(std::async(std::launch::async | std::launch::deferred, takeTurns));
  takeTurns();
  for (std::future<void> &helper : helpers)
    helper.get();
}

} // namespace onnxopt::parallel
