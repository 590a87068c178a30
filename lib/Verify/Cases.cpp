#include "Verify/Cases.h"

#include "IO/SplitText.h"
#include "Support/Buffer.h"
#include "Support/Path.h"

namespace onnxopt::verify {
namespace {

namespace fs = std::filesystem;

Error addCase(Expected<std::unique_ptr<Model>> model, std::vector<Instance> &cases) {
  if (!model)
    return model.takeError();
  if (std::optional<Instance> instance = Instance::of(std::move(*model)))
    cases.push_back(std::move(*instance));
  return Error::success();
}

Error addCasesOf(const fs::path &file, std::vector<Instance> &cases) {
  if (file.extension() == ".onnx")
    return addCase(loadModel(file.string()), cases);
  auto buffer = Buffer::open(file.string());
  if (!buffer)
    return inContext(buffer.takeError(), file.string(), "cannot read: ");
  Error errors = Error::success();
  for (const TextPart &part : splitText((*buffer)->bytes(), file.string()))
    errors =
        llvm::joinErrors(std::move(errors), addCase(parseModel(part.text, Format::Text, part.location), cases));
  return errors;
}

} // namespace

std::string testsBeside(StringRef plugin) {
  const fs::path folder = fs::absolute(toPath(plugin)).lexically_normal().parent_path();
  for (const fs::path &parent : {folder, folder.parent_path(), fs::path()})
    for (const char *name : {"test", "tests"})
      if (std::error_code ignored; fs::is_directory(parent / name, ignored))
        return (parent / name).string();
  return "";
}

Expected<std::vector<Instance>> readCases(StringRef path) {
  std::vector<Instance> cases;
  std::error_code cause;
  if (!fs::is_directory(toPath(path), cause)) {
    Error errors = addCasesOf(toPath(path), cases);
    if (cases.empty() && errors)
      return errors;
    llvm::consumeError(std::move(errors));
  } else {
    std::set<fs::path> files;
    for (fs::recursive_directory_iterator at(toPath(path), fs::directory_options::skip_permission_denied, cause),
         end;
         !cause && at != end; at.increment(cause))
      if (llvm::is_contained({".onnxtxt", ".test", ".onnx"}, at->path().extension()) && at->is_regular_file(cause))
        files.insert(at->path());
    for (const fs::path &file : files)
      llvm::consumeError(addCasesOf(file, cases));
  }
  if (cases.empty())
    return failAt(
        path, "there is no model here whose inputs are tensors, and whose tensors have at most 65,536 elements");
  return cases;
}

} // namespace onnxopt::verify
