// libFuzzer's entry point. Any bytes must be refused, or else print, shrink and give a model that reads back.
#include "Pipelines.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Process.h>

using namespace onnxopt;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const std::string path = "fuzzed-" + std::to_string(llvm::sys::Process::getProcessId()) + ".onnx";
  auto model = llvm::expectedToOptional(parseModel({reinterpret_cast<const char *>(data), size}));
  if (!model)
    return 0;
  dumpModel(**model, llvm::nulls());
  auto require = [](Error error) { error ? llvm::report_fatal_error(std::move(error)) : void(); };
  require(shrink(**model).takeError());
  require(saveModel(**model, path).takeError());
  require(loadModel(path).takeError());
  return 0;
}
