// The commands with which --info ends.
#include "Check/Blame/Blame.h"
#include "Report/Console.h"
#include "Report/Report.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>

namespace onnxopt {
namespace {

struct Advice {
  std::string purpose, flags;
};

bool hasOnly(StringRef word, StringRef marks) {
  return !word.empty() && llvm::all_of(word, [&](char c) { return llvm::isAlnum(c) || marks.contains(c); });
}

std::string forShell(StringRef word) { return hasOnly(word, "_-./:,=") ? word.str() : shellWord(word); }

std::string forYaml(StringRef name) {
  const bool isPlain = hasOnly(name, "_./") && llvm::isAlpha(name.front());
  return isPlain ? name.str() : llvm::formatv("{0}", llvm::json::Value(jsonText(name))).str();
}

/// Empty unless all inputs have a first axis of 1, and are otherwise fixed.
std::string flagsForAnyBatch(const Census &census) {
  constexpr size_t maxInputs = 4;
  SmallVector<std::string> flags;
  for (const Census::Entry &input : census.inputs) {
    if (input.type.rank() < 2 || !input.type.dim(0).is(1) || !input.type.staticShape() || flags.size() == maxInputs)
      return "";
    const auto rest = llvm::map_range(input.type.shape().drop_front(), std::mem_fn(&Dim::str));
    flags.push_back("--input-shape=" + forShell(input.name + ":batch," + llvm::join(rest, ",")));
  }
  return llvm::join(flags, " ");
}

std::optional<Advice> adviceOnCompression(const Features &features) {
  constexpr uint64_t leastBytes = 1 << 20;
  if (features.productBytes + features.convolutionBytes < leastBytes)
    return std::nullopt;
  constexpr StringRef lossIsLess = "; with --samples=DIR it loses less";
  if (features.convolutionBytes > features.productBytes)
    return Advice{"a quarter of the bytes; with --samples=DIR, the preset int8 is faster too",
                  "--target=onnxruntime --pipeline=w8"};
  if (features.hasCache)
    return Advice{("4-bit weights, for faster tokens" + lossIsLess).str(), "--target=onnxruntime --pipeline=w4"};
  return Advice{("a quarter of the bytes, and faster" + lossIsLess).str(),
                "--target=onnxruntime --pipeline=dynamic-int8"};
}

std::vector<Advice> adviceOn(const Census &census) {
  const Features &features = census.features;
  auto afterStep = [](const std::string &step) { return "-p " + shellWord(step) + " --pipeline=shrink"; };
  std::vector<Advice> advice = {{"a smaller graph with the same results", "--pipeline=shrink"}};
  if (features.unfusedAttention != 0)
    advice.push_back({"fuse " + counted(features.unfusedAttention, "attention block"), "--pipeline=transformer"});
  if (const std::optional<Advice> compression = adviceOnCompression(features))
    advice.push_back(*compression);
  if (const std::string flags = flagsForAnyBatch(census); !flags.empty())
    advice.push_back({"take any batch size", flags + " --pipeline=shrink"});
  if (!features.branchingInput.empty())
    advice.push_back({"keep one branch of the If",
                      afterStep("bind-inputs: {values: {" + forYaml(features.branchingInput) + ": true}}") +
                          " -p prune-inputs"});
  if (!features.pictureInput.empty())
    advice.push_back({"take a camera's bytes; add the mean and std that the model was trained with",
                      afterStep("preprocess: {input: " + forYaml(features.pictureInput) +
                                ", type: uint8, layout: NHWC, divide: 255}")});
  if (census.operators.contains("ai.onnx.ml.ZipMap"))
    advice.push_back({"give probabilities as a matrix", afterStep("drop-zipmap")});
  for (const ElementType type : {ElementType::Float16, ElementType::Double})
    if (census.weightBytes.contains(type) && census.weightBytes.at(type) > census.bytes / 2)
      advice.push_back({("suit a runtime without " + nameOf(type)).str(),
                        afterStep(("convert-types: {" + nameOf(type) + ": float}").str())});
  return advice;
}

} // namespace

void printAdvice(const Report &report, llvm::raw_ostream &out) {
  // After a pipeline, the model that is described is not the input.
  const bool isInput = !report.hasRewritten && report.input != "<stdin>";
  const std::string &path = report.output.empty() ? report.input : report.output;
  const std::string model =
      isInput || !report.output.empty() ? forShell(path.starts_with('-') ? "./" + path : path) : "MODEL";
  const char *ending = report.after->features.hasCustomOperator ? " -o result.onnx" : " --check -o result.onnx";
  out << "worth trying:\n";
  for (const Advice &advice : adviceOn(*report.after))
    out << "  # " << advice.purpose << '\n'
        << escapeForDisplay("  onnx-opt " + model + " " + advice.flags + ending) << '\n';
}

} // namespace onnxopt
