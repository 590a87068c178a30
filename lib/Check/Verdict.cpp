#include "Check/Verdict.h"

namespace onnxopt {

Scores Verdict::Output::worstScores() const {
  if (!optimizedScores)
    return scores;
  Scores worst = *optimizedScores;
  worst.snr = std::min(worst.snr, scores.snr);
  worst.top1 = std::min(worst.top1, scores.top1);
  if (scores.kl && worst.kl && scores.kl->mean > worst.kl->mean)
    worst.kl = scores.kl;
  if (scores.cosine && worst.cosine && scores.cosine->mean < worst.cosine->mean)
    worst.cosine = scores.cosine;
  return worst;
}

Verdict verdictOf(Verdict::Kind kind, Error error) {
  Verdict verdict;
  verdict.kind = kind;
  report(std::move(error), [&](const Diagnostic &diagnostic) {
    (diagnostic.severity == Severity::Note ? verdict.note : verdict.reason) = diagnostic.message;
  });
  return verdict;
}

} // namespace onnxopt
