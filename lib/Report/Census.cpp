#include "Report/Census.h"

#include "Analysis/InlinedCopy.h"
#include "IR/Polynomial.h"
#include "onnxopt/Analysis/Liveness.h"

namespace onnxopt {
namespace {

constexpr size_t numLargest = 5;

void addLoad(const Model &model, Shapes &shapes, Census &census) {
  AnalysisManager analyses(model, [&]() -> Shapes & { return shapes; });
  const auto sizes = analyses.get<TypicalSizes>();
  const auto costs = analyses.get<Costs>();
  const auto liveness = analyses.get<Liveness>();
  const Liveness::Peak peak = liveness->peakOf(model.graph());
  Census::Load &load = census.load.emplace(sizes->describe());
  load.peakBytes = peak.bytes;
  load.hasAllSizes = liveness->isComplete();
  load.peakNode = peak.node ? peak.node->describe() : "";
  census.multiplyAdds = 0;
  load.layers.reserve(model.graph().numNodes());
  for (const Node &node : model.graph().nodes()) {
    const Cost cost = costs->of(node);
    // An operator without a row is counted apart.
    if (ops::rowOf(node))
      census.multiplyAdds = census.multiplyAdds + cost.multiplyAdds;
    if (cost.multiplyAdds.is(0) && cost.bytesMoved.is(0))
      continue;
    const StringRef name = node.name().empty() && node.result() ? node.result()->name() : node.name();
    const Census::Layer &layer =
        load.layers.emplace_back(name.str(), node.qualifiedOpType(), sizes->valueOf(cost.multiplyAdds),
                                 sizes->valueOf(cost.bytesMoved), liveness->bytesLiveAt(node));
    load.multiplyAdds = detail::addBounds(load.multiplyAdds, layer.multiplyAdds.value_or(0));
    load.bytesMoved = detail::addBounds(load.bytesMoved, layer.bytesMoved.value_or(0));
    load.numUncounted += layer.multiplyAdds && layer.bytesMoved ? 0 : 1;
  }
}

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

std::vector<Census::Layer> Census::Load::dearestLayers(size_t count) const {
  auto shareOf = [](std::optional<int64_t> part, int64_t whole) {
    return static_cast<double>(part.value_or(0)) / static_cast<double>(std::max<int64_t>(whole, 1));
  };
  std::vector<Layer> sorted = layers;
  std::ranges::stable_sort(sorted, std::greater(), [&](const Layer &layer) {
    return shareOf(layer.multiplyAdds, multiplyAdds) + shareOf(layer.bytesMoved, bytesMoved);
  });
  sorted.resize(std::min(count, sorted.size()));
  return sorted;
}

void Census::analyse(const Model &model, bool wantsLoad, std::shared_ptr<FactTable> facts) {
  model.settleNames();
  ShapeAnalysis shapes(model, std::move(facts));
  const bool hasDefaults = llvm::any_of(model.graph().inputs(), std::mem_fn(&Value::isInitializer));
  if (wantsLoad && model.functions().empty() && !hasDefaults) {
    addLoad(model, shapes, *this);
  } else if (wantsLoad) {
    InlinedCopy inlined(model);
    inlined.model().settleNames();
    addLoad(inlined.model(), inlined.shapes(), *this);
  }
  std::string expressions;
  for (const Node &node : model.graph().nodes()) {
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
