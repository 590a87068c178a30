// Takes ZipMap off the outputs of a classifier: a sequence of maps from class to probability becomes the matrix of
// probabilities, under the same name.
#include "onnxopt/Plugin.h"

#include <llvm/ADT/StringExtras.h>

namespace onnxopt {
namespace {

const Node *zipMapBehind(const Value *output) {
  while (const Node *identity = producerOf(output, "Identity"))
    output = identity->operand(0);
  const Node *node = output->producer();
  return node && node->qualifiedOpType() == "ai.onnx.ml.ZipMap" && node->operand(0) ? node : nullptr;
}

std::vector<std::string> classesOf(const Node &zipMap) {
  if (const Attribute *texts = zipMap.attribute("classlabels_strings"); texts && !texts->strings().empty())
    return texts->strings();
  std::vector<std::string> classes;
  for (const int64_t label : zipMap.intsAttribute("classlabels_int64s"))
    classes.push_back(std::to_string(label));
  return classes;
}

struct DropZipMap : ModelPass {
  static constexpr PassInfo info{"drop-zipmap", "Give a classifier's probabilities as a matrix instead of maps",
                                 Numerics::Exact, true};

  Error run(Model &model, PassContext &context) override {
    Ports outputs = portsOf(model.graph().outputs());
    if (llvm::none_of(model.graph().outputs(), zipMapBehind))
      return fail("no output comes from a ZipMap");
    for (Editor::Port &port : outputs) {
      const Node *zipMap = zipMapBehind(port.value);
      if (!zipMap)
        continue;
      constexpr size_t maxListed = 10;
      const std::vector<std::string> classes = classesOf(*zipMap);
      port.value = zipMap->operand(0);
      const Type known = typeAsOutput(*port.value, context.shapes());
      Shape shape = {known.dim(0), std::ssize(classes)};
      port.type = Type::tensor(ElementType::Float, ArrayRef(shape).drop_front(known.rank() == 1 ? 1 : 0));
      context.note("the columns of " + quote(port.name) + " are the classes " +
                   llvm::join(ArrayRef(classes).take_front(maxListed), ", ") +
                   (classes.size() > maxListed ? ", ..." : ""));
    }
    return buildOrFail(context, info.name, [&](Rewriter &rewriter) { rewriter.setInterface(nullptr, &outputs); });
  }
};

} // namespace

void registerDropZipMap(Registry &registry) { registry.addPass<DropZipMap>(); }

} // namespace onnxopt
