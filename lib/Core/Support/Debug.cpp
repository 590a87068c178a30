#include "onnxopt/Support/Debug.h"

namespace onnxopt::debug {
namespace {

thread_local Trace *runningTrace = nullptr;
/// Of the innermost scope; empty if that is not traced.
thread_local StringRef tracedName;

} // namespace

bool isOn() { return !tracedName.empty(); }

void print(const Twine &message) {
  if (isOn() && runningTrace && runningTrace->diagnose)
    runningTrace->diagnose({Severity::Remark, "", (tracedName + ": " + message).str()});
}

Trace::Trace(ArrayRef<std::string> names, DiagnosticHandler diagnose)
    : names(names), idle(names), diagnose(std::move(diagnose)), outer(std::exchange(runningTrace, this)) {}

Trace::~Trace() { runningTrace = outer; }

Scope::Scope(StringRef name) : outer(tracedName) {
  if (!runningTrace || !(isOn() || llvm::is_contained(runningTrace->names, name)))
    return;
  tracedName = name;
  std::erase(runningTrace->idle, name);
}

Scope::~Scope() { tracedName = outer; }

} // namespace onnxopt::debug
