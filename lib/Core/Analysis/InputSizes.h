// Finds sizes for a model's dynamic dims at which its nodes accept their operands. A ViT's position table of 197
// rows, for example, needs (height / 16) * (width / 16) + 1 = 197, and so 224 by 224.
#pragma once

#include "Analysis/ShapeAnalysis.h"
#include <map>
#include <set>

namespace onnxopt {

/// The length that each symbol stands for, by the symbol's hash.
using SymbolSizes = std::map<uint64_t, int64_t>;

/// Nothing if the dim is unknown, has a symbol without a size, or overflows.
std::optional<int64_t> valueAt(const Dim &dim, const SymbolSizes &sizes);
using SizeOfSymbol = function_ref<std::optional<int64_t>(const detail::Atom &)>;
std::optional<int64_t> valueAt(const Dim &dim, SizeOfSymbol sizeOf);
/// Visits the symbols in a dim, some maybe twice.
void forEachSymbol(const Dim &dim, function_ref<void(const detail::Atom &)> visit);
/// Notes the sizes of the symbols that are a whole dim of `type`, unless they have sizes already.
void bindSymbols(const Type &type, ArrayRef<int64_t> dims, SymbolSizes &sizes);

class InputSizes {
public:
  explicit InputSizes(const Model &model);

  /// The type of an input has what follows from the graph, such as the channels that a Conv's weight takes.
  Shapes &shapes() { return analysis; }
  /// Moves the sizes that are not `fixed` to the nearest at which the known requirements hold, as far as it can.
  /// No convolution is to shrink a length to less than `room`.
  void settle(SymbolSizes &sizes, const SymbolSizes &fixed, int64_t room) const;
  /// Roughly the multiply-adds of a run, with an allowance for each element that it writes.
  double workAt(const SymbolSizes &sizes);

private:
  void addRequirementsOf(const Node &node);

  const Model &model;
  std::vector<Requirement> requirements;
  std::vector<Requirement> wishesForRoom; ///< Without their right sides.
  ShapeAnalysis analysis;
  std::set<uint64_t> leadingSymbols; ///< Those that are likely a batch.
};

} // namespace onnxopt
