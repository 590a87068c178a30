// States the inferred type of every value, correcting a stale value_info. What inference does not know stays as
// stated, and the outputs keep their named dims. Functions are left alone, since their types depend on the call.
#include "onnxopt/Plugin.h"

namespace onnxopt {

using namespace builders;

namespace {

struct InferShapes : GraphPass {
  static constexpr PassInfo info{"infer-shapes", "State the inferred type and shape of every value"};
  Option<bool> nameDims{*this, "name-dims", true,
                        "Give unnamed dynamic dims the names of the inputs' dims, or expressions over them"};

  Error run(Graph &graph, PassContext &context) override {
    if (graph.function())
      return Error::success();
    if (auto contradiction = context.shapes().contradiction(); contradiction && graph.isMain())
      context.warn(contradiction->node->describe() + ": " + contradiction->reason);
    context.rewrite(info.name, nullptr, [&](Rewriter &rewriter) {
      annotate(graph, rewriter, {.names = true, .nameless = !*nameDims});
      return rewriter.done();
    });
    return Error::success();
  }
};

} // namespace

void registerInferShapes(Registry &registry) { registry.addPass<InferShapes>(); }

} // namespace onnxopt
