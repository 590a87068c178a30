// Each line of standard input has a file, passes and a target, between tabs. It runs them on the file, in place,
// and answers with a line of JSON: how often each rewrite was made and the warnings, or the error. That spares the
// generator's harness a start-up for each model.
#include "Pipelines.h"

#include <llvm/Support/JSON.h>

#include <iostream>

using namespace onnxopt;

static Expected<RunResult> optimizeFile(const std::string &path, const std::string &passes,
                                        const std::string &target, llvm::json::Array &warnings) {
  auto model = loadModel(path);
  if (!model)
    return model.takeError();
  auto result = runPasses(
      passes, **model,
      [&](const Diagnostic &diagnostic) {
        if (diagnostic.severity == Severity::Warning)
          warnings.push_back(diagnostic.message);
      },
      target);
  if (!result)
    return result;
  // A file that is replaced would be synced to the disk first.
  std::remove(path.c_str());
  if (Error error = saveModel(**model, path).takeError())
    return error;
  return result;
}

int main() {
  for (std::string line; std::getline(std::cin, line); llvm::outs().flush()) {
    const auto [path, rest] = StringRef(line).split('\t');
    const auto [passes, target] = rest.split('\t');
    llvm::json::Array warnings;
    auto result = optimizeFile(path.str(), passes.str(), target.str(), warnings);
    if (!result) {
      llvm::outs() << llvm::json::Value(llvm::toString(result.takeError())) << '\n';
      continue;
    }
    llvm::json::Object counts;
    for (const auto &[name, count] : result->rewrites)
      counts[name] = count;
    llvm::outs() << llvm::json::Value(
                        llvm::json::Object{{"rewrites", std::move(counts)}, {"warnings", std::move(warnings)}})
                 << '\n';
  }
}
