#include "onnxopt/Transforms/Interface.h"

#include "onnxopt/Transforms/ValueInfo.h"

#include <llvm/ADT/StringExtras.h>

namespace onnxopt {
namespace {

Expected<size_t> findPort(ArrayRef<Value *> ports, StringRef kind, const Name &name) {
  constexpr size_t maxListed = 8;
  const std::vector<std::string> names = namesOf(ports);
  if (const auto found = llvm::find(names, name.text); found != names.end())
    return found - names.begin();
  const std::string guess = didYouMean(name.text, names);
  const std::string list = llvm::join(llvm::map_range(ArrayRef(names).take_front(maxListed), quote), ", ") +
                           (names.size() > maxListed ? ", ..." : "");
  return failAt(name.location, "no " + kind + " is named " + quote(name.text) + guess,
                guess.empty() && !names.empty() ? ("the " + kind + "s are " + list).str() : "");
}

} // namespace

std::vector<std::string> namesOf(ArrayRef<Value *> values) {
  std::vector<std::string> names;
  for (const Value *value : values)
    names.push_back(value->name().str());
  return names;
}

Expected<Value *> findInput(const Model &model, const Name &name) {
  auto index = findPort(model.graph().inputs(), "input", name);
  if (!index)
    return index.takeError();
  return model.graph().inputs()[*index];
}

Expected<size_t> findOutput(const Model &model, const Name &name) {
  return findPort(model.graph().outputs(), "output", name);
}

Type typeAsOutput(const Value &value, Shapes &shapes) {
  return bestType(value.statedType(), shapes.typeOf(&value), {.names = true});
}

Error buildOrFail(PassContext &context, StringRef name, function_ref<void(Rewriter &)> build) {
  bool isUnfinished = false;
  Error error = context.rewriteOrFail(name, [&](Rewriter &rewriter) {
    rewriter.waiveTarget();
    isUnfinished = true;
    build(rewriter);
    isUnfinished = false;
    return rewriter.done();
  });
  return !error && isUnfinished ? fail("its nodes cannot be built") : std::move(error);
}

Error requireOwnDomain(PassContext &context, int64_t opset) {
  constexpr int64_t commonOpset = 13;
  return buildOrFail(context, "convert-opset",
                     [&](Rewriter &rewriter) { rewriter.importOpset("", opset == 0 ? commonOpset : opset); });
}

Error requireOpset(PassContext &context, int64_t opset, const Twine &feature) {
  const int64_t own = context.model().graph().opset();
  if (own >= opset)
    return Error::success();
  if (own == 0)
    return requireOwnDomain(context, opset);
  const std::string need = (feature + " needs opset " + Twine(opset)).str();
  context.note(need + ", so the model moves there from " + Twine(own));
  return inContext(context.runPass("convert-opset", {{"to", std::to_string(opset)}}), "", need + ", but ");
}

Error inlineAllCalls(PassContext &context) {
  if (context.model().functions().empty())
    return Error::success();
  context.note("the model's functions are inlined first");
  return context.runPass("inline-functions", {{"always", "true"}});
}

} // namespace onnxopt
