// Shrinks the file that each line of standard input names, in place, and answers with a line of JSON: how often
// each rewrite was made, or the error. It spares the generator's harness a start-up for each model.
#include "Shrink.h"

#include <llvm/Support/JSON.h>

#include <iostream>

using namespace onnxopt;

static Expected<RunResult> shrinkFile(StringRef path) {
  auto model = loadModel(path);
  auto result = model ? shrink(**model) : model.takeError();
  if (Error error = result ? saveModel(**model, path).takeError() : Error::success())
    return error;
  return result;
}

int main() {
  for (std::string path; std::getline(std::cin, path); llvm::outs().flush()) {
    auto result = shrinkFile(path);
    if (!result) {
      llvm::outs() << llvm::json::Value(llvm::toString(result.takeError())) << '\n';
      continue;
    }
    llvm::json::Object counts;
    for (const auto &[name, count] : result->rewrites)
      counts[name] = count;
    llvm::outs() << llvm::json::Value(std::move(counts)) << '\n';
  }
}
