#include "Check/Running/Scratch.h"

#include "IR/Bookkeeping.h"
#include "Pass/Session.h"

namespace onnxopt {

bool editCopy(Model &model, const Registry &registry, function_ref<Outcome(Rewriter &)> body) {
  model.settleNames();
  keepNothingIn(model.graph());
  Session session(model, registry, {});
  auto edit = [&](PassContext &context) { return context.rewriteOrFail("edit", body); };
  return !llvm::errorToBool(session.run({"edit", ""}, edit)) && session.numRewrites() != 0 &&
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
