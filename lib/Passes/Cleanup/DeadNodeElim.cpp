// Removes the nodes, initializers, functions and opset imports that no output needs.
// Inputs stay, as do the default domain's import and nodes without results, which can only be there for an effect.
#include "onnxopt/Plugin.h"

#include <llvm/ADT/SetVector.h>

namespace onnxopt {
namespace {

/// Inner graphs go first, since they may hold the last use of an outer value.
void eraseDeadNodes(Graph &graph, PassContext &context) {
  SmallVector<Graph *> bodies;
  graph.walk([&](Graph &inner) {
    if (&inner != &graph && &inner.parentNode()->graph() == &graph)
      bodies.push_back(&inner);
  });
  for (Graph *body : bodies)
    eraseDeadNodes(*body, context);
  context.rewrite("dead-node-elim", nullptr, [&](Rewriter &rewriter) {
    rewriter.eraseUnused(graph);
    return rewriter.done();
  });
}

void eraseUnusedImports(Rewriter &rewriter, Function *function, const llvm::StringSet<> &used) {
  const std::vector<Opset> opsets = function ? function->opsets() : rewriter.model().opsets();
  auto isUnused = [&](StringRef domain) { return !domain.empty() && !used.contains(domain); };
  // A model must import something.
  if (!llvm::all_of(opsets, [&](const Opset &opset) { return isUnused(opset.domain); }))
    rewriter.eraseOpsetsIf(function, isUnused);
}

Outcome eraseDeadDeclarations(Rewriter &rewriter) {
  Model &model = rewriter.model();
  llvm::SetVector<Function *> called;
  llvm::StringSet<> allDomains;
  auto scan = [&](Graph &root) {
    llvm::StringSet<> domains;
    root.walk([&](Graph &graph) {
      for (Node &node : graph.nodes()) {
        if (!node.domain().empty())
          domains.insert(node.domain());
        if (Function *callee = node.callee())
          called.insert(callee);
      }
    });
    insertAll(allDomains, domains.keys());
    return domains;
  };
  scan(model.graph());
  for (size_t next = 0; next != called.size();) {
    Function *function = called[next++];
    llvm::StringSet<> domains = scan(function->body());
    for (Graph *graph : function->defaultGraphs())
      insertAll(domains, scan(*graph).keys());
    eraseUnusedImports(rewriter, function, domains);
  }
  for (Function *function : model.functions())
    if (!called.contains(function))
      rewriter.erase(*function);
  eraseUnusedImports(rewriter, nullptr, allDomains);
  return rewriter.done();
}

struct DeadNodeElim : ModelPass {
  static constexpr PassInfo info{"dead-node-elim",
                                 "Remove nodes, initializers, functions and opset imports that nothing needs"};

  Error run(Model &model, PassContext &context) override {
    eraseDeadNodes(model.graph(), context);
    for (Function *function : model.functions())
      eraseDeadNodes(function->body(), context);
    // Training graphs may need any function or domain.
    if (!model.hasTrainingInfo())
      context.rewrite(info.name, nullptr, eraseDeadDeclarations);
    return Error::success();
  }
};

} // namespace

void registerDeadNodeElim(Registry &registry) { registry.addPass<DeadNodeElim>(); }

} // namespace onnxopt
