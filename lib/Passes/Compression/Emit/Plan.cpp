#include "Compression/Emit/Plan.h"

#include "Compression/Emit/FaultyFusions.h"
#include "Compression/Emit/RowQuantization.h"
#include "onnxopt/IR/Counterparts.h"

#include <llvm/ADT/MapVector.h>

#include <deque>

namespace onnxopt::compression {
namespace {

using enum Reader::Kind;
using builders::op;

SmallVector<Graph *> graphsOf(const Model &model) {
  SmallVector<Graph *> graphs;
  model.graph().walk([&](Graph &graph) { graphs.push_back(&graph); });
  return graphs;
}

/// The operands of a normalization or a Mul that are constant vectors, and that scale its result if they are
/// scaled.
SmallVector<unsigned> gainsOf(const Node &node, int64_t columns) {
  auto isVector = [&](unsigned index) {
    const Tensor tensor = constantOf(node.operand(index));
    return tensor && tensor.elementType() == ElementType::Float && tensor.dims() == ArrayRef(columns);
  };
  if (isOp(node, "Mul"))
    return filterToVector(llvm::seq(2U), isVector);
  SmallVector<unsigned> gains = {1};
  if (node.operand(2))
    gains.push_back(2);
  const bool normalizes = isOp(node, "LayerNormalization") || isOp(node, "RMSNormalization");
  return normalizes && llvm::all_of(gains, isVector) ? gains : SmallVector<unsigned>();
}

class Applier {
public:
  Applier(const Plan &plan, const selectors::NodeSelection &excluded, const Forms &forms, Rewriter &rewriter)
      : plan(plan), excluded(excluded), forms(forms), rewriter(rewriter), ranges(plan.ranges) {
    for (auto [weight, encoding] : llvm::zip_equal(plan.weights, plan.encodings))
      if (encoding)
        stored.emplace_back(weight, *encoding, rewriter);
  }

  void run(function_ref<void(size_t)> onStored) {
    smoothInputs();
    quantizeStatically();
    // The kernels come last, since each replaces its node, which may read a second weight.
    for (StoredWeight &weight : stored)
      rewireReaders(weight, /*areKernels=*/false);
    for (; !stored.empty(); stored.pop_front()) {
      rewireReaders(stored.front(), /*areKernels=*/true);
      if (onStored)
        onStored(&stored.front().weight - plan.weights.data());
    }
  }

private:
  /// Divides the data of each product by its weight's smoothing.
  void smoothInputs() {
    llvm::MapVector<std::pair<Value *, const Smoothing *>, SmallVector<Node *>> readers;
    llvm::DenseMap<const Smoothing *, Range> smoothedRanges;
    for (const StoredWeight &each : stored)
      for (const Reader &reader : each.weight.readers)
        if (const Smoothing *smoothing = each.encoding.smoothing.get(); smoothing && reader.kind == Product) {
          readers[{reader.node->operand(0), smoothing}].push_back(reader.node);
          smoothedRanges[smoothing] = each.encoding.smoothedRange;
        }
    for (const auto &[key, nodes] : readers) {
      const auto [data, smoothing] = key;
      Value *smoothed = smooth(*data, *smoothing, nodes);
      ranges[smoothed] = {smoothedRanges[smoothing], smoothedRanges[smoothing]};
      for (Node *node : nodes)
        rewriter.setOperand(*node, 0, smoothed);
    }
  }

  Value *smooth(Value &data, const Smoothing &smoothing, ArrayRef<Node *> readers) {
    Node *producer = producerOf(&data);
    const bool isOnlyTheirs =
        producer && data.uses().size() == readers.size() && !data.isKept() && producer->result() == &data;
    const SmallVector<unsigned> gains =
        isOnlyTheirs ? gainsOf(*producer, std::ssize(smoothing)) : SmallVector<unsigned>();
    rewriter.insertAtEnd(data.graph());
    if (gains.empty()) {
      // In float16 the quotient could overflow.
      const Term floats = Term(rewriter, &data).cast(ElementType::Float);
      return (floats * inverseOf(smoothing, ElementType::Float, rewriter)).value();
    }
    SmallVector<Value *> operands(producer->operands());
    // A Mul needs only one of its operands scaled.
    for (const unsigned index : ArrayRef(gains).take_front(isOp(*producer, "Mul") ? 1 : gains.size())) {
      std::vector<double> numbers = constantOf(producer->operand(index)).reals();
      for (auto [number, factor] : llvm::zip_equal(numbers, smoothing))
        number /= factor;
      operands[index] = rewriter.constant(Tensor::ofReals(ElementType::Float, std::ssize(numbers), numbers));
    }
    // It is a new value, which a check must not compare with the old one.
    return rewriter.recreate(*producer, operands).result();
  }

  void quantizeStatically() {
    StaticLayers layers;
    for (StoredWeight &each : stored)
      for (const Reader &reader : each.weight.readers)
        if (each.encoding.format.activations == Activations::Static && plan.statics.canBeStatic(reader))
          layers[reader.node] = {&reader, &each};
    if (layers.empty() && !plan.statics.coversAllNodes)
      return;
    const auto nodes = collect<NodeSet>(llvm::make_first_range(layers));
    PassContext &context = rewriter.context();
    for (Graph *graph : graphsOf(rewriter.model())) {
      const std::vector<IntegerNode> placed = placeQuantizers(*graph, {nodes, plan.statics, excluded}, context);
      Quantizer quantizer(layers, plan.statics, ranges, forms, rewriter);
      for (const IntegerNode &each : placed)
        if (const Refusal refusal = quantizer.quantize(each))
          tellOfFloats(*each.node, refusal, layers.contains(each.node));
      if (!placed.empty())
        avoidFaultyFusions(*graph, rewriter);
    }
  }

  void tellOfFloats(const Node &node, const Refusal &refusal, bool isLayer) const {
    if (isLayer)
      rewriter.context().warn(node.describe() + " computes in float32, as " + refusal.reason);
    else
      rewriter.context().remark(node, "it computes in float32, as " + refusal.reason);
  }

  void rewireReaders(StoredWeight &weight, bool areKernels) {
    for (const Reader &reader : weight.weight.readers)
      if (!reader.node->isErased() && areKernels == (reader.kind == Product || reader.kind == Lookup))
        rewire(weight, reader);
  }

  void rewire(StoredWeight &weight, const Reader &reader) {
    Term result;
    if (reader.kind == Product)
      result = productOf(weight, reader);
    else if (reader.kind == Lookup)
      result = lookupOf(weight, reader);
    if (result)
      return rewriter.replace(*reader.node, result.value());
    rewriter.setOperand(*reader.node, reader.operand, weight.operandFor(reader).value());
    if (reader.kind == Product && weight.encoding.smoothing) {
      rewriter.insertBefore(*reader.node);
      rewriter.setOperand(*reader.node, 0, Term(rewriter, reader.node->operand(0)).cast(reader.type).value());
    }
  }

  /// Nothing if the Gather is to stay, and read the decoded table.
  Term lookupOf(StoredWeight &weight, const Reader &reader) {
    Term rows = weight.lookUp(reader);
    if (!weight.encoding.smoothing)
      return rows;
    if (!rows) {
      const Term table = weight.operandFor(reader);
      rows = op("Gather", {table, {rewriter, reader.node->operand(1)}});
    }
    return rows * inverseOf(*weight.encoding.smoothing, reader.type, rewriter);
  }

  /// Nothing if the node is to stay, and read the decoded weight.
  Term productOf(StoredWeight &weight, const Reader &reader) {
    const auto layer = ops::LinearLayer::match(*reader.node);
    const double factor = layer->productFactor * reader.factor;
    rewriter.insertBefore(*reader.node);
    Term data(rewriter, layer->data());
    if (layer->transposesData)
      data = op("Transpose", data);
    Term product;
    if (weight.encoding.format.activations == Activations::ByRow) {
      const auto [rows, isNew] = quantizedRows.try_emplace({data.value(), &reader.node->graph()});
      if (isNew)
        rows->second = QuantizedRows::of(data.cast(ElementType::Float), weight.encoding.zeroPoint, forms);
      product = rows->second.times(weight, reader, factor, forms);
    } else if (factor == 1) {
      product = weight.multiply(reader, data, /*inFloat32=*/false);
    } else if (const Term unscaled = weight.multiply(reader, data, /*inFloat32=*/true)) {
      // In float16 the product could overflow before it is scaled.
      product = unscaled * constantOfType(unscaled.element(), factor);
    }
    if (!product)
      return {};
    product = product.cast(reader.type);
    if (!layer->bias() || layer->biasFactor == 0)
      return product;
    const Term bias(rewriter, layer->bias());
    return product + (layer->biasFactor == 1 ? bias : bias * constantOfType(reader.type, layer->biasFactor));
  }

  Term constantOfType(ElementType type, double number) const {
    return {rewriter, builders::scalar(rewriter, type, number)};
  }

  const Plan &plan;
  const selectors::NodeSelection &excluded;
  const Forms &forms;
  Rewriter &rewriter;
  Ranges ranges;
  std::deque<StoredWeight> stored;
  llvm::DenseMap<std::pair<const Value *, const Graph *>, QuantizedRows> quantizedRows;
};

} // namespace

Plan Plan::forCopy(const Model &model, const Model &copy) const {
  const Counterparts twins(model, copy);
  Plan plan = {weights, encodings, Ranges(), statics};
  for (Weight &weight : plan.weights) {
    for (Reader &reader : weight.readers)
      reader.node = &twins[*reader.node];
    for (Weight::Source &source : weight.sources)
      source.value = &twins[*source.value];
  }
  plan.statics.wideNodes.clear();
  for (const Node *node : statics.wideNodes)
    plan.statics.wideNodes.insert(&twins[*node]);
  for (const auto &[value, range] : ranges)
    plan.ranges[&twins[*value]] = range;
  return plan;
}

Error applyPlan(const Plan &plan, StringRef name, const selectors::NodeSelection &excluded, PassContext &context,
                function_ref<void(size_t)> onStored) {
  const Forms forms(context);
  // The forms that matter have been chosen for the target. `legalize` lowers the small nodes around them.
  return buildOrFail(context, name,
                     [&](Rewriter &rewriter) { Applier(plan, excluded, forms, rewriter).run(onStored); });
}

} // namespace onnxopt::compression
