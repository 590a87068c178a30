#include "onnxopt/Pass/Pass.h"

#include "Ops/Schema.h"
#include "onnxopt/Pass/Registry.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>

namespace onnxopt {

bool PassContext::isPure(const Node &node) const { return onnxopt::isPure(node); }

Error PassContext::runPass(StringRef name, ArrayRef<std::pair<StringRef, std::string>> options) {
  if (const auto applying = options.empty() ? registry().passThatApplies(name) : std::nullopt)
    return runPass(applying->first, {{applying->second, name.str()}});
  const Registry::PassEntry *entry = registry().findPass(name);
  ONNXOPT_REQUIRE(entry, "there is no pass " + quote(name));
  const std::unique_ptr<Pass> pass = entry->create();
  for (const auto &[key, value] : options) {
    const auto *option = std::ranges::find(pass->options().begin(), pass->options().end(), key, &OptionBase::name);
    ONNXOPT_REQUIRE(option != pass->options().end(), quote(name) + " has no option " + quote(key));
    if (Error error = (*option)->set(Setting::scalar(value, ("<" + name + ">").str())))
      return error;
  }
  if (Error error = pass->validate(registry()))
    return error;
  return pass->runOnModel(*this);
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
  constexpr size_t maxNamed = 4;
  const ArrayRef<Value *> inputs = model.graph().inputs();
  std::string note;
  auto quotedName = [](const Value *input) { return quote(input->name()); };
  if (!inputs.empty() && inputs.size() <= maxNamed)
    note = "the model takes " + llvm::join(llvm::map_range(inputs, quotedName), ", ");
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
