#include "onnxopt/Support/Diagnostic.h"

#include <llvm/Support/raw_ostream.h>

#include <algorithm>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Format.h>
#include <llvm/Support/FormatVariadic.h>

#include <array>
#include <charconv>

namespace onnxopt {
namespace {

struct Failure : llvm::ErrorInfo<Failure> {
  Failure(std::string location, std::string text, std::vector<std::string> notes)
      : location(std::move(location)), text(std::move(text)), notes(std::move(notes)) {}

  void log(llvm::raw_ostream &out) const override { out << location << (location.empty() ? "" : ": ") << text; }
  std::error_code convertToErrorCode() const override { return llvm::inconvertibleErrorCode(); }

  static char ID;
  std::string location, text;
  std::vector<std::string> notes;
};

char Failure::ID;

/// Errors that were joined come one by one.
void forEachFailure(Error error, function_ref<void(const Failure &)> visit) {
  llvm::handleAllErrors(
      std::move(error), [&](const Failure &failure) { visit(failure); },
      [&](const llvm::ErrorInfoBase &other) { visit(Failure("", other.message(), {})); });
}

} // namespace

Error fail(const Twine &message, const Twine &note) { return failAt("", message, note); }

Error failAt(StringRef location, const Twine &message, const Twine &note) {
  return llvm::make_error<Failure>(location.str(), message.str(), std::vector{note.str()});
}

Error failWithNotes(const Twine &message, std::vector<std::string> notes) {
  return llvm::make_error<Failure>("", message.str(), std::move(notes));
}

Error inContext(Error error, StringRef location, const Twine &prefix) {
  Error result = Error::success();
  forEachFailure(std::move(error), [&](const Failure &failure) {
    const std::string place = failure.location.empty() ? location.str() : failure.location;
    result = llvm::joinErrors(std::move(result),
                              llvm::make_error<Failure>(place, (prefix + failure.text).str(), failure.notes));
  });
  return result;
}

void report(Error error, const DiagnosticHandler &handler) {
  forEachFailure(std::move(error), [&](const Failure &failure) {
    handler({Severity::Error, failure.location, failure.text});
    for (const std::string &note : failure.notes)
      if (!note.empty())
        handler({Severity::Note, failure.location, note});
  });
}

std::string quote(StringRef name) { return ("'" + name + "'").str(); }

std::string spellNumber(double number) {
  std::array<char, 32> text;
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), number).ptr};
}

std::string spellNumber(double number, int digits) {
  return llvm::formatv("{0}", llvm::format("%.*g", digits, number));
}

std::string shellWord(StringRef text) {
  auto isPlain = [](char c) { return llvm::isAlnum(c) || StringRef("_-.,:/=").contains(c); };
  if (!text.empty() && llvm::all_of(text, isPlain))
    return text.str();
#ifdef _WIN32
  std::string word = "\"";
  // A program takes backslashes before a quote in pairs.
  auto closeQuotes = [&] { word.append(word.size() - StringRef(word).rtrim('\\').size(), '\\') += '"'; };
  for (const char c : text) {
    if (c == '"' || c == '%')
      closeQuotes();
    // cmd.exe expands %NAME% even in quotes, but no variable has a quote in its name.
    word += c == '%' ? R"(%")" : std::string(1, c);
  }
  closeQuotes();
  return word;
#else
  return "'" + llvm::join(llvm::split(text, '\''), R"('\'')") + "'";
#endif
}

std::string didYouMean(StringRef name, ArrayRef<std::string> candidates) {
  const unsigned limit = std::clamp<unsigned>(name.size() / 2, 2, 32);
  unsigned best = limit + 1;
  StringRef nearest;
  for (StringRef candidate : candidates) {
    unsigned distance = name.edit_distance_insensitive(candidate, true, limit);
    // An abbreviation is as good as the farthest misspelling.
    if (distance > limit && name.size() >= 3 && candidate.contains_insensitive(name))
      distance = limit;
    if (distance < best) {
      best = distance;
      nearest = candidate;
    }
  }
  return nearest.empty() ? "" : "; did you mean " + quote(nearest) + "?";
}

} // namespace onnxopt
