#include "Check/Deployment/Cutter.h"

#include "Check/Running/Scratch.h"
#include "IR/Copies.h"
#include "Ops/Schema.h"
#include "Runtime/Taps.h"
#include "onnxopt/Ops/Operators.h"
#include "onnxopt/Runtime/Evaluate.h"

#include <llvm/ADT/SetVector.h>

namespace onnxopt::deployment {
namespace {

/// A piece takes these as the whole has them.
bool isSource(const Value &value) {
  return value.isInitializer() || (value.isInput() && value.graph().isMain()) ||
         (value.producer() && value.producer()->opType() == "Constant");
}

llvm::SetVector<Value *> readsOf(const Nodes &nodes) {
  llvm::SetVector<Value *> reads;
  for (const Node *node : nodes)
    node->forEachRead([&](Value &read) { reads.insert(&read); });
  return reads;
}

} // namespace

Cutter::Cutter(const Model &whole, Feed feed, const Registry &registry)
    : whole(whole), registry(registry), shapes(whole), feed(std::move(feed)) {
  whole.settleNames();
  whole.graph().walk([&](Graph &graph) {
    for (const Node &node : graph.nodes()) {
      bool readsData = ops::rowOf(node) && !isPure(node);
      node.forEachRead([&](Value &read) { readsData |= !read.isInitializer() && !fromShapes.contains(&read); });
      if (!readsData || isOp(node, "Shape") || isOp(node, "Size"))
        insertAll(fromShapes, node.results());
    }
  });
}

void Cutter::record(const Nodes &nodes) {
  const auto wanted = filterToVector(readsOf(nodes), [&](const Value *value) {
    return !isSource(*value) && !recorded.contains(value) && runtime::canTap(shapes.typeOf(value));
  });
  if (wanted.empty())
    return;
  auto note = [&](size_t index, const Tensor &tensor) {
    // The reference keeps most float16 values in float32.
    const ElementType type = shapes.elementTypeOf(wanted[index]);
    recorded[wanted[index]] =
        type == tensor.elementType() ? tensor : Tensor::ofReals(type, tensor.dims(), tensor.reals());
  };
  // What it cannot compute is not cut.
  if (const auto watcher = llvm::expectedToOptional(runtime::Watcher::create(whole, wanted)))
    llvm::consumeError((*watcher)->run(feed, note));
}

std::optional<Nodes> Cutter::withProducers(Nodes pending, function_ref<bool(const Value &)> isCut) const {
  const Graph &graph = pending.front()->graph();
  llvm::DenseSet<const Node *> taken(pending.begin(), pending.end());
  bool isComplete = true;
  while (!pending.empty()) {
    const Node *node = pending.back();
    pending.pop_back();
    node->forEachRead([&](Value &read) {
      if (isSource(read) || isCut(read))
        return;
      isComplete &= read.producer() && &read.graph() == &graph;
      if (isComplete && taken.insert(read.producer()).second)
        pending.push_back(read.producer());
    });
  }
  Nodes nodes;
  llvm::copy_if(llvm::make_pointer_range(graph.nodes()), std::back_inserter(nodes),
                [&](const Node *node) { return taken.contains(node); });
  return isComplete ? std::optional(nodes) : std::nullopt;
}

std::optional<Piece> Cutter::prefix(size_t count) {
  const auto all = llvm::to_vector_of<const Node *>(llvm::make_pointer_range(whole.graph().nodes()));
  const auto readLater = readsOf({all.begin() + count, all.end()});
  Nodes last;
  SmallVector<Value *> outputs;
  for (const Node *node : ArrayRef(all).take_front(count))
    for (Value *result : node->results()) {
      const bool isFloatData =
          shapes.typeOf(result).isTensor() && isReal(shapes.elementTypeOf(result)) && !isFromShapes(result);
      if (result && !isSource(*result) && (result->isOutput() || (isFloatData && readLater.contains(result)))) {
        outputs.push_back(result);
        last.push_back(node);
      }
    }
  const auto nodes = last.empty() ? std::nullopt : withProducers(last, [](const Value &) { return false; });
  return nodes ? build(*nodes, outputs, /*keepsValueInfo=*/true) : std::nullopt;
}

std::optional<Piece> Cutter::cut(const Nodes &wanted) {
  const auto nodes = withProducers(wanted, [&](const Value &value) { return recorded.contains(&value); });
  if (!nodes)
    return std::nullopt;
  const auto reads = readsOf(*nodes);
  SmallVector<Value *> outputs;
  for (const Node *node : *nodes)
    llvm::copy_if(node->results(), std::back_inserter(outputs), [&](Value *result) {
      return result && result->isUsed() && shapes.typeOf(result).isTensor() &&
             (result->isOutput() || !reads.contains(result));
    });
  return outputs.empty() ? std::nullopt : build(*nodes, outputs, /*keepsValueInfo=*/false);
}

/// Its dynamic axes have plain names, the same for equal lengths.
Type Cutter::typeOfPort(const Value &value, const Tensor &seen) {
  const Type &type = shapes.typeOf(&value);
  if (!type.hasRank())
    return seen.type().withShape(Shape(seen.rank()));
  return type.withShape(llvm::map_to_vector(type.shape(), [&](const Dim &dim) {
    if (dim.isConstant() || !dim.name().empty())
      return dim;
    const size_t number =
        llvm::find_if(dynamicDims, [&](const Dim &each) { return provablyEqual(each, dim); }) - dynamicDims.begin();
    if (number == dynamicDims.size())
      dynamicDims.push_back(dim);
    return Dim::named("length_" + std::to_string(number));
  }));
}

std::optional<Piece> Cutter::build(const Nodes &nodes, ArrayRef<Value *> outputs, bool keepsValueInfo) {
  Excerpt excerpt(whole);
  Piece piece = {nullptr, {}, nodes};
  Feed constants;
  llvm::StringMap<Type> typesAtCut;
  const llvm::DenseSet<const Node *> inside(nodes.begin(), nodes.end());
  for (Value *read : readsOf(nodes)) {
    const std::string name = read->name().str();
    if (inside.contains(read->producer()))
      continue;
    if (!isSource(*read)) {
      const Tensor tensor = recorded.at(read);
      typesAtCut[name] = typeOfPort(*read, tensor);
      excerpt.addInput(*read, typesAtCut[name]);
      Feed &given = isFromShapes(read) ? constants : piece.feed;
      given[name] = tensor;
    } else if (read->producer()) {
      excerpt.addNode(*read->producer());
    } else if (!read->isInput()) {
      excerpt.addInitializer(*read);
    } else {
      excerpt.addInput(*read, read->statedType());
      if (feed.contains(name))
        piece.feed[name] = feed.at(name);
    }
  }
  for (const Node *node : nodes)
    excerpt.addNode(*node);
  for (Value *output : outputs)
    excerpt.addOutput(*excerpt.copyOf(*output));
  piece.model = excerpt.model().clone();

  const bool stands = editCopy(*piece.model, registry, [&](Rewriter &rewriter) {
    Graph &graph = rewriter.model().graph();
    std::vector<Editor::Port> inputs;
    for (Value *input : graph.inputs()) {
      if (const auto constant = constants.find(input->name().str()); constant != constants.end()) {
        rewriter.setInitializer(*input, constant->second);
        continue;
      }
      inputs.push_back({input, input->name().str(), typesAtCut.lookup(input->name())});
    }
    rewriter.setInterface(&inputs, nullptr);
    for (const Node &node : graph.nodes())
      for (Value *result : node.results())
        if (result && !keepsValueInfo && !result->isOutput() && ops::rowOf(node))
          rewriter.stateType(*result, {});
    for (auto [index, output] : llvm::enumerate(outputs)) {
      const size_t position = llvm::find(whole.graph().outputs(), output) - whole.graph().outputs().begin();
      const bool isAsStated = keepsValueInfo && output->isOutput();
      const Type &type = shapes.typeOf(output);
      const Shape lengths =
          llvm::map_to_vector(type.shape(), [](const Dim &dim) { return dim.isConstant() ? dim : Dim(); });
      const Type plain = type.hasRank() ? type.withShape(lengths) : type;
      rewriter.stateOutputType(graph, index, isAsStated ? whole.graph().statedOutputType(position) : plain);
    }
    return rewriter.done();
  });
  return stands ? std::optional(std::move(piece)) : std::nullopt;
}

} // namespace onnxopt::deployment
