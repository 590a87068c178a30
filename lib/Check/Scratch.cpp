#include "Check/Scratch.h"

#include "Pass/Session.h"

namespace onnxopt {

bool editCopy(Model &model, const Registry &registry, function_ref<Outcome(Rewriter &)> body) {
  struct Edit : ModelPass {
    Error run(Model &, PassContext &context) override {
      context.rewrite("edit", nullptr, body);
      return Error::success();
    }
    function_ref<Outcome(Rewriter &)> body;
  } pass;
  pass.body = body;
  model.settleNames();
  forEachValue(model.graph(), [](ValueImpl &value) { value.kept = false; });
  for (Node &node : model.graph().nodes())
    impl(node).kept = false;
  Session session(model, registry, {});
  return !llvm::errorToBool(session.run(pass, {"edit", ""})) && session.numRewrites() != 0 &&
         !llvm::errorToBool(model.verify());
}

llvm::StringMap<Value *> valuesByOrigin(const Model &model) {
  llvm::StringMap<Value *> values;
  forEachValue(model.graph(), [&](Value &value) { values[value.origin()] = &value; });
  values.erase("");
  return values;
}

void expose(Model &model, const Registry &registry, ArrayRef<Value *> values) {
  editCopy(model, registry, [&](Rewriter &rewriter) {
    std::vector<Editor::Port> ports = portsOf(model.graph().outputs());
    llvm::DenseSet<Value *> seen;
    for (Value *value : values)
      if (!value->isOutput() && seen.insert(value).second)
        ports.push_back({value, value->name().str(), {}});
    rewriter.setInterface(nullptr, &ports);
    return rewriter.done();
  });
}

} // namespace onnxopt
