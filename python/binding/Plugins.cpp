// Makes passes and patterns of the functions that the decorators in _definitions.py have described.
#include "Bindings.h"
#include "Edit.h"
#include "Options.h"
#include "onnxopt/Support/ScopeExit.h"

#include <deque>

namespace onnxopt::python {
namespace {

struct PassDefinition {
  std::string name, summary;
  SharedObject function;
  std::vector<OptionDefinition> options;
};

class PythonPass final : public Pass {
public:
  explicit PythonPass(std::shared_ptr<const PassDefinition> definition) : definition(std::move(definition)) {
    for (const OptionDefinition &option : this->definition->options)
      values.emplace_back(*this, option);
  }

  Error validate(const Registry & /*registry*/) override {
    for (const PythonOption &option : values)
      if (Error error = option.isRequired() ? option.require() : Error::success())
        return error;
    return Error::success();
  }

  Error runOnModel(PassContext &context) override {
    std::optional<std::string> failure;
    runCallback([&] {
      const auto access = std::make_shared<Access>(context, definition->name);
      const ScopeExit end([&] { access->endLoan(); });
      nb::dict arguments;
      for (const PythonOption &option : values)
        option.addTo(arguments);
      const nb::object message =
          helper("_definitions", "run_pass")(*definition->function, ModelHandle{access}, arguments);
      if (!message.is_none())
        failure = textOf(message);
      else
        access->restateTypes();
    });
    return failure ? fail(*failure) : Error::success();
  }

private:
  std::shared_ptr<const PassDefinition> definition;
  std::deque<PythonOption> values;
};

Registry::PassEntry passOf(nb::handle described) {
  auto definition = std::make_shared<PassDefinition>();
  definition->name = textOf(described.attr("name"));
  definition->summary = textOf(described.attr("summary"));
  definition->function = share(described.attr("function"));
  for (const nb::handle option : described.attr("options"))
    definition->options.emplace_back(option);
  const PassInfo info = {definition->name.c_str(), definition->summary.c_str(),
                         static_cast<Numerics>(nb::cast<int>(described.attr("numerics"))),
                         nb::cast<bool>(described.attr("changes_interface"))};
  return {info, [definition] { return std::make_unique<PythonPass>(definition); }};
}

bool isPattern(nb::handle definition) { return nb::isinstance(definition, helper("_definitions", "Pattern")); }

} // namespace

Pattern patternOf(nb::handle definition) {
  if (!isPattern(definition))
    raiseTypeError("a function with @pattern and without options", definition);
  const std::string name = textOf(definition.attr("name"));
  auto apply = [name, function = share(definition.attr("function"))](Node &root, Rewriter &rewriter) {
    Outcome outcome = rewriter.noMatch();
    runCallback([&] {
      const auto access = std::make_shared<Access>(rewriter.context(), name);
      const ScopeExit end([&] { access->endLoan(); });
      const nb::object edit = nb::cast(Edit(access, rewriter, root));
      const nb::object returned = (*function)(NodeHandle(access, root), edit);
      outcome = nb::cast<Edit &>(edit).endPattern(returned);
    });
    return outcome;
  };
  Pattern pattern(name, textOf(definition.attr("summary")), textOf(definition.attr("roots")).c_str(), apply);
  if (nb::cast<bool>(definition.attr("may_grow")))
    pattern.allowGrowth();
  return pattern;
}

Error addDefinitions(StringRef title, nb::handle definitions, Registry &registry) {
  return registry.addPlugin(title, [&](Registry &) {
    for (const nb::handle definition : definitions)
      if (isPattern(definition))
        registry.addPatterns(textOf(definition.attr("set")), patternOf(definition));
      else if (nb::isinstance(definition, helper("_definitions", "Analysis")))
        registry.addAnalysis(analysisEntryOf(definition));
      else if (nb::isinstance(definition, helper("_operators", "Operator")))
        registry.addRow(toRow(definition));
      else
        registry.addPass(passOf(definition));
  });
}

Error loadScript(StringRef path, Registry &registry) {
  std::optional<Error> error;
  try {
    runCallback(
        [&] { error.emplace(addDefinitions(quote(path), helper("_definitions", "load_file")(path), registry)); });
  } catch (const contracts::Violation &violation) {
    return fail(violation.what());
  }
  return error ? std::move(*error) : Error::success();
}

} // namespace onnxopt::python
