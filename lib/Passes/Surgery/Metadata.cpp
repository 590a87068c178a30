// Sets and removes the metadata and the doc string of the model, or of its graph, a port or a node.
#include "onnxopt/Plugin.h"

namespace onnxopt {
namespace {

using documentation::Notes, documentation::Subject;

/// A port comes before a node of the same name, and that before the graph.
Expected<Subject> subjectNamed(const Model &model, const Name &name) {
  std::vector<std::string> names;
  std::vector<Subject> subjects;
  const Graph &main = model.graph();
  for (const Value *port : llvm::concat<Value *const>(main.inputs(), main.outputs())) {
    names.push_back(port->name().str());
    subjects.emplace_back(port);
  }
  model.walk([&](Graph &graph) {
    for (const Node &node : graph.nodes()) {
      names.push_back(node.name().str());
      subjects.emplace_back(&node);
    }
  });
  names.push_back(main.name().str());
  subjects.emplace_back(&main);
  if (const auto found = llvm::find(names, name.text); found != names.end() && !name.text.empty())
    return subjects[found - names.begin()];
  return failAt(name.location,
                "no input, output, node or graph is named " + quote(name.text) + didYouMean(name.text, names));
}

struct SetMetadata : ModelPass {
  static constexpr PassInfo info{"set-metadata", "Set and remove metadata and doc strings, as in {license: MIT}",
                                 Numerics::Exact, false, "values"};
  Option<NameMap<std::string>> values{*this, "values", {}, "For each key, its text"};
  Option<std::vector<Name>> remove{*this, "remove", {}, "Keys to remove first, by name or glob"};
  Option<std::optional<std::string>> doc{*this, "doc", {}, "The doc string; \"\" removes it"};
  Option<std::optional<Name>> of{*this, "of", {}, "An input, an output, a node or the graph, instead of the model"};

  Error validate(const Registry &) override {
    return values->empty() && remove->empty() && !*doc ? fail("say what to set, as in {license: MIT}")
                                                       : Error::success();
  }

  Error run(Model &model, PassContext &context) override {
    const std::optional<Name> &name = *of;
    auto subject = name ? subjectNamed(model, *name) : Subject(&model);
    if (!subject)
      return subject.takeError();
    Notes notes = documentation::notesOf(*subject);
    const selectors::Selection removed(*remove);
    if (Error error =
            removed.checkAgainst(llvm::to_vector(llvm::make_first_range(notes.metadata)), "key of the metadata"))
      return error;
    std::erase_if(notes.metadata, [&](const auto &entry) { return removed.contains(entry.first); });
    for (const auto &value : *values) {
      std::erase_if(notes.metadata, [&](const auto &entry) { return entry.first == value.first.text; });
      notes.metadata.emplace_back(value.first.text, value.second);
    }
    notes.docString = doc->value_or(notes.docString);
    return buildOrFail(context, info.name, [&](Rewriter &rewriter) { rewriter.setDocumentation(*subject, notes); });
  }
};

} // namespace

void registerMetadata(Registry &registry) { registry.addPass<SetMetadata>(); }

} // namespace onnxopt
