#include "Check/Verdict.h"

namespace onnxopt {

Scores Verdict::Output::worstScores() const {
  Scores worst = scores;
  worst.takeWorse(optimizedScores.value_or(Scores()), &metrics::Score::mean);
  return worst;
}

Verdict verdictOf(Verdict::Kind kind, Error error) {
  Verdict verdict;
  verdict.kind = kind;
  report(std::move(error), [&](const Diagnostic &diagnostic) {
    if (diagnostic.severity == Severity::Note)
      verdict.note = diagnostic.message;
    else
      verdict.reason = diagnostic.message;
  });
  return verdict;
}

} // namespace onnxopt
