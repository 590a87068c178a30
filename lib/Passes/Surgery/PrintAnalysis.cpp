// Shows what an analysis says of the model, so that lit can test it.
#include "onnxopt/Plugin.h"

#include <llvm/ADT/StringExtras.h>

namespace onnxopt {
namespace {

struct PrintAnalysis : ModelPass {
  static constexpr PassInfo info{"print-analysis", "Say, in notes, what an analysis finds", Numerics::Exact, false,
                                 "name"};
  Option<Name> name{*this, "name", {}, "One that --list-passes shows, such as cost or liveness"};

  Error validate(const Registry &registry) override {
    if (Error error = name.require())
      return error;
    return registry.analysisNamed(*name).moveInto(entry);
  }

  Error run(Model &model, PassContext &context) override {
    std::string text;
    llvm::raw_string_ostream out(text);
    model.settleNames();
    context.analyses().get(entry->info.name, entry->compute)->print(model, out);
    for (const StringRef line : llvm::split(StringRef(text).rtrim('\n'), '\n'))
      context.note(line);
    return Error::success();
  }

  const Registry::AnalysisEntry *entry = nullptr;
};

} // namespace

void registerPrintAnalysis(Registry &registry) { registry.addPass<PrintAnalysis>(); }

} // namespace onnxopt
