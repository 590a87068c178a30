#include "Check/Running/SideBySide.h"

#include "IR/Elements.h"
#include "onnxopt/Ops/Operators.h"

#include <cmath>

namespace onnxopt {
namespace {

/// What the regions read from outside is jittered for them alone, so that the nodes between the regions see no
/// noise.
void jitterRegions(Regions::Version before, const Regions &regions, runtime::TappedCopy &copy) {
  llvm::SetVector<const Node *> nodes;
  for (const Regions::End &end : regions.ends())
    insertAll(nodes, regions.nodesBehind(*end.before));
  for (const Value *output : before.model.graph().outputs())
    if (!regions.isShared(*output))
      insertAll(nodes, regions.nodesBehind(*output));
  auto canJitter = [&](const Value *value) {
    return value && !value->isInitializer() && !constantOf(value) && isReal(before.shapes.elementTypeOf(value)) &&
           runtime::canTap(before.shapes.typeOf(value));
  };
  for (const Node *node : llvm::make_filter_range(nodes, [](const Node *node) { return mayRound(*node); })) {
    for (auto [index, operand] : llvm::enumerate(node->operands()))
      if (canJitter(operand))
        copy.jitterOperand(*node, index);
    for (const Value *result : llvm::make_filter_range(node->results(), canJitter))
      copy.jitter(*result);
  }
}

/// Null if the second run cannot take the first one's tensor.
Tensor replacementFor(const Tensor &got, const Tensor &wanted) {
  if (wanted.dims() != got.dims())
    return {};
  if (wanted.elementType() == got.elementType())
    return wanted;
  return isReal(wanted.elementType()) && isReal(got.elementType())
             ? addMultiple(wanted, 0, wanted, got.elementType())
             : Tensor();
}

/// The second run sets the pace. The first goes just as far as it must, and what it shows early is kept until then.
SideBySide::Outcome runBoth(Runner &first, const Feed &firstFeed, Runner &second, const Feed &secondFeed,
                            int64_t jitter, SideBySide::Visitor visit) {
  first.start(firstFeed, {});
  second.start(secondFeed, {jitter});
  std::map<size_t, Tensor> early;
  Tensor replacement;
  while (const auto got = second.next(std::exchange(replacement, {}))) {
    while (!early.contains(got->tap)) {
      const auto report = first.next();
      if (!report)
        break;
      early[report->tap] = report->tensor;
    }
    if (const auto wanted = early.extract(got->tap); wanted && visit(got->tap, wanted.mapped(), got->tensor))
      replacement = replacementFor(got->tensor, wanted.mapped());
  }
  return {first.finish(), second.finish()};
}

} // namespace

Expected<std::unique_ptr<SideBySide>> SideBySide::create(const BackendPool &backends, Regions::Version before,
                                                         Regions::Version after, const Regions &regions,
                                                         bool withJitter) {
  // A later tap goes nearer to the node, so a report has the value after rounding and jitter.
  runtime::TappedCopy old(before.model), now(after.model);
  for (const Regions::End &end : regions.ends()) {
    old.report(*end.before);
    now.report(*end.after);
  }
  roundHalves(before.model, before.shapes, old);
  roundHalves(after.model, after.shapes, now);
  if (withJitter)
    jitterRegions(before, regions, old);
  StagedModel::Ref oldFile, newFile;
  if (Error error = old.stage(backends.originalFile).moveInto(oldFile))
    return error;
  if (Error error = now.stage(backends.originalFile).moveInto(newFile))
    return error;
  auto both = std::make_unique<SideBySide>();
  both->before = backends.runnerFor(BackendPool::Original, oldFile);
  both->jittered = backends.runnerFor(BackendPool::JitteredOriginal, oldFile);
  both->after = backends.runnerFor(BackendPool::Candidate, newFile);
  return both;
}

SideBySide::Outcome SideBySide::compare(const Feed &feedOfBefore, const Feed &feedOfAfter, Visitor visit) {
  return runBoth(*before, feedOfBefore, *after, feedOfAfter, 0, visit);
}

SideBySide::Outcome SideBySide::compareWithJitter(const Feed &feed, int64_t seed, Visitor visit) {
  return runBoth(*before, feed, *jittered, feed, seed, visit);
}

RunOutcome SideBySide::disturb(const Feed &feed, function_ref<Tensor(size_t, const Tensor &)> change) {
  before->start(feed, {});
  for (auto report = before->next(); report;)
    report = before->next(change(report->tap, report->tensor));
  return before->finish();
}

Tensor addMultiple(const Tensor &first, double factor, const Tensor &second, ElementType type) {
  return Tensor::build(type, first.dims(), [&](llvm::MutableArrayRef<char> bytes) {
    std::vector<double> sums;
    forEachPieceOfBoth(first, second, [&](int64_t start, ArrayRef<double> a, ArrayRef<double> b) {
      sums.assign(a.begin(), a.end());
      // An infinity that both have, as in a mask, is to leave no NaN.
      for (auto [sum, addend] : llvm::zip(sums, b))
        if (std::isfinite(addend))
          sum += factor * addend;
        else if (factor != 0 && sum == -factor * addend)
          sum = 0;
      detail::encodeElements(type, sums, bytes.data() + start * bitWidth(type) / 8);
    });
  });
}

} // namespace onnxopt
