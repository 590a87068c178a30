// Errors, warnings and notes. Library code hands them to its caller; it never prints or exits.
#pragma once

#include <onnxopt/Support/Ranges.h>

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/Sequence.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/ADT/Twine.h>
#include <llvm/Support/Error.h>

#include <functional>
#include <string>
#include <vector>

namespace onnxopt {

using llvm::ArrayRef;
using llvm::Error;
using llvm::Expected;
using llvm::function_ref;
using llvm::SmallVector;
using llvm::StringRef;
using llvm::Twine;

enum class Severity { Error, Warning, Note, Remark };

struct Diagnostic {
  Severity severity;
  std::string location; ///< "file" or "file:line:column"; empty if the message is about the model at hand.
  std::string message;
};

using DiagnosticHandler = std::function<void(const Diagnostic &)>;

/// An error that says what is wrong and, in `note`, the way out.
Error fail(const Twine &message, const Twine &note = "");
/// The same for a cause that has a place in a file.
Error failAt(StringRef location, const Twine &message, const Twine &note = "");
/// The same with several notes, such as a list of nodes.
Error failWithNotes(const Twine &message, std::vector<std::string> notes);
/// Puts `prefix` before the message of `error`, and gives it `location` if it has none. Success passes through.
Error inContext(Error error, StringRef location, const Twine &prefix = "");
/// Consumes `error` and reports it, followed by its note; or each of them, if it is made by `llvm::joinErrors`.
void report(Error error, const DiagnosticHandler &handler);

/// `name` in single quotes.
std::string quote(StringRef name);
/// With the fewest digits that give the same number when they are read.
std::string spellNumber(double number);
/// Rounded to so many significant digits.
std::string spellNumber(double number, int digits);
/// `text` as one word of a shell's command, in quotes if it needs them.
std::string shellWord(StringRef text);
/// "; did you mean 'x'?" for the candidate nearest to `name`, or nothing if none is near.
std::string didYouMean(StringRef name, ArrayRef<std::string> candidates);

/// What a `std::bad_alloc` becomes.
inline Error outOfMemory() { return fail("memory ran out"); }

} // namespace onnxopt
