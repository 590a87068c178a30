#include "Analysis/InputSizes.h"
#include "onnxopt/Analysis/Cost.h"

#include <llvm/ADT/StringExtras.h>

namespace onnxopt {
namespace {

constexpr int64_t typicalBatch = 1, typicalLength = 128;

} // namespace

TypicalSizes::TypicalSizes(AnalysisManager &analyses) {
  const ArrayRef<Value *> inputs = analyses.model().graph().inputs();
  auto lengthOf = [&](const detail::Atom &symbol) -> int64_t & {
    return symbol.name.empty() ? byHash[symbol.hash] : byName[symbol.name];
  };
  for (const Value *input : inputs)
    for (const Dim &dim : analyses.shapes().typeOf(input).shape())
      forEachSymbol(dim, [&](const detail::Atom &symbol) { lengthOf(symbol) = typicalLength; });
  for (const Value *input : inputs) {
    const Type &type = analyses.shapes().typeOf(input);
    if (const detail::Atom *batch = type.rank() > 1 ? detail::soleAtom(type.dim(0)) : nullptr)
      lengthOf(*batch) = typicalBatch;
  }
  constexpr size_t maxDescribed = 3;
  std::vector<std::string> shapes;
  for (const Value *input : inputs) {
    const Type &type = analyses.shapes().typeOf(input);
    auto spell = [&](const Dim &dim) { return std::to_string(valueOf(dim).value_or(0)); };
    if (type.hasRank() && !type.staticShape())
      shapes.push_back(input->name().str() + ":" + llvm::join(llvm::map_range(type.shape(), spell), ","));
  }
  description = llvm::join(ArrayRef(shapes).take_front(maxDescribed), " ");
  if (shapes.size() > maxDescribed)
    description += " and " + std::to_string(shapes.size() - maxDescribed) + " more";
}

std::optional<int64_t> TypicalSizes::valueOf(const Dim &dim) const {
  if (dim.isConstant())
    return dim.constant();
  const std::optional<int64_t> value = valueAt(dim, [&](const detail::Atom &symbol) {
    const int64_t length = symbol.name.empty() ? byHash.lookup(symbol.hash) : byName.lookup(symbol.name);
    return length == 0 ? std::nullopt : std::optional(std::min(std::max(length, symbol.low), symbol.high));
  });
  return value ? std::optional(std::max<int64_t>(*value, 0)) : std::nullopt;
}

void TypicalSizes::print(const Model &, llvm::raw_ostream &out) { out << description << '\n'; }

} // namespace onnxopt
