#include "Verify/Subject.h"

#include "Pass/Session.h"
#include "Support/CrashRecovery.h"
#include "onnxopt/Rules/Applier.h"

namespace onnxopt::verify {
namespace {

/// Keeps the first message that it hears, without the name of the rewrite.
DiagnosticHandler keepFirstIn(std::string &reason, const std::string &name) {
  return [&reason, prefix = name + ": "](const Diagnostic &diagnostic) {
    StringRef message = diagnostic.message;
    if (reason.empty() && (message.consume_front(prefix) || diagnostic.severity == Severity::Error))
      reason = message;
  };
}

struct Observer : PassObserver {
  void afterRewrite(uint64_t, StringRef rewrite, ArrayRef<const Node *>) override {
    hasApplied |= rewrite == name || pass == name;
  }
  void beforePass(const PassInfo &info, StringRef, const Model &) override { pass = info.name; }
  void afterFault() override { isFaulty = true; }

  std::string name, pass;
  bool hasApplied = false, isFaulty = false;
};

} // namespace

Subject Subject::ofRule(Rule rule, const Registry &registry, const runtime::Backends &backends,
                        uint64_t rewriteLimit) {
  const auto shared = std::make_shared<const Rule>(std::move(rule));
  auto apply = [shared, &registry, backends, rewriteLimit](Model &model) {
    Application application = {Application::LeftAlone};
    const DiagnosticHandler keepReason = keepFirstIn(application.reason, shared->name);
    Session session(model, registry,
                    {.diagnose = keepReason,
                     .remarks = true,
                     .verifyEach = true,
                     .rewriteLimit = rewriteLimit,
                     .backends = backends});
    Applier applier;
    Error error = session.run({"rewrite", ""}, [&](PassContext &context) {
      return applyPatterns(model.graph(), applier.patternsOf(*shared), context);
    });
    // A replacement that the opset lacks fails the run, and so does no harm.
    error = llvm::joinErrors(std::move(error), applier.outcome());
    const bool fails = static_cast<bool>(error);
    report(std::move(error), keepReason);
    session.flushRemarks();
    if (session.numRewrites() != 0)
      application.kind = fails && session.numRewrites() > 1 ? Application::Faulty : Application::Rewritten;
    return application;
  };
  return {shared->name, apply, shared};
}

Subject Subject::inPipeline(std::string name, Pipeline pipeline, const runtime::Backends &backends) {
  auto apply = [name, pipeline = std::move(pipeline), backends](Model &model) -> Application {
    Observer observer;
    observer.name = name;
    std::string remark, failure;
    RunOptions options;
    options.diagnose = keepFirstIn(remark, name);
    options.observer = &observer;
    options.remarks = options.verifyEach = true;
    options.backends = backends;
    if (!runSafely([&] { report(pipeline.run(model, options).takeError(), keepFirstIn(failure, name)); }))
      return {Application::Faulty, "it crashes"};
    if (observer.isFaulty)
      return {Application::Faulty, failure};
    if (!failure.empty() || !observer.hasApplied)
      return {Application::LeftAlone, failure.empty() ? remark : failure};
    return {Application::Rewritten};
  };
  return {std::move(name), apply};
}

} // namespace onnxopt::verify
