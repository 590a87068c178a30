// Quantizes Conv, Gemm and MatMul with constant weights to int8. Static quantization takes the ranges of
// activations from samples, and reaches the main graph; quantizing only the weights needs no samples, and reaches
// all graphs.
#include "Builtins.h"
#include "Opsets/Validation.h"
#include "Precision/Quantizer.h"

namespace onnxopt {

using namespace selectors;

namespace {

struct Quantize : ModelPass {
  static constexpr PassInfo info{"quantize",
                                 "Quantize weights, and activations by their ranges on samples, to 8 bits",
                                 Numerics::Lossy, false, "samples"};
  Option<Path> samples{*this, "samples", {}, "A folder of samples; by default that of --samples"};
  Choice form{*this,
              "form",
              {"qdq", "qoperator", "weights-only"},
              "QuantizeLinear and DequantizeLinear around float nodes; QLinearConv and the like; or int8 weights "
              "alone, without samples"};
  Choice calibration{*this, "calibration", {"min-max", "percentile"}, "How the range of an activation is chosen"};
  Option<double> percentile{*this, "percentile", 99.999,
                            "The share of elements, in percent, that such a range holds"};
  Option<bool> perChannel{*this, "per-channel", true, "Give each output channel of a weight its own scale"};
  Option<bool> reduceRange{
      *this, "reduce-range", true,
      "Keep weights within 64 of 0 where the integer kernels of x86 processors without VNNI would saturate"};
  Option<bool> symmetric{*this, "symmetric", false, "Centre the ranges of activations on 0"};
  Choice activations{*this, "activations", {"uint8", "int8"}, "The type of activations"};
  Option<std::vector<Name>> excludeOps{*this, "exclude-ops", {}, "Operators that stay in float32"};
  Option<std::vector<Name>> excludeNodes{
      *this, "exclude-nodes", {}, "Nodes that stay in float32, by their own names or their results', or by glob"};

  Error validate(const Registry &) override {
    if (!(*percentile > 50 && *percentile <= 100))
      return failAt(percentile.location(), "the percentile must be above 50, and at most 100");
    if (*form != "weights-only" && samples->text.empty())
      return fail("static quantization needs samples",
                  "give them with --samples=DIR, or use --set quantize.form=weights-only");
    return Error::success();
  }

  WeightFormat weightFormat() const { return {*perChannel, *reduceRange && *form != "weights-only"}; }

  /// The layers, in any graph, that have the same weight.
  static SmallVector<Node *> layersThatShare(const Layer &layer, const NodeSelection &excluded) {
    SmallVector<Node *> nodes;
    for (const Use &use : layer.weight()->uses()) {
      if (!use.user() || use.index() != 1 || excluded.contains(*use.user()))
        continue;
      if (Layer::of(*use.user()))
        nodes.push_back(use.user());
    }
    return nodes;
  }

  Error quantizeWeights(Graph &graph, const NodeSelection &excluded, PassContext &context) const {
    for (Node &node : graph.nodes()) {
      const auto layer = excluded.contains(node) ? std::nullopt : Layer::of(node);
      if (!layer)
        continue;
      const auto weights = QuantizedLayer::of(*layer, weightFormat(), 0, {});
      if (!weights) {
        context.warn(node.describe() + " stays in float32, as its weights are not finite");
        continue;
      }
      Error error = context.rewriteOrFail(info.name, [&](Rewriter &rewriter) {
        // Beside the weight, so that the branches of an If go on sharing it.
        rewriter.insertAtEnd(layer->weight()->graph());
        Value *reals =
            dequantize(weights->weight, weights->scale, weights->zeroPoint, layer->weightOutputAxis, rewriter);
        for (Node *user : layersThatShare(*layer, excluded))
          rewriter.setOperand(*user, 1, reals);
        return rewriter.done();
      });
      if (error)
        return error;
    }
    return Error::success();
  }

  /// An exclusion that spares no node leaves the user with the same model as before.
  void warnOfIdleExclusions(Model &model, PassContext &context) const {
    auto warnIfIdle = [&](const Name &name, const NodeSelection &selection) {
      bool matchesAny = false, spares = false;
      model.walk([&](Graph &graph) {
        for (Node &node : graph.nodes())
          if (selection.contains(node)) {
            matchesAny = true;
            spares |= *form == "weights-only" ? Layer::of(node).has_value() : Quantizer::mayQuantize(node);
          }
      });
      if (matchesAny && !spares)
        context.warn("excluding " + quote(name.text) +
                     " changes nothing, as it names no node that would be quantized");
    };
    for (const Name &name : *excludeOps)
      warnIfIdle(name, NodeSelection(name, {}));
    for (const Name &name : *excludeNodes)
      warnIfIdle(name, NodeSelection({}, name));
  }

  Error run(Model &model, PassContext &context) override {
    if (Error error = requireKnownOpset(model))
      return error;
    if (model.graph().opset() < 13)
      return fail("quantization needs opset 13", "run convert-opset first");
    const NodeSelection excluded(*excludeOps, *excludeNodes);
    if (Error error = excluded.checkAgainst(model))
      return error;
    warnOfIdleExclusions(model, context);
    model.walk([&](Graph &graph) {
      for (Node &node : graph.nodes())
        if (ops::LinearLayer::match(node) && (!Layer::of(node) || (!graph.isMain() && *form != "weights-only")))
          context.remark(node,
                         "it is not in the main graph, or has no constant float weight and bias in the usual form");
    });
    if (*form == "weights-only") {
      SmallVector<Graph *> graphs;
      model.walk([&](Graph &graph) { graphs.push_back(&graph); });
      for (Graph *graph : graphs)
        if (Error error = quantizeWeights(*graph, excluded, context))
          return error;
      return Error::success();
    }
    Quantizer quantizer(model.graph(), {weightFormat(), *symmetric, *activations == "int8", *form == "qoperator"},
                        context.shapes(), [&](const Node &node) { return excluded.contains(node); });
    if (quantizer.watched().empty()) {
      context.warn("the main graph has no float Conv, Gemm or MatMul with a constant weight");
      return Error::success();
    }
    auto statistics =
        calibrate(model, quantizer.watched(), *samples, *calibration == "percentile" ? *percentile : 100);
    if (!statistics)
      return statistics.takeError();
    return context.rewriteOrFail(info.name, [&](Rewriter &rewriter) {
      quantizer.apply(*statistics, rewriter);
      return rewriter.done();
    });
  }
};

} // namespace

void registerQuantize(Registry &registry) { registry.addPass<Quantize>(); }

} // namespace onnxopt
