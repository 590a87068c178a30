#include "Host.h"

#include "Support/CrashRecovery.h"
#include "onnxopt/Support/Contract.h"

#include <llvm/Support/SaveAndRestore.h>

#include <mutex>

namespace onnxopt::python {
namespace {

thread_local Call *runningCall = nullptr;

std::mutex guardMutex;
size_t numGuards = 0;

void setError(const char *kind, const Twine &message) {
  PyErr_SetObject(helper("_errors", kind).ptr(), toPython(message.str()).ptr());
}

[[noreturn]] void rethrow(nb::python_error &error) {
  error.restore();
  throw nb::python_error();
}

} // namespace

nb::str toPython(StringRef text) { return nb::borrow<nb::str>(nb::cast(text)); }

std::string textOf(nb::handle text) {
  if (!nb::isinstance<nb::bytes>(text) && !nb::isinstance<nb::str>(text))
    raiseTypeError("text", text);
  const auto bytes = nb::borrow<nb::bytes>(
      nb::isinstance<nb::bytes>(text) ? nb::borrow(text) : text.attr("encode")("utf-8", "surrogateescape"));
  return {bytes.c_str(), bytes.size()};
}

nb::object helper(const char *module, const char *name) {
  return nb::module_::import_((std::string("onnx_opt.") + module).c_str()).attr(name);
}

void raise(const Twine &message, const char *kind) {
  setError(kind, message);
  throw nb::python_error();
}

void raiseTypeError(const Twine &expected, nb::handle found) {
  PyErr_SetString(PyExc_TypeError,
                  ("expected " + expected + ", but found " + nb::inst_name(found).c_str()).str().c_str());
  throw nb::python_error();
}

nb::tuple toPython(const Diagnostic &diagnostic) {
  static constexpr const char *severities[] = {"error", "warning", "note", "remark"};
  return nb::make_tuple(severities[static_cast<int>(diagnostic.severity)], toPython(diagnostic.location),
                        toPython(diagnostic.message));
}

void raiseIfFailed(Error error) {
  if (!error)
    return;
  nb::list diagnostics;
  report(std::move(error), [&](const Diagnostic &diagnostic) { diagnostics.append(toPython(diagnostic)); });
  const nb::object exception = helper("_errors", "error_of")(diagnostics);
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
  throw nb::python_error();
}

SharedObject share(nb::object object) {
  return {new nb::object(std::move(object)), [](nb::object *held) {
            const nb::gil_scoped_acquire gil;
            delete held;
          }};
}

CrashGuard::CrashGuard() {
  const std::scoped_lock lock(guardMutex);
  if (numGuards++ == 0)
    setCrashRecovery(true);
}

CrashGuard::~CrashGuard() {
  const std::scoped_lock lock(guardMutex);
  if (--numGuards == 0)
    setCrashRecovery(false);
}

ExitGuard::ExitGuard() : calls(helper("_threads", "CALLS")), call(helper("_threads", "enter")()) {}
ExitGuard::~ExitGuard() { PySet_Discard(calls.ptr(), call.ptr()); }

bool Call::isInterrupted() {
  const nb::gil_scoped_acquire gil;
  try {
    // Running any code in Python has the interpreter deliver signals, and exceptions from other threads.
    helper("_threads", "poll")();
  } catch (nb::python_error &error) {
    interruption.emplace(error);
  }
  return interruption.has_value();
}

void Call::runInterruptibly(function_ref<void()> work) {
  const llvm::SaveAndRestore running(runningCall, this);
  const ExitGuard exitGuard;
  try {
    const CrashGuard guard;
    const InterruptionScope scope([this] { return isInterrupted(); });
    work();
  } catch (const Interrupted &) {
    ONNXOPT_ASSERT(interruption);
  }
  if (interruption)
    rethrow(*interruption);
}

void Call::run(function_ref<void()> work) {
  runInterruptibly([&] {
    const nb::gil_scoped_release noGil;
    work();
  });
}

void Call::runWithGil(function_ref<void()> work) {
  try {
    runInterruptibly(work);
  } catch (const contracts::Violation &) {
    if (cause)
      rethrow(*cause);
    throw;
  }
}

void runCallback(function_ref<void()> callback) {
  const nb::gil_scoped_acquire gil;
  try {
    // To recover from a crash would be to jump over the interpreter's own frames.
    if (!runSafely(callback))
      Py_FatalError("a pass or a pattern in Python has crashed");
  } catch (nb::python_error &error) {
    Call *call = runningCall;
    if (call && !call->interruption && !error.matches(PyExc_Exception))
      call->interruption.emplace(error);
    if (call && call->interruption)
      throw Interrupted();
    if (call && !call->cause)
      call->cause.emplace(error);
    contracts::violate(textOf(helper("_errors", "describe")(error.value())));
  }
}

void registerExceptions() {
  nb::register_exception_translator([](const std::exception_ptr &thrown, void *) {
    try {
      std::rethrow_exception(thrown);
    } catch (const contracts::Violation &violation) {
      setError("OnnxOptError", violation.what());
    } catch (const Interrupted &) {
      // The call that it is meant for lies beyond a pass in Python.
      PyErr_SetNone(PyExc_KeyboardInterrupt);
    }
  });
}

} // namespace onnxopt::python
