// What crosses between Python and the library: text, errors, the GIL and Ctrl-C.
#pragma once

#include "Support/Interruption.h"
#include "onnxopt/Support/Diagnostic.h"

#include <nanobind/nanobind.h>

#include <memory>
#include <optional>

/// A name in a model need not be UTF-8. Other bytes travel as they do in Python's file names.
template <> struct nanobind::detail::type_caster<llvm::StringRef> {
  NB_TYPE_CASTER(llvm::StringRef, const_name("str"))

  // NOLINTNEXTLINE(readability-identifier-naming)
  bool from_python(handle source, uint32_t /*flags*/, cleanup_list * /*cleanup*/) noexcept {
    encoded = steal(PyUnicode_AsEncodedString(source.ptr(), "utf-8", "surrogateescape"));
    if (!encoded.is_valid()) {
      PyErr_Clear();
      return false;
    }
    value = {PyBytes_AsString(encoded.ptr()), static_cast<size_t>(PyBytes_Size(encoded.ptr()))};
    return true;
  }

  // NOLINTNEXTLINE(readability-identifier-naming)
  static handle from_cpp(llvm::StringRef text, rv_policy /*policy*/, cleanup_list * /*cleanup*/) noexcept {
    return PyUnicode_DecodeUTF8(text.empty() ? "" : text.data(), std::ssize(text), "surrogateescape");
  }

  object encoded;
};

namespace onnxopt::python {

namespace nb = nanobind;

nb::str toPython(StringRef text);
/// Of a str or bytes.
std::string textOf(nb::handle text);

/// A function or a class of the package's Python half, such as `helper("_arrays", "to_array")`.
nb::object helper(const char *module, const char *name);

/// Raises an exception of that class in the module _errors.
[[noreturn]] void raise(const Twine &message, const char *kind = "OnnxOptError");
[[noreturn]] void raiseTypeError(const Twine &expected, nb::handle found);
/// As the tuple that the class Diagnostic is made from.
nb::tuple toPython(const Diagnostic &diagnostic);
void raiseIfFailed(Error error);
template <typename T> T valueOrRaise(Expected<T> result) {
  if (!result)
    raiseIfFailed(result.takeError());
  return std::move(*result);
}

/// A reference that may be copied and dropped without the GIL.
using SharedObject = std::shared_ptr<nb::object>;
SharedObject share(nb::object object);

/// While one lives, the crashes of libonnx on malformed nodes are caught. That takes signal handlers, which the
/// interpreter gets back afterwards.
class CrashGuard {
public:
  CrashGuard();
  CrashGuard(const CrashGuard &) = delete;
  CrashGuard &operator=(const CrashGuard &) = delete;
  ~CrashGuard();
};

/// While one lives, an interpreter that ends first brings this thread out of the library.
class ExitGuard {
public:
  ExitGuard();
  ExitGuard(const ExitGuard &) = delete;
  ExitGuard &operator=(const ExitGuard &) = delete;
  ~ExitGuard();

private:
  nb::object calls, call;
};

/// A long call into the library, during which other Python threads run.
class Call {
public:
  /// Ctrl-C ends `work` early, and is raised here.
  void run(function_ref<void()> work);
  /// The same, but no other Python thread runs while C++ does. What a pattern in Python raises is raised here.
  void runWithGil(function_ref<void()> work);

  /// The first exception that a pass or a pattern in Python has raised, if any.
  std::optional<nb::python_error> cause;

private:
  friend void runCallback(function_ref<void()> callback);
  void runInterruptibly(function_ref<void()> work);
  bool isInterrupted();
  std::optional<nb::python_error> interruption;
};

/// Takes the GIL for a pass or a pattern. What that raises becomes a fault of the pass.
void runCallback(function_ref<void()> callback);

void registerExceptions();

} // namespace onnxopt::python
