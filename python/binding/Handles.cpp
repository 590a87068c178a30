#include "Handles.h"

#include "StatedTypes.h"

#include "IR/Bookkeeping.h"
#include "IR/Copies.h"

#include <llvm/ADT/STLExtras.h>

namespace onnxopt::python {

namespace fs = llvm::sys::fs;

Access::Access(std::unique_ptr<Model> model, ArrayRef<ops::Row> rows)
    : name("edit"), identity(model.get()), own(std::make_unique<Own>()) {
  own->model = std::move(model);
  std::vector<std::string> paths = sourceFilesOf(*own->model).data;
  paths.push_back(sourceFilesOf(*own->model).model);
  for (const std::string &path : paths) {
    llvm::SmallString<128> real;
    if (fs::file_status status; !path.empty() && !fs::real_path(path, real) && !fs::status(real, status))
      own->files.emplace_back(real, status);
  }
  // A script's edits are checked as a plugin's are.
  static constexpr PassInfo info{"edit", ""};
  raiseIfFailed(own->registry.addPlugin("", [](Registry &registry) { registry.addPass({info, nullptr}); }));
  for (const ops::Row &row : rows)
    own->registry.addRow(row);
  auto warn = [](const Diagnostic &diagnostic) { helper("_errors", "warn_of")(toPython(diagnostic)); };
  current = &own->session.emplace(*own->model, own->registry, Session::Settings{.skipped = {}, .diagnose = warn});
  current->beginPass(info);
}

Access::Access(PassContext &context, StringRef name)
    : name(name), identity(&context.model()), current(&static_cast<Session &>(context)) {
  ONNXOPT_REQUIRE(current, "a pass in Python was run in a context that a plugin has wrapped");
}

Session &Access::session() const {
  if (!current)
    raise("this was lent to a pass or a pattern, whose call has ended", "StaleHandleError");
  return *current;
}

void Access::endLoan() {
  if (openEdit)
    current->endRewrite(openEdit->noMatch());
  openEdit.reset();
  finder.reset();
  current = nullptr;
}

Type Access::typeOf(const Value &value) const {
  if (!session().hasShapes())
    requireSameFiles();
  const CrashGuard guard;
  return session().shapes().typeOf(&value);
}

void Access::requireSameFiles() const {
  if (!own)
    return;
  // A file that has been replaced or removed lives on for those who have it open.
  for (const auto &[path, then] : own->files)
    if (fs::file_status now;
        !fs::status(path, now) && now.getUniqueID() == then.getUniqueID() &&
        (now.getSize() != then.getSize() || now.getLastModificationTime() != then.getLastModificationTime()))
      raise(quote(path) + " has been written over since the model was loaded from it; load it again");
}

void Access::requireNoEdit(const Twine &action) const {
  if (session().isRewriting())
    raise("cannot " + action + " while an edit or a pattern is under way");
}

void Access::noteEdit() {
  const Edits &edits = session().lastEdits();
  for (const Node *node : edits.altered)
    for (const Value *result : node->results())
      if (result)
        noteEdited(*result);
  for (const auto &[from, to] : edits.replaced)
    noteEdited(*to);
}

void Access::restateTypes() {
  if (editedValues.empty() || session().isRewriting())
    return;
  const CrashGuard guard;
  session().forgetShapes();
  python::restateTypes(session(), name, std::exchange(editedValues, llvm::DenseSet<unsigned>()));
}

std::unique_ptr<Model> Access::snapshot() {
  requireNoEdit("copy the model");
  requireSameFiles();
  restateTypes();
  model().settleNames();
  return cloneForThread(model());
}

bool isErased(const Node &node) { return node.isErased() || isErased(node.graph()); }

bool isErased(const Graph &graph) { return graph.parentNode() && isErased(*graph.parentNode()); }

bool isErased(const Function &function) {
  return !llvm::is_contained(function.body().model().functions(), &function);
}

bool isErased(const Value &value) {
  const Node *producer = value.producer();
  if (producer)
    return isErased(*producer) || !llvm::is_contained(producer->results(), &value);
  return value.isErased() || isErased(value.graph());
}

} // namespace onnxopt::python
