#include "Runtime/SpareWorker.h"

#include "onnxopt/Runtime/Backend.h"

#include <llvm/Support/BuryPointer.h>
#include <llvm/Support/Process.h>

#include <atomic>

namespace onnxopt::runtime {
namespace {

struct Spare {
  std::vector<std::string> commandLine;
  std::unique_ptr<ChildProcess> process;
  llvm::sys::Process::Pid owner;
};

std::atomic<bool> keepsSpare = false;
/// Without a mutex, which a fork could copy while it is locked. The last one is not destroyed: it ends with its
/// parent.
std::atomic<Spare *> waitingSpare = nullptr;

std::unique_ptr<Spare> exchangeSpare(std::unique_ptr<Spare> next) {
  std::unique_ptr<Spare> last(waitingSpare.exchange(next.release()));
  // After a fork it is the parent's, so it must be neither used nor killed.
  if (last && last->owner != llvm::sys::Process::getProcessId())
    llvm::BuryPointer(std::exchange(last, nullptr));
  return last;
}

} // namespace

void keepSpareWorker() { keepsSpare = true; }

void offerSpareWorker(const std::vector<std::string> &commandLine, std::unique_ptr<ChildProcess> process) {
  if (keepsSpare)
    exchangeSpare(
        std::make_unique<Spare>(Spare{commandLine, std::move(process), llvm::sys::Process::getProcessId()}));
}

std::unique_ptr<ChildProcess> takeSpareWorker(const std::vector<std::string> &commandLine) {
  const std::unique_ptr<Spare> spare = exchangeSpare(nullptr);
  return spare && spare->commandLine == commandLine ? std::move(spare->process) : nullptr;
}

} // namespace onnxopt::runtime
