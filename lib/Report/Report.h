// All that is known of one run. The terminal's summary, the JSON and the page are three views of it.
#pragma once

#include "Check/Deployment/Placement.h"
#include "Check/Verdict.h"
#include "Report/Census.h"
#include "onnxopt/Pass/Tuning.h"
#include "onnxopt/Runtime/Timing.h"

#include <cmath>
#include <llvm/Support/JSON.h>

namespace onnxopt {

using runtime::Timing;

struct BenchResult : runtime::Timings {
  std::string runtime; ///< With its version.
  std::string inputs;
  /// False if the runtime does not run the original. Both timings are then the result's.
  bool timesOriginal = true;
  /// Of the original and of the result; empty if the backend cannot tell.
  std::array<std::vector<runtime::Layer>, 2> layers;

  struct Decoding {
    int64_t promptLength;
    runtime::Timings step;
  };
  /// Of a decoder. The other timings are then those of its prompt.
  std::optional<Decoding> decoding;
};

/// Where the time goes, in the original and in the result.
struct TimeShare {
  std::string name;
  std::array<double, 2> seconds = {};
};
/// By operator, or else by the name of the layer. The slowest come first.
std::vector<TimeShare> timeSharesOf(const BenchResult &bench, bool byOperator);

struct Report {
  struct PassRun {
    std::string name;
    double seconds = 0;
    int64_t nodesBefore = 0, nodesAfter = 0, rewrites = 0;
  };
  struct Rewrite {
    int64_t count = 0;
    std::map<std::string, int64_t> rewritten; ///< The nodes that it removed or changed, by operator.
  };
  struct OperatorRow {
    std::string op;
    int64_t before = 0, after = 0;
  };

  /// What `legalize` would do to the model.
  struct Assessment {
    std::string target;
    int64_t opset = 0;
    std::map<std::string, int64_t> lowerings;
    /// The error, and then its notes. Empty if the model can be made legal.
    std::vector<std::string> failure;
  };

  /// Of the result in the target's runtime.
  struct Trial {
    enum Outcome { NotTried, Fails, Runs, Agrees };
    Outcome outcome = NotTried;
    std::string runtime; ///< With its version; empty if it was not found.
    std::string reason;  ///< Why it was not tried or not compared, or what to do about that.
    size_t runs = 0;
    double leastSnr = INFINITY; ///< Of the outputs that are not within the runtime's precision.
    size_t backendRuns = 0;     ///< Also of the pieces and the earlier results.
    std::vector<std::string> avoided;
    std::string sharedFailure; ///< Inputs on which the original fails there too, and how.
  };

  /// All operators, those that changed most first.
  std::vector<OperatorRow> operatorRows() const;
  /// One sentence for each input or output that came, went or changed, and for a new opset.
  /// With `areGrouped`, ports whose names differ only in their numbers share a sentence.
  std::vector<std::string> interfaceChanges(bool areGrouped = false) const;
  /// What the run has achieved and what it has not, the most important first. The weights that were compressed or
  /// left are not among them.
  std::vector<std::string> headlines() const;
  /// What else the user could do; empty if nothing would help.
  std::string hint() const;
  /// A later pass adds to what earlier ones have compressed, and knows better what is left.
  void addCompression(const compression::Summary &summary);
  bool missesBudget() const { return compression && compression->search && !compression->search->keepsBudget; }

  std::string input, output;
  int status = 0; ///< The exit status.
  double seconds = 0;
  bool isLossy = false, hasRewritten = false;
  bool seeksAttention = false; ///< Whether the pipeline is one that fuses it.
  std::string target;          ///< That the result was made to fit.
  std::optional<Census> before, after;
  std::vector<PassRun> passes;
  std::map<std::string, Rewrite> rewrites;
  std::optional<Verdict> check;
  std::optional<BenchResult> bench;
  std::vector<Diagnostic> diagnostics;
  std::optional<Assessment> assessment;
  std::optional<Trial> trial;
  std::optional<deployment::Placement> placement;
  std::string oldestRelease; ///< Of ONNX Runtime, that loads the result; empty if that was not asked.
  std::optional<compression::Summary> compression;
  std::optional<tuning::Summary> tuning; ///< Of all passes that have timed.
};

/// Such as "1.5 MiB", "2.3 M", "12 ms" and "-40%".
std::string humanBytes(uint64_t bytes);
std::string humanCount(int64_t count);
/// "1 node" or "2 nodes".
std::string counted(uint64_t count, StringRef noun);
/// As in ONNX's text syntax, but "float32" for "float".
StringRef plainNameOf(ElementType type);
std::string humanSeconds(double seconds);
std::string percentChange(double before, double after);
/// To three digits.
std::string shortNumber(double number);
std::string verdictSentence(const Verdict &verdict);
/// In which runtime, and with which of its settings.
std::string runtimeSentence(const Verdict &verdict);
/// A signal-to-noise ratio, which is infinite without noise.
std::string decibels(double snr);
/// The same, or for labels, which have no noise, whether all have stayed.
std::string noiseIn(const metrics::Scores &scores);
std::string marginSentence(const Verdict::Margin &margin);
std::string benchSentence(const BenchResult &bench);
StringRef nameOf(Severity severity);

/// What JSON can hold: valid UTF-8, and null for a number that is not finite.
std::string jsonText(StringRef bytes);
llvm::json::Value jsonNumber(double number);

template <typename Range, typename Convert> llvm::json::Array arrayOf(Range &&range, Convert convert) {
  llvm::json::Array array;
  for (const auto &each : range)
    array.push_back(convert(each));
  return array;
}

/// Fits one screen.
void printSummary(const Report &report, llvm::raw_ostream &out);
void printCheck(const Verdict &verdict, llvm::raw_ostream &out);
void printBench(const Report &report, llvm::raw_ostream &out);
void printInfo(const Census &census, llvm::raw_ostream &out);
void printAssessment(const Report &report, llvm::raw_ostream &out);
/// The commands that are worth trying on the model.
void printAdvice(const Report &report, llvm::raw_ostream &out);
/// One row for each model, by its path.
void printFolderTable(ArrayRef<std::pair<std::string, const Report *>> rows, size_t copiedFiles,
                      llvm::raw_ostream &out);
/// As docs/report.schema.json describes.
llvm::json::Value toJson(const Report &report);
/// One page that needs no other file.
void printHtml(const Report &report, llvm::raw_ostream &out);

} // namespace onnxopt
