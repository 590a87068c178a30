// Uses each thing that a plugin can register, and makes the mistakes that a plugin can make.
#include <onnxopt/Plugin.h>

using namespace onnxopt;

namespace {

struct Cycle : GraphPass {
  static constexpr PassInfo info{"probe.cycle", "Make the first node read the graph's output"};

  Error run(Graph &graph, PassContext &context) override {
    Node &first = *graph.nodes().begin();
    context.rewrite("tie-knot", &first, [&](Rewriter &rewriter) {
      rewriter.setOperand(first, 0, graph.outputs()[0]);
      return rewriter.done();
    });
    return Error::success();
  }
};

struct Crash : ModelPass {
  static constexpr PassInfo info{"probe.crash", "Die"};

  Error run(Model &, PassContext &) override { __builtin_trap(); }
};

/// Right only where the operand is not negative.
Outcome dropAbs(Node &abs, Rewriter &rewriter) { return rewriter.replaceWith(abs.operand(0)); }

struct Knowledge {
  static void registerWith(Registry &registry) {
    registry.addBackend("probe.fussy", [] {
      return runtime::ofFunction(
          "Fussy", [](const runtime::ModelFile &, const Feed &) -> Expected<Feed> { return fail("not today"); });
    });
    registry.addRow({.domain = "probe", .opType = "Double", .inferShapes = [](Inference &in) {
                       in.setType(0, in.type(0).withShape(in.type(0).dim(0) * 2));
                     }});
    registry.addPatterns("shrink", Pattern("probe.drop-log", "", "probe.Log", [](Node &log, Rewriter &rewriter) {
                           return rewriter.replaceWith(log.operand(0));
                         }));
    registry.addPatterns("endless", Pattern("probe.rebuild", "", "Neg", [](Node &neg, Rewriter &rewriter) {
                           return rewriter.replaceWith(rewriter.recreate(neg, neg.operands()));
                         }));
    registry.addPatterns("wrong", Pattern("probe.drop-abs", "", "Abs", dropAbs));
    registry.addPreset("probe", "passes: [cse, infer-shapes]");
  }
};

} // namespace

ONNXOPT_PLUGIN("probe", "1.0.0", Crash, Cycle, Knowledge)
