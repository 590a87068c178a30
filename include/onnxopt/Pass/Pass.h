// Passes, and what a running pass may ask for.
#pragma once

#include "onnxopt/Analysis/Manager.h"
#include "onnxopt/Pass/Option.h"
#include "onnxopt/Pass/Redefinition.h"
#include "onnxopt/Pass/Rewriter.h"
#include "onnxopt/Pass/Tuning.h"
#include "onnxopt/Runtime/Backend.h"
#include "onnxopt/Samples/Samples.h"
#include <any>

namespace onnxopt {

class Registry;
namespace compression {
struct Summary;
}

/// What a pass does to a model's results.
enum class Numerics { Exact, Rounding, Lossy };

/// Every pass has one, as `static constexpr PassInfo info`.
struct PassInfo {
  const char *name;
  const char *summary;
  Numerics numerics = Numerics::Exact;
  bool changesInterface = false;
  /// The option that a step sets when it has a value rather than a map of options, as in `convert-opset: 21`.
  /// If it is a map, it gets each key that names no option, as in `bind-inputs: {flag: true}`.
  const char *mainOption = nullptr;
  /// Whether a decoder that it redefines still generates the same texts, so that a check can compare those.
  bool keepsGeneration = false;
  /// Whether it times models in the deployment backend.
  bool takesTimes = false;
};

class PassContext {
public:
  /// Runs `body` as one rewrite: named for --skip and --stats, numbered, and undone unless it succeeds. New nodes
  /// go before the node `anchor`, which `replaceWith` replaces and remarks are about; it may be null. Returns
  /// whether the model changed. Rewrites do not nest.
  virtual bool rewrite(StringRef name, Node *anchor, function_ref<Outcome(Rewriter &)> body) = 0;

  /// The same for a rewrite that the user has asked for: if it declines, or touches something kept, that is an
  /// error. New nodes go at the end of the main graph.
  virtual Error rewriteOrFail(StringRef name, function_ref<Outcome(Rewriter &)> body) = 0;

  virtual Model &model() const = 0;
  virtual const Registry &registry() const = 0;
  virtual Shapes &shapes() = 0;
  /// With the results that still hold: an edit drops them all. So a pass that makes many edits asks before the
  /// first.
  virtual AnalysisManager &analyses() = 0;
  /// Whether equal operands give equal results, with no other effect. Looks into bodies and functions.
  bool isPure(const Node &node) const;
  /// Whether the user has left out the pass or the rewrite of that name.
  virtual bool skips(StringRef name) const = 0;
  /// Whether --rewrite-limit has vetoed a rewrite, so that no other will be made.
  virtual bool hasStopped() const = 0;

  /// How many bytes smaller the model is than at the start of the pipeline; may be negative.
  virtual int64_t bytesSaved() = 0;
  /// How many bytes the model may still gain if it is to stay within 10% plus 1 KiB of that size.
  virtual int64_t roomToGrow() = 0;

  /// A file to be written beside the result, if the whole pipeline succeeds.
  virtual void addFile(StringRef path, StringRef contents) = 0;

  /// A message that has been given already is not repeated.
  virtual void warn(const Twine &message) = 0;
  virtual void note(const Twine &message) = 0;
  /// Says, under --remarks, why a node was left alone.
  virtual void remark(const Node &node, const Twine &reason) = 0;

  /// The runtime that the model is meant for.
  virtual const targets::Target &target() const = 0;
  virtual const runtime::Backends &backends() const = 0;
  /// The real inputs that the program has given the run, as they were given; or null.
  virtual std::shared_ptr<samples::Source> samples() const = 0;
  /// Gives the passes from here on those in the place of any others.
  virtual void setSamples(std::shared_ptr<samples::Source> source) = 0;
  /// See `RunOptions::sharedCalibration`.
  virtual std::any *sharedCalibration() const = 0;
  /// Moves the progress bar. `share` runs from 0 to 1 within each activity.
  virtual void progress(const Twine &activity, double share) = 0;
  /// Puts what has become of the weights in the summary and the reports. If the pass then fails with a search that
  /// does not keep its budget, the exit status is 2.
  virtual void record(const compression::Summary &summary) = 0;
  virtual const tuning::Setup &tuningSetup() const = 0;
  /// Puts the gains in the summary and the reports, and the choices in a pipeline that is saved.
  virtual void record(const tuning::Summary &summary) = 0;
  /// The pass could not prove that the results stay the same, so the run measures that even without --check.
  virtual void requireCheck() = 0;
  /// `objection` says why the model does not fit the target's profile. If the run is going to try the model in the
  /// target's runtime, that has the last word, and this succeeds. Otherwise it gives the error back.
  virtual Error leaveToRuntime(Error objection) = 0;
  /// Runs `change`, whose rewrites are meant to change what the model computes. A check holds the passes before it
  /// to the old model, the passes after it to the new one, and the new one to the parts that `change` returns.
  /// Afterwards each value is its own origin.
  virtual Error redefine(function_ref<Expected<passes::Parts>()> change) = 0;
  /// Runs `body` on another model, in silence, with the same target.
  virtual Error runOn(Model &other, function_ref<Error(PassContext &)> body) = 0;
  /// The same on a copy of the model, to find out what `body` would lead to.
  Error tryOnCopy(function_ref<Error(PassContext &)> body) { return runOn(*model().clone(), body); }
  /// Runs a registered pass or pattern as a part of this one. The options are pairs of a name and a value.
  Error runPass(StringRef name, ArrayRef<std::pair<StringRef, std::string>> options = {});

private:
  friend class Session;
  PassContext() = default;
  ~PassContext() = default;
};

/// Derive from ModelPass or GraphPass. A pass object serves one step of a pipeline, and may be run many times.
class Pass {
public:
  Pass() = default;
  Pass(const Pass &) = delete;
  Pass &operator=(const Pass &) = delete;
  virtual ~Pass() = default;

  ArrayRef<OptionBase *> options() const { return declared; }
  /// Checks the options, before any model is read.
  virtual Error validate(const Registry & /*registry*/) { return Error::success(); }
  /// The names of rewrites that the registry does not know, so that --skip accepts them. Asked after `validate`.
  virtual std::vector<std::string> rewriteNames() const { return {}; }
  /// Gets the model as it was loaded, before the first pass of the pipeline runs: to fail early, or to find the
  /// nodes that the options name with `selectors::NodeSelection::trace`.
  virtual Error seeInput(Model & /*model*/, const PassContext & /*context*/) const { return Error::success(); }
  virtual Error runOnModel(PassContext &context) = 0;

private:
  friend class OptionBase;
  std::vector<OptionBase *> declared;
};

namespace passes {

/// A second base class for a pass whose options decide what it does to the results. It overrules `info.numerics`.
class NumericsByOptions {
public:
  /// Asked after `validate`.
  virtual Numerics numerics() const = 0;

protected:
  ~NumericsByOptions() = default;
};

} // namespace passes

class ModelPass : public Pass {
public:
  virtual Error run(Model &model, PassContext &context) = 0;
  Error runOnModel(PassContext &context) final { return run(context.model(), context); }
};

/// Runs on the main graph, each function's body and each nested graph, outer ones first.
class GraphPass : public Pass {
public:
  virtual Error run(Graph &graph, PassContext &context) = 0;
  Error runOnModel(PassContext &context) final;
};

/// Finds the values of the main graph by the names that a user gives.
class ValueFinder {
public:
  explicit ValueFinder(const Model &model);
  /// The error names the nearest value that exists.
  Expected<Value *> find(const Name &name) const;

private:
  const Model &model;
  std::vector<Value *> sorted;
};

} // namespace onnxopt
