// What Python holds of a model. Each use of a handle is checked, so that none can outlive what it points to.
#pragma once

#include "Host.h"

#include "Pass/Session.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/Support/FileSystem.h>

namespace onnxopt::python {

/// The right to read and edit one model: one that a script has loaded, or one that is lent for a call of a pass or
/// a pattern. Erased nodes stay in memory as long as it holds.
class Access {
public:
  explicit Access(std::unique_ptr<Model> model, ArrayRef<ops::Row> rows = {});
  /// `name` is what the edits count as, unless they name themselves.
  Access(PassContext &context, StringRef name);

  /// Raises once the loan has ended.
  Session &session() const;
  Model &model() const { return session().model(); }
  bool isLent() const { return !own; }
  /// Undoes an edit that was left open.
  void endLoan();

  Type typeOf(const Value &value) const;
  /// Raises if a file in which weights lie has been written over.
  void requireSameFiles() const;
  /// Raises during an edit.
  void requireNoEdit(const Twine &action) const;
  /// For work without the GIL, while other threads may edit the model.
  std::unique_ptr<Model> snapshot();
  /// Notes the edit that has just been applied, and brings the stated types into line with all such edits.
  void noteEdit();
  void noteEdited(const Value &value) { editedValues.insert(value.id()); }
  void restateTypes();

  const std::string name;
  /// Only tells models apart, also after a loan has ended.
  const Model *const identity;
  /// Of a `with` block.
  std::optional<Rewriter> openEdit;
  /// The names of the main graph as of that many rewrites.
  std::optional<std::pair<uint64_t, ValueFinder>> finder;

private:
  struct Own {
    std::unique_ptr<Model> model;
    Registry registry;
    std::optional<Session> session;
    std::vector<std::pair<std::string, llvm::sys::fs::file_status>> files;
  };
  std::unique_ptr<Own> own;
  Session *current = nullptr;
  llvm::DenseSet<unsigned> editedValues; ///< By id.
};

using AccessRef = std::shared_ptr<Access>;

bool isErased(const Node &node);
bool isErased(const Graph &graph);
bool isErased(const Value &value);
bool isErased(const Function &function);

template <typename T> class Handle {
public:
  Handle(AccessRef access, T &object) : access(std::move(access)), object(&object) {}

  /// Raises if the object is gone.
  T &get() const {
    if (hasBeenErased())
      raise(describe(*object) + " has been erased", "StaleHandleError");
    return *object;
  }
  T *operator->() const { return &get(); }
  /// The same, but the object must also be of that model.
  T &in(const Access &other) const {
    if (&access->model() != &other.model())
      raise(describe(get()) + " belongs to another model");
    return get();
  }
  bool hasBeenErased() const {
    access->session();
    return isErased(*object);
  }
  bool isSameAs(const Handle &other) const {
    return object == other.object && access->identity == other.access->identity;
  }
  size_t hash() const { return std::hash<T *>()(object); }
  /// Null becomes None.
  template <typename U> nb::object wrap(U *other) const {
    return other ? nb::cast(Handle<U>(access, *other)) : nb::none();
  }
  template <typename Range> nb::list wrapAll(const Range &others) const {
    nb::list list;
    for (auto *other : others)
      list.append(wrap(other));
    return list;
  }

  AccessRef access;

private:
  static std::string describe(const Node &node) { return node.describe(); }
  static std::string describe(const Graph &graph) { return "the graph " + quote(graph.name()); }
  static std::string describe(const Function &function) { return "the function " + quote(function.name()); }
  static std::string describe(const Value &value) { return "the value " + quote(value.name()); }

  T *object;
};

using GraphHandle = Handle<Graph>;
using NodeHandle = Handle<Node>;
using ValueHandle = Handle<Value>;

struct ModelHandle {
  AccessRef access;
};

} // namespace onnxopt::python
