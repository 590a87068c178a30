#include "Report/Census.h"

#include "Analysis/ShapeAnalysis.h"
#include "Analysis/Work.h"

namespace onnxopt {
namespace {

constexpr size_t numLargest = 5;

} // namespace

int64_t countNodes(const Model &model) {
  int64_t nodes = 0;
  model.walk([&](Graph &graph) { nodes += static_cast<int64_t>(graph.numNodes()); });
  return nodes;
}

Census::Census(const Model &model)
    : producer(model.producer()), irVersion(model.irVersion()), opsets(model.opsets()),
      notes(documentation::notesOf(&model)), features(model) {
  const Graph &main = model.graph();
  for (const Value *input : main.inputs())
    if (!input->isInitializer())
      inputs.push_back({input->name().str(), input->statedType()});
  for (auto [index, output] : llvm::enumerate(main.outputs()))
    outputs.push_back({output->name().str(), main.statedOutputType(index)});

  auto count = [&](const Value &value, const Tensor &tensor) {
    parameters += tensor.numElements();
    weightBytes[tensor.elementType()] += tensor.byteSize();
    auto place =
        llvm::partition_point(largestTensors, [&](const Entry &each) { return each.bytes >= tensor.byteSize(); });
    if (place - largestTensors.begin() == numLargest)
      return;
    largestTensors.insert(
        place, {(value.name().empty() ? value.origin() : value.name()).str(), tensor.type(), tensor.byteSize()});
    largestTensors.resize(std::min(largestTensors.size(), numLargest));
  };
  model.walk([&](Graph &graph) {
    for (const Value *value : graph.initializers())
      count(*value, value->initializer() ? value->initializer() : value->sparseInitializer()->values);
    for (const Node &node : graph.nodes()) {
      ++operators[node.qualifiedOpType()];
      if (node.opType() == "Constant" && node.result() && !node.attributes().empty())
        for (const Tensor &tensor : node.attributes()[0].tensors())
          count(*node.result(), tensor);
    }
    nodes += static_cast<int64_t>(graph.numNodes());
  });
}

void Census::analyse(const Model &model) {
  ShapeAnalysis shapes(model);
  multiplyAdds = 0;
  std::string expressions;
  for (const Node &node : model.graph().nodes()) {
    multiplyAdds = multiplyAdds + multiplyAddsOf(node, shapes);
    const Shape *contents = shapes.contentsOf(node.result());
    if (!contents || constants(*contents) || !llvm::all_of(*contents, std::mem_fn(&Dim::isNameable)))
      continue;
    ++shapeNodes;
    for (const Dim &dim : isOp(node, "Shape") ? ArrayRef(*contents) : ArrayRef<Dim>())
      expressions += dim.str() + " ";
  }
  for (const Entry &input : inputs)
    for (const Dim &dim : input.type.shape())
      if (!dim.name().empty() && StringRef(expressions).contains(dim.name()) &&
          !llvm::is_contained(shapeDims, dim.name()))
        shapeDims.push_back(dim.name().str());
}

} // namespace onnxopt
