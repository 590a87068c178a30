#include "Verify/Coverage.h"

#include "IR/Encoding/TextPrinter.h"

#include <llvm/ADT/StringExtras.h>

namespace onnxopt::verify {
namespace {

/// Such as "7, 9 to 12".
std::string rangesOf(const std::set<int64_t> &numbers) {
  std::vector<std::string> ranges;
  for (const int64_t first : numbers) {
    int64_t last = first;
    while (numbers.contains(last + 1))
      ++last;
    if (!numbers.contains(first - 1))
      ranges.push_back(std::to_string(first) + (last == first ? "" : " to " + std::to_string(last)));
  }
  return llvm::join(ranges, ", ");
}

std::string namesOf(const std::set<ElementType> &types) { return llvm::join(llvm::map_range(types, nameOf), ", "); }

bool broadcasts(const Instance &instance) {
  const auto types = instance.inferTypes();
  return types && llvm::any_of(instance.operations, [&](const Operation &operation) {
           return operation.row() && operation.row()->isElementwise() &&
                  operation.row()->kind != ops::Kind::Unary &&
                  llvm::any_of(operation.operands, [&](const std::string &name) {
                    return !name.empty() && !sameShape(types->at(name), types->at(operation.results.front()));
                  });
         });
}

} // namespace

void Coverage::add(const Instance &instance, const Trial &trial) {
  if (!trial.reason.empty())
    ++reasons[trial.kind][trial.reason];
  if (trial.kind == Trial::Invalid || trial.kind == Trial::LeftAlone)
    return;
  const std::set<std::string> structural = instance.structuralValues();
  for (const Leaf &leaf : instance.leaves) {
    if (structural.contains(leaf.name) && structural.size() < instance.leaves.size())
      continue;
    (trial.kind == Trial::NoKernel ? typesWithoutKernel : types).insert(leaf.tensor.elementType());
    if (trial.kind != Trial::NoKernel)
      ranks.insert(leaf.tensor.rank());
  }
  if (trial.kind == Trial::NoKernel)
    return;
  ++numInstances;
  numRuns += std::ssize(trial.runs);
  if (instance.opset != 0)
    opsets.insert(instance.opset);
  numDynamic += llvm::any_of(instance.leaves, std::mem_fn(&Leaf::isDynamic)) ? 1 : 0;
  numBroadcast += broadcasts(instance) ? 1 : 0;
  auto hasEmptyInput = [](const Feed &feed) {
    return llvm::any_of(feed, [](const auto &entry) { return entry.second.numElements() == 0; });
  };
  numEmpty += llvm::any_of(trial.runs, hasEmptyInput) ? 1 : 0;
  for (const Operation &operation : instance.operations)
    for (const Attribute &attribute : operation.attributes)
      if (attribute.graphs().empty())
        attributes[attribute.name().str()].insert(spellAttribute(attribute));
}

std::vector<std::string> Coverage::describe() const {
  std::vector<std::string> lines = {
      "types: " + namesOf(types),
      "ranks: " + rangesOf(ranks) + (opsets.empty() ? "" : "; opsets: " + rangesOf(opsets)),
      std::to_string(numBroadcast) + " instances broadcast, " + std::to_string(numDynamic) +
          " have dynamic dims, and " + std::to_string(numEmpty) + " ran with an empty input"};
  std::vector<std::string> varied;
  for (const auto &[name, values] : attributes)
    if (values.size() > 1)
      varied.push_back(std::to_string(values.size()) + " of " + name);
  if (!varied.empty())
    lines.push_back("values of attributes: " + llvm::join(varied, ", "));
  std::set<ElementType> missed = typesWithoutKernel;
  std::erase_if(missed, [&](ElementType type) { return types.contains(type); });
  if (!missed.empty())
    lines.push_back("not covered, as the runtime has no kernels: " + namesOf(missed));
  return lines;
}

std::string Coverage::commonestReason(Trial::Kind kind) const {
  if (!reasons.contains(kind))
    return "";
  return std::ranges::max_element(reasons.at(kind), {}, [](const auto &entry) { return entry.second; })->first;
}

} // namespace onnxopt::verify
