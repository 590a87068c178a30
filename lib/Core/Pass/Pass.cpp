#include "onnxopt/Pass/Pass.h"

#include "IR/Impl.h"

#include <algorithm>

namespace onnxopt {

const targets::Target &PassContext::target() const { return targets::defaultTarget(); }

Error PassContext::tryOnCopy(function_ref<Error(PassContext &)>) {
  return fail("this context cannot copy its model");
}

Error PassContext::runOn(Model &, function_ref<Error(PassContext &)>) {
  return fail("this context cannot run on another model");
}

Error GraphPass::runOnModel(PassContext &context) {
  std::optional<Error> failure;
  context.model().walk([&](Graph &graph) {
    if (failure)
      return;
    if (Error error = run(graph, context))
      failure.emplace(std::move(error));
  });
  return failure ? std::move(*failure) : Error::success();
}

ValueFinder::ValueFinder(const Model &model) : model(model) {
  model.settleNames();
  forEachValue(model.graph(), [&](Value &value) { sorted.push_back(&value); });
  std::ranges::sort(sorted, {}, &Value::name);
}

Expected<Value *> ValueFinder::find(const Name &name) const {
  auto found = std::ranges::lower_bound(sorted, StringRef(name.text), {}, &Value::name);
  if (found != sorted.end() && (*found)->name() == name.text)
    return *found;
  std::string note;
  model.walk([&](Graph &graph) {
    forEachValue(graph, [&](Value &value) {
      if (value.name() == name.text)
        note = "there is one inside " + quote(graph.name()) + ", but only values of the main graph can be named";
      else if (graph.isMain() && value.producer() && value.producer()->name() == name.text)
        note = "that is the name of a node; its result is " + quote(value.name());
    });
  });
  const auto names = llvm::map_to_vector(sorted, [](Value *value) { return value->name().str(); });
  return failAt(name.location, "no value is named " + quote(name.text) + didYouMean(name.text, names), note);
}

} // namespace onnxopt
