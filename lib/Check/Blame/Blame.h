// Finds the rewrite behind a wrong result, and saves what it takes to see a fault again.
#pragma once

#include "Check/Checker.h"
#include "onnxopt/Pipeline/Pipeline.h"

namespace onnxopt {

/// Follows a run, and remembers where it was last.
class Tracker : public PassObserver {
public:
  void beforePass(const PassInfo &info, StringRef step, const Model &model) override;
  void afterRewrite(uint64_t number, StringRef name, ArrayRef<const Node *> nodes) override;
  void afterFault() override { faulted = true; }

  /// Counted from 1, with each round of a `repeat`.
  size_t passNumber = 0;
  std::string passName;
  bool faulted = false;
  uint64_t rewrites = 0;

  /// Set these to have the model before a pass, or the details of a rewrite, recorded.
  size_t wantedPass = 0;
  uint64_t wantedRewrite = 0;
  std::unique_ptr<Model> modelBefore;
  std::string wantedYaml, wantedPassName, rewriteName;
  std::vector<std::string> rewrittenNodes;
  size_t passOfRewrite = 0;
};

/// Runs a pipeline again and again on copies of the original. Runs repeat exactly, so a rewrite keeps its number.
class Investigator {
public:
  Investigator(const Model &original, const Pipeline &pipeline, RunOptions options,
               std::vector<std::string> flagsToRepeat);

  /// Bisects for the rewrite after which a run of the checker differs. It agrees after `good` rewrites, and does
  /// not after `bad` ones.
  void blame(Checker &checker, Checker::Focus focus, uint64_t good, uint64_t bad,
             const DiagnosticHandler &diagnose) const;
  /// Finds the pass that crashes or breaks the model.
  void explainFault(const DiagnosticHandler &diagnose) const;

private:
  /// Null if the pipeline fails or crashes.
  std::unique_ptr<Model> replay(uint64_t limit, Tracker &tracker) const;
  Expected<std::string> saveReproducer(size_t passNumber, Checker *checker, size_t run) const;
  void announceReproducer(size_t passNumber, Checker *checker, size_t run, const DiagnosticHandler &diagnose) const;

  const Model &original;
  const Pipeline &pipeline;
  RunOptions options;
  std::vector<std::string> flagsToRepeat;
};

} // namespace onnxopt
