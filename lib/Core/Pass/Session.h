// The PassContext of one run of a pipeline.
#pragma once

#include "Analysis/ShapeAnalysis.h"
#include "onnxopt/Pass/Registry.h"

#include <map>

namespace onnxopt {

class Session final : public PassContext {
public:
  struct Settings {
    llvm::StringSet<> skipped = {};
    DiagnosticHandler diagnose = {};
    bool remarks = false, verifyEach = false;
    /// Rewrites after this many are vetoed.
    uint64_t rewriteLimit = UINT64_MAX;
    const targets::Target *target = nullptr; ///< Null for the default one.
    runtime::Backends backends = {};
    std::shared_ptr<samples::Source> samples = {};
    bool triesInRuntime = false;
    std::any *sharedCalibration = nullptr;
    tuning::Setup tuning = {};
  };

  Session(Model &model, const Registry &registry, Settings settings);

  /// The innermost one that is running a pass on this thread, or null.
  static Session *running();

  Error run(const PassInfo &info, function_ref<Error(PassContext &)> pass);
  /// For a host whose edits stand in no pass: starts one that lasts as long as the session.
  void beginPass(const PassInfo &info);
  /// `rewrite` in two halves, for a host that cannot pass a callback. Returns whether the model changed.
  Rewriter beginRewrite(StringRef name, Node *anchor);
  bool endRewrite(const Outcome &outcome);
  /// Why the last rewrite that ended did not stand; none if it did not match, or was skipped or vetoed.
  const Refusal &refusal() const { return lastRefusal; }
  /// The rule of the editor that a rewrite has broken, if any. No other rewrite stands until it is taken.
  std::string takeFault() { return std::exchange(fault, ""); }
  bool isRewriting() const { return rewriting; }
  bool hasShapes() const { return analysis != nullptr; }
  void forgetShapes();

  /// How many rewrites have been applied; the next one gets this number plus one.
  uint64_t numRewrites() const { return applied; }
  const std::map<std::string, uint64_t, std::less<>> &countsByName() const { return counts; }
  bool skips(StringRef name) const override { return settings.skipped.contains(name); }
  bool hasStopped() const override { return hasVetoed; }
  /// Whether `shapes` takes the axes of one name to be equal, until the pass ends.
  void believeNames(bool believes);
  const Edits &lastEdits() const { return journal->edits; }
  /// Gives the remarks about nodes that are still there. A rewrite that declines at first often applies later.
  /// A reason that holds for several nodes is given once.
  void flushRemarks();

  bool rewrite(StringRef name, Node *anchor, function_ref<Outcome(Rewriter &)> body) override;
  Error rewriteOrFail(StringRef name, function_ref<Outcome(Rewriter &)> body) override;
  Model &model() const override { return subject; }
  const Registry &registry() const override { return known; }
  Shapes &shapes() override;
  AnalysisManager &analyses() override;
  const targets::Target &target() const override;
  const runtime::Backends &backends() const override { return settings.backends; }
  std::shared_ptr<samples::Source> samples() const override { return settings.samples; }
  void setSamples(std::shared_ptr<samples::Source> source) override { settings.samples = std::move(source); }
  std::any *sharedCalibration() const override { return settings.sharedCalibration; }
  void progress(const Twine &activity, double share) override;
  void record(const compression::Summary &summary) override;
  const tuning::Setup &tuningSetup() const override { return settings.tuning; }
  void record(const tuning::Summary &summary) override;
  void requireCheck() override { needsCheck = true; }
  Error leaveToRuntime(Error objection) override;
  Error redefine(function_ref<Expected<passes::Parts>()> change) override;
  Error runOn(Model &other, function_ref<Error(PassContext &)> body) override;
  int64_t bytesSaved() override;
  int64_t roomToGrow() override;
  void addFile(StringRef path, StringRef contents) override { files.emplace_back(path, contents); }
  void warn(const Twine &message) override { say(Severity::Warning, passName + ": " + message); }
  void note(const Twine &message) override { say(Severity::Note, passName + ": " + message); }
  void remark(const Node &node, const Twine &reason) override { addRemark(passName, node, reason); }

  /// For a session on another model, which the user is not to hear of.
  Settings settingsInSilence() const;

  /// Whether a pass has broken the rules of the editor, or thrown.
  bool isFaulty() const { return faulty; }

  std::vector<std::pair<std::string, std::string>> files;
  bool needsCheck = false;
  std::vector<Diagnostic> objections; ///< Those that were left to the runtime.
  /// The roots of patterns that have been looked up, so that each is looked up once.
  llvm::StringSet<> checkedRoots;
  std::function<void(StringRef name, const Edits &edits)> onCommit;
  std::function<void(StringRef activity, double share)> onProgress;
  std::function<void(const compression::Summary &)> onCompression;
  std::function<void(const tuning::Summary &)> onTuning;
  std::function<void(const Model &)> beforeRedefinition;
  std::function<void(const Model &, ArrayRef<passes::Part>)> afterRedefinition;

private:
  void say(Severity severity, const Twine &message);
  void addRemark(StringRef name, const Node &node, const Twine &reason);
  void findFaults();
  Refusal refusalOfGate();
  void forgetAlteredNodes();
  bool mayRewrite(StringRef name);
  Rewriter startRewrite(StringRef name, Node *anchor);
  void undo();
  void handOnRemarks(const Edits &edits);
  void commit();

  Model &subject;
  const Registry &known;
  Settings settings;
  StringRef passName;
  StringRef rewriteName;       ///< Of the rewrite that is running.
  std::string hostsRewrite;    ///< Holds that name if `beginRewrite` was given it.
  std::string throwingRewrite; ///< The name of the one that an exception has ended, for the report of the fault.
  std::unique_ptr<Journal> journal;
  std::unique_ptr<ShapeAnalysis> analysis;
  AnalysisManager manager{subject, [this]() -> Shapes & { return shapes(); }};
  /// The state of the journal that the manager's results are about.
  std::pair<uint64_t, size_t> analysedState;
  std::shared_ptr<FactTable> factTable; ///< Outlives each analysis.
  std::string fault;
  Refusal lastRefusal;
  bool rewriting = false, faulty = false;
  Node *rewriteAnchor = nullptr;
  bool hadAnalysis = false; ///< When the running rewrite began.
  bool keepsShapes = false; ///< Whether the running rewrite must.
  bool isHeldToTarget = true, believesNames = false;
  bool hasVetoed = false; ///< Whether the limit has stopped a rewrite.
  uint64_t applied = 0;
  unsigned idleAttempts = 0; ///< Rewrites in a row that have made no edit.
  std::map<std::string, uint64_t, std::less<>> counts;
  llvm::StringSet<> said;
  /// By the id of the node's first result, and the name of the rewrite.
  std::map<std::pair<unsigned, std::string>, std::string> remarks;
  int64_t startBytes, currentBytes;
};

} // namespace onnxopt
