// Merges constants of equal type, shape and bytes, whether initializers or Constant nodes, in any storage field.
// Twins in different nested graphs move to a graph around both. Inputs with defaults are not constants; outputs and
// sparse tensors stay. A tensor is read only as far as it takes to tell it from the others of its type and shape.
#include "onnxopt/Plugin.h"

#include <llvm/ADT/Hashing.h>

#include <algorithm>

namespace onnxopt {
namespace {

constexpr uint64_t prefixBytes = 4096;
/// Below this, a Transpose costs more than it saves.
constexpr uint64_t minTransposedBytes = 1024;

/// How many matrices with the same corners one is compared with.
constexpr size_t maxTransposedCandidates = 16;
constexpr uint64_t bandBytes = 32 << 20;

struct Weight {
  Value *value;
  Tensor tensor;
  uint64_t key = 0;
};

using Weights = llvm::MutableArrayRef<Weight>;

/// Visits each group of two or more with equal keys, in the order of the model.
void forEachGroup(Weights weights, function_ref<uint64_t(const Tensor &)> keyOf,
                  function_ref<void(Weights)> visit) {
  // Groups are numbered as they appear, so that the order does not depend on the hash function.
  llvm::DenseMap<uint64_t, uint64_t> numbers;
  for (Weight &weight : weights)
    weight.key = numbers.try_emplace(keyOf(weight.tensor) >> 1, numbers.size()).first->second;
  std::ranges::stable_sort(weights, {}, &Weight::key);
  while (!weights.empty()) {
    const Weights group = weights.take_while([&](const Weight &weight) { return weight.key == weights[0].key; });
    weights = weights.drop_front(group.size());
    if (group.size() > 1)
      visit(group);
  }
}

/// The value of `survivor`, moved if need be so that `reader` can see it.
Value *inScopeOf(const Weight &survivor, const Graph &reader, Rewriter &rewriter) {
  Graph *graph = &survivor.value->graph();
  if (graph->encloses(reader))
    return survivor.value;
  while (!graph->encloses(reader))
    graph = &graph->parentNode()->graph();
  rewriter.insertBefore(*graph->nodes().begin());
  Value *moved = rewriter.constant(survivor.tensor);
  rewriter.replace(*survivor.value, *moved);
  return moved;
}

/// Runtimes fuse a DequantizeLinear into its reader only if its constants are in its own graph, and some then fail.
bool mustStayInItsGraph(const Value &weight, const PassContext &context) {
  return context.target().fuses(targets::Fusion::QuantizedNodes) && llvm::any_of(weight.uses(), [](const Use &use) {
           return use.user() && ops::kindOf(*use.user()) == ops::Kind::Quantization;
         });
}

bool mayShare(const Weight &survivor, const Weight &other, const PassContext &context) {
  const Graph &own = survivor.value->graph(), &others = other.value->graph();
  if (&own == &others)
    return true;
  return !mustStayInItsGraph(*other.value, context) &&
         (own.encloses(others) || !mustStayInItsGraph(*survivor.value, context));
}

void mergeEqual(Weights group, PassContext &context) {
  while (group.size() > 1) {
    Weight survivor = group.front();
    size_t numOthers = 0;
    for (const Weight &weight : group.drop_front()) {
      if (!mayShare(survivor, weight, context) || !weight.tensor.equals(survivor.tensor)) {
        group[numOthers++] = weight;
        continue;
      }
      Value *shared = nullptr;
      if (context.rewrite("dedup-weights", weight.value->producer(), [&](Rewriter &rewriter) {
            shared = inScopeOf(survivor, weight.value->graph(), rewriter);
            rewriter.replace(*weight.value, *shared);
            return rewriter.done();
          }))
        survivor.value = shared;
    }
    group = group.take_front(numOthers);
  }
}

/// Compares band by band, so that memory stays small and most pairs differ within the first.
bool isTransposeOf(const Tensor &a, const Tensor &b) {
  const uint64_t width = bitWidth(a.elementType()) / 8, rows = a.dims()[0], columns = a.dims()[1];
  if (b.dims()[0] != a.dims()[1] || b.elementType() != a.elementType() || b.numElements() != a.numElements())
    return false;
  for (uint64_t first = 0, count = 1; first < rows; first += count, count = bandBytes / (columns * width) + 1) {
    count = std::min(count, rows - first);
    const Tensor::View band(a, first * columns * width, count * columns * width);
    for (uint64_t column = 0; column < columns; ++column) {
      const Tensor::View strip(b, (column * rows + first) * width, count * width);
      for (uint64_t row = 0; row < count; ++row)
        if (strip.bytes().substr(row * width, width) !=
            band.bytes().substr((row * columns + column) * width, width))
          return false;
    }
  }
  return true;
}

void mergeTransposed(std::vector<Weight> weights, PassContext &context) {
  std::erase_if(weights, [](const Weight &weight) {
    return weight.tensor.rank() != 2 || weight.tensor.byteSize() < minTransposedBytes || !weight.tensor.isNumeric();
  });
  // A matrix and its transpose have the same first and last elements.
  auto corners = [](const Tensor &tensor) {
    const uint64_t width = bitWidth(tensor.elementType()) / 8;
    return llvm::hash_combine(tensor.byteSize(), Tensor::View(tensor, 0, width).bytes(),
                              Tensor::View(tensor, tensor.byteSize() - width, width).bytes());
  };
  forEachGroup(weights, corners, [&](Weights group) {
    for (size_t i = 1; i < group.size(); ++i)
      for (Weight &survivor : group.take_front(std::min<size_t>(i, maxTransposedCandidates))) {
        Value &twin = *group[i].value;
        if (!twin.isUsed() || !survivor.value->isUsed() || !mayShare(survivor, group[i], context) ||
            !isTransposeOf(survivor.tensor, group[i].tensor))
          continue;
        context.rewrite("dedup-weights", twin.producer(), [&](Rewriter &rewriter) {
          Value *shared = inScopeOf(survivor, twin.graph(), rewriter);
          rewriter.insertAtEnd(twin.graph());
          rewriter.replace(twin, *ops::Transpose::build(rewriter, shared, {1, 0}));
          return rewriter.done();
        });
      }
  });
}

std::vector<Weight> weightsIn(Graph &root) {
  std::vector<Weight> weights;
  auto add = [&](Value *value) {
    if (Tensor tensor = constantOf(value); tensor && value->isUsed() && !value->isOutput())
      weights.push_back({value, std::move(tensor)});
  };
  root.walk([&](Graph &graph) {
    if (graph.parentNode() && graph.parentNode()->isKept())
      return;
    llvm::for_each(graph.initializers(), add);
    for (Node &node : graph.nodes())
      if (node.opType() == "Constant")
        add(node.result());
  });
  return weights;
}

struct DedupWeights : ModelPass {
  static constexpr PassInfo info{"dedup-weights", "Merge constants of equal type, shape and content"};
  Option<bool> transposed{*this, "transposed", false,
                          "Also replace a matrix by a Transpose of another, as a tied embedding allows"};

  void dedup(Graph &root, PassContext &context) const {
    std::vector<Weight> weights = weightsIn(root);
    auto byType = [](const Tensor &tensor) { return llvm::hash_combine(tensor.elementType(), tensor.dims()); };
    auto byPrefix = [](const Tensor &tensor) { return tensor.hash(prefixBytes); };
    auto byContent = [](const Tensor &tensor) { return tensor.hash(); };
    forEachGroup(weights, byType, [&](Weights alike) {
      forEachGroup(alike, byPrefix, [&](Weights close) {
        if (close.size() == 2 || close[0].tensor.byteSize() <= prefixBytes)
          return mergeEqual(close, context);
        forEachGroup(close, byContent, [&](Weights equal) { mergeEqual(equal, context); });
      });
    });
    if (*transposed)
      mergeTransposed(weightsIn(root), context);
  }

  Error run(Model &model, PassContext &context) override {
    dedup(model.graph(), context);
    for (Function *function : model.functions())
      dedup(function->body(), context);
    return Error::success();
  }
};

} // namespace

void registerDedupWeights(Registry &registry) { registry.addPass<DedupWeights>(); }

} // namespace onnxopt
