// Loading, saving and editing a model as a whole.
#include "Bindings.h"

#include "onnxopt/IO/ModelIO.h"

namespace onnxopt::python {
namespace {

using Self = const ModelHandle &;

std::string pathIn(nb::handle object) {
  std::string path = textOf(nb::module_::import_("os").attr("fsencode")(object));
  if (path.find('\0') != std::string::npos)
    throw nb::value_error("embedded null byte");
  return path;
}

ModelHandle load(nb::handle source, bool isPath, nb::handle operators) {
  std::vector<ops::Row> rows;
  for (const nb::handle definition : operators)
    rows.push_back(toRow(definition));
  const std::string path = isPath ? pathIn(source) : "";
  const std::optional<io::Serialized> serialized = isPath ? std::nullopt : std::optional(borrowBytes(source));
  std::optional<Expected<std::unique_ptr<Model>>> model;
  Call().run([&] { model.emplace(serialized ? io::readSerialized(*serialized) : loadModel(path)); });
  ONNXOPT_ASSERT(model);
  return {std::make_shared<Access>(valueOrRaise(std::move(*model)), rows)};
}

void save(Self self, nb::handle path, nb::handle externalData) {
  const std::string target = pathIn(path);
  std::vector<Diagnostic> warnings;
  SaveOptions options;
  if (!externalData.is_none())
    options.externalData = nb::cast<bool>(externalData) ? ExternalData::Always : ExternalData::Never;
  options.warn = [&](const Diagnostic &diagnostic) { warnings.push_back(diagnostic); };
  const std::unique_ptr<Model> copy = self.access->snapshot();
  Error error = Error::success();
  Call().run([&] { error = llvm::joinErrors(std::move(error), saveModel(*copy, target, options).takeError()); });
  raiseIfFailed(std::move(error));
  for (const Diagnostic &warning : warnings)
    helper("_errors", "warn_of")(toPython(warning));
}

nb::object toProto(Self self) {
  const auto bytes = llvm::expectedToOptional(io::serializeModel(*self.access->snapshot()));
  if (!bytes)
    return helper("_protos", "from_large_model")(self);
  return helper("_protos", "parse")(nb::bytes(bytes->data(), bytes->size()));
}

nb::str dump(Self self) {
  std::string text;
  llvm::raw_string_ostream out(text);
  dumpModel(*self.access->snapshot(), out);
  return toPython(text);
}

nb::list graphsOf(Self self) {
  nb::list graphs;
  self.access->model().walk([&](Graph &graph) { graphs.append(GraphHandle(self.access, graph)); });
  return graphs;
}

Value &searchFor(StringRef name, const Graph &graph) {
  Value *found = nullptr;
  forEachValue(graph, [&](Value &value) {
    if (!found && !name.empty() && value.name() == name)
      found = &value;
  });
  if (!found)
    raise("the model has no value named " + quote(name));
  return *found;
}

ValueHandle valueNamed(Self self, StringRef name) {
  Access &access = *self.access;
  const uint64_t now = access.session().numRewrites();
  if (!access.finder || access.finder->first != now) {
    // A finder would give names to new values, which an edit under way could not undo.
    if (access.session().isRewriting())
      return {self.access, searchFor(name, access.model().graph())};
    access.finder.emplace(now, access.model());
  }
  return {self.access, *valueOrRaise(access.finder->second.find({name.str(), ""}))};
}

nb::object edit(Self self, nb::handle before, nb::handle name, nb::handle required) {
  const bool isRequired = required.is_none() ? !self.access->isLent() : nb::cast<bool>(required);
  return startEdit(self.access, before, name.is_none() ? self.access->name : textOf(name), isRequired);
}

uint64_t apply(Self self, const nb::args &definitions) {
  self.access->requireNoEdit("apply patterns");
  self.access->requireSameFiles();
  std::vector<Pattern> patterns;
  for (const nb::handle definition : definitions)
    patterns.push_back(patternOf(definition));
  Session &session = self.access->session();
  const uint64_t before = session.numRewrites();
  Error error = Error::success();
  // The GIL stays with us, as other threads may have handles to this model.
  Call().runWithGil([&] {
    session.model().walk([&](Graph &graph) {
      if (!error)
        error = applyPatterns(graph, patterns, session);
    });
  });
  if (const std::string fault = session.takeFault(); !fault.empty())
    error = llvm::joinErrors(std::move(error), fail(fault));
  raiseIfFailed(std::move(error));
  return session.numRewrites() - before;
}

} // namespace

io::Serialized borrowBytes(nb::handle object) {
  const auto bytes = nb::cast<nb::bytes>(object);
  return {StringRef(bytes.c_str(), bytes.size()), share(bytes)};
}

void bindModel(nb::module_ &module) {
  using nb::arg;
  auto remark = [](Self self, const NodeHandle &node, StringRef reason) {
    self.access->session().remark(node.in(*self.access), reason);
  };
  nb::class_<ModelHandle>(module, "Model")
      .def_prop_ro("graph", [](Self self) { return GraphHandle(self.access, self.access->model().graph()); })
      .def_prop_ro("graphs", graphsOf)
      .def_prop_ro("ir_version", [](Self self) { return self.access->model().irVersion(); })
      .def("value", valueNamed, arg("name"))
      .def("edit", edit, arg("node").none() = nb::none(), nb::kw_only(), arg("name").none() = nb::none(),
           arg("required").none() = nb::none())
      .def("apply", apply)
      .def(
          "warn", [](Self self, StringRef message) { self.access->session().warn(message); }, arg("message"))
      .def("remark", remark, arg("node"), arg("reason"))
      .def("save", save, arg("path"), nb::kw_only(), arg("external_data").none() = nb::none())
      .def("to_proto", toProto)
      .def("__str__", dump);
  module.def("load", load);
}

} // namespace onnxopt::python
