// Passes that change nothing, but fail a pipeline whose model a target would refuse.
#include "onnxopt/Plugin.h"

namespace onnxopt {

using namespace selectors;

namespace {

std::string placeOf(const Graph &graph) {
  if (const Node *parent = graph.parentNode())
    return " in " + parent->describe() + placeOf(parent->graph());
  return graph.function() ? " in the function " + quote(graph.function()->name()) : "";
}

struct CheckOps : ModelPass {
  static constexpr PassInfo info{"check-ops", "Fail, listing every node that a target does not support"};
  Option<std::vector<Name>> allow{
      *this,
      "allow",
      {},
      "The only operators that may occur, by name or glob. A call of a local function counts as its body"};
  Option<std::vector<Name>> deny{*this, "deny", {}, "Operators that may not occur"};
  Option<std::optional<int64_t>> maxOpset{*this, "max-opset", {}, "The newest opset of ONNX's own domain"};

  Error validate(const Registry &) override {
    const bool isIdle = allow.location().empty() && deny->empty() && !*maxOpset;
    return isIdle ? fail("say what to check, with allow, deny or max-opset") : Error::success();
  }

  Error run(Model &model, PassContext &) override {
    const Selection allowed(*allow), denied(*deny);
    // A misspelt denial would let the operator through.
    if (Error error = denied.checkOperators(model))
      return error;
    model.settleNames();
    Error errors = Error::success();
    auto add = [&](const Twine &message, const Twine &note = "") {
      errors = llvm::joinErrors(std::move(errors), fail(message, note));
    };
    const int64_t limit = maxOpset->value_or(INT64_MAX);
    model.walk([&](Graph &graph) {
      for (const Node &node : graph.nodes()) {
        const std::string op = node.qualifiedOpType();
        if (denied.contains(op) || (!allow.location().empty() && !node.callee() && !allowed.contains(op)))
          add(node.describe() + placeOf(graph) + " is not supported");
        else if (node.domain().empty() && graph.opset() > limit && !opsetDefines(limit, node.opType()))
          add(node.describe() + placeOf(graph) + " is not in opset " + Twine(limit));
      }
    });
    if (model.graph().opset() > limit)
      add("the model has opset " + Twine(model.graph().opset()) + ", but the target takes at most " + Twine(limit),
          "convert-opset lowers it");
    return errors;
  }
};

struct CheckModel : ModelPass {
  static constexpr PassInfo info{"check-model",
                                 "Fail unless ONNX's full checker and strict inference accept the model"};
  Error run(Model &model, PassContext &) override { return checkSpecification(model); }
};

} // namespace

void registerChecks(Registry &registry) {
  registry.addPass<CheckOps>();
  registry.addPass<CheckModel>();
}

} // namespace onnxopt
