#include "Shapes/Probes.h"

namespace onnxopt {

SmallVector<size_t> ProbedLength::followed() const {
  return filterToVector(llvm::seq(probed.size()), [&](size_t probe) { return followsProbe(probe); });
}

size_t numProbesFor(const ResizedAxes &axes) {
  size_t count = 0;
  for (const Integers &own : llvm::make_second_range(axes))
    count = std::max(count, own.size());
  return count;
}

Probes::Probes(const ResizedAxes &axes, Rewriter &rewriter) : rewriter(rewriter), copies(numProbesFor(axes)) {
  for (const auto &[input, own] : axes)
    for (auto [probe, axis] : llvm::enumerate(own))
      copies[probe][input] =
          rewriter.create("Concat", SmallVector<Value *>(factor, input), Attribute::ofInt("axis", axis));
}

bool Probes::reach(const Node &node) const {
  bool isReached = false;
  node.forEachRead([&](const Value &read) {
    isReached |= llvm::any_of(copies, [&](const auto &probe) { return probe.contains(&read); });
  });
  return isReached;
}

void Probes::extendOver(Node &node) {
  rewriter.insertBefore(node);
  for (auto &probe : copies) {
    bool isReached = false;
    node.forEachRead([&](const Value &read) { isReached |= probe.contains(&read); });
    if (!isReached)
      continue;
    const Node &copy = rewriter.copyNode(node, [&](Value &read) { return lookupOr(probe, &read, &read); });
    for (auto [result, copied] : llvm::zip(node.results(), copy.results()))
      if (result)
        probe[result] = copied;
  }
}

ProbedLength Probes::lengthOf(const Value *value, int64_t axis) const {
  ProbedLength length = {rewriter.typeOf(value).dim(axis), {}};
  for (const auto &probe : copies)
    length.probed.push_back(probe.contains(value) ? rewriter.typeOf(probe.at(value)).dim(axis) : length.old);
  return length;
}

std::optional<int64_t> Probes::fixedEntryOf(const Value *vector, int64_t index) const {
  auto entryOf = [&](const Value *each) {
    const Shape *contents = rewriter.shapes().contentsOf(each);
    return contents && index < std::ssize(*contents) ? (*contents)[index].constant() : std::nullopt;
  };
  const std::optional<int64_t> entry = entryOf(vector);
  const bool isFixed = llvm::all_of(
      copies, [&](const auto &probe) { return !probe.contains(vector) || entryOf(probe.at(vector)) == entry; });
  return isFixed ? entry : std::nullopt;
}

} // namespace onnxopt
