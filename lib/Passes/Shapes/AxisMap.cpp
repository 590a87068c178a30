#include "Shapes/AxisMap.h"

#include <llvm/ADT/StringExtras.h>

namespace onnxopt {
namespace {

constexpr int64_t none = AxisMap::none;

bool isAmong(StringRef op, StringRef list) { return llvm::is_contained(llvm::split(list, ' '), op); }

/// Labels are the axes of the first result, unless a case says otherwise.
class Mapper {
public:
  Mapper(Node &node, function_ref<Type(const Value *)> typeOf)
      : node(node), typeOf(typeOf), op(standardOp(node)), rank(rankOf(0)),
        resultRank(typeOf(node.result()).rank()) {
    for (size_t i = 0; i < node.operands().size(); ++i)
      map.operands.emplace_back(std::max<int64_t>(rankOf(i), 0), none);
    map.results.assign(node.results().size(), allAxes(resultRank));
  }

  std::optional<AxisMap> run() {
    const bool known = elementwise() || products() || alongAxes() || indexing() || layers();
    return known ? std::optional(map) : std::nullopt;
  }

private:
  int64_t rankOf(size_t operand) const { return typeOf(node.operand(operand)).rank(); }
  int64_t axis(int64_t fallback) const {
    return normalizeAxis(node.intAttribute("axis", fallback), rank).value_or(0);
  }

  /// Lines up the last axes of an operand with those of the result.
  void alignRight(size_t operand) {
    if (operand < map.operands.size())
      for (auto [index, label] : llvm::enumerate(map.operands[operand]))
        label = resultRank - rankOf(operand) + static_cast<int64_t>(index);
  }

  /// The first `count` operands keep their axes, except those that `isActedOn`.
  bool parallelExcept(function_ref<bool(int64_t)> isActedOn, size_t count = 1, bool keepsAxes = true) {
    for (Integers &labels : llvm::MutableArrayRef(map.operands).take_front(count)) {
      int64_t next = 0;
      for (int64_t each : allAxes(std::ssize(labels))) {
        labels[each] = isActedOn(each) ? none : next;
        next += keepsAxes || !isActedOn(each) ? 1 : 0;
      }
    }
    return true;
  }
  bool parallelExcept(ArrayRef<int64_t> axes, size_t count = 1, bool keepsAxes = true) {
    return parallelExcept([&](int64_t each) { return llvm::is_contained(axes, each); }, count, keepsAxes);
  }
  bool parallelBefore(int64_t end, size_t count = 1) {
    return parallelExcept([&](int64_t each) { return each >= end; }, count);
  }

  bool elementwise() {
    if (hasTrait(node, Trait::Unary) || isAmong(op, "Identity Dropout"))
      return parallelBefore(rank);
    if (isAmong(op, "QuantizeLinear DequantizeLinear") && node.intAttribute("block_size", 0) == 0)
      return parallelExcept([&](int64_t each) { return rankOf(1) > 0 && each == axis(1); });
    if (!hasTrait(node, Trait::Broadcasting) && !isAmong(op, "PRelu Expand"))
      return false;
    for (size_t i = 0; i < (op == "Expand" ? 1 : node.operands().size()); ++i)
      alignRight(i);
    return map.broadcasts = true;
  }

  bool einsum() {
    std::string equation = node.stringAttribute("equation").str();
    std::erase(equation, ' ');
    const auto [left, right] = StringRef(equation).split("->");
    if (right.empty() || StringRef(equation).contains('.'))
      return false;
    for (auto [term, labels] : llvm::zip(llvm::to_vector(llvm::split(left, ',')), map.operands))
      for (auto [letter, label] : llvm::zip(term, labels))
        label = right.contains(letter) && term.count(letter) == 1 ? static_cast<int64_t>(right.find(letter)) : none;
    return true;
  }

  bool products() {
    if (op == "Einsum")
      return einsum();
    if (op == "Gemm" && rank == 2 && rankOf(1) == 2) {
      map.operands[0][node.intAttribute("transA", 0) != 0 ? 1 : 0] = 0;
      map.operands[1][node.intAttribute("transB", 0) != 0 ? 0 : 1] = 1;
      alignRight(2);
      return map.broadcasts = true;
    }
    const size_t right = op == "QLinearMatMul" ? 3 : 1;
    if (!isAmong(op, "MatMul MatMulInteger QLinearMatMul") || rank < 1 || rankOf(right) < 1)
      return false;
    if (rankOf(right) == 1)
      return parallelBefore(rank - 1);
    if (rank > 1) {
      alignRight(0);
      alignRight(right);
      map.operands[0].back() = map.operands[right].end()[-2] = none;
    }
    return map.broadcasts = true;
  }

  bool alongAxes() {
    map.mixes = true;
    if (const auto reduce = ops::Reduce::match(node)) {
      const auto axes = reduce->axes(rank);
      return axes && parallelExcept(*axes, 1, reduce->keepDims);
    }
    if (isAmong(op, "ArgMax ArgMin"))
      return parallelExcept(axis(0), 1, node.intAttribute("keepdims", 1) != 0);
    if (isAmong(op, "Softmax LogSoftmax Hardmax"))
      return node.graph().opset() >= 13 ? parallelExcept(axis(-1)) : parallelBefore(axis(1));
    if (isAmong(op, "TopK LpNormalization"))
      return parallelExcept(axis(-1));
    if (isAmong(op, "LayerNormalization RMSNormalization"))
      return parallelBefore(axis(-1));
    if (auto axes = op == "CumSum" ? constantIntegers(node.operand(1)) : std::nullopt)
      return (axes = normalizeAxes(*axes, rank)) && parallelExcept(*axes);
    return map.mixes = false;
  }

  bool gather() {
    const int64_t at = axis(0), indexRank = rankOf(1);
    for (int64_t each : allAxes(rank))
      map.operands[0][each] = each < at ? each : each > at ? each + indexRank - 1 : none;
    for (int64_t each : allAxes(indexRank))
      map.operands[1][each] = at + each;
    return indexRank >= 0;
  }

  /// GatherND and ScatterND leave the axes after those that they index alone.
  bool indexedByTuples() {
    const auto indexed = typeOf(node.operand(1)).dim(-1).constant();
    if (!indexed || node.intAttribute("batch_dims", 0) != 0)
      return false;
    for (size_t operand : {0, 2}) {
      alignRight(operand);
      if (operand < map.operands.size())
        for (int64_t &label : map.operands[operand])
          label = label < resultRank - (rank - *indexed) ? none : label;
    }
    for (int64_t each : allAxes(op == "GatherND" ? rankOf(1) - 1 : 0))
      map.operands[1][each] = each;
    return true;
  }

  bool indexing() {
    if (const auto transpose = ops::Transpose::match(node)) {
      const auto perm = transpose->perm(rank);
      return perm && (map.operands[0] = inversePermutation(*perm), true);
    }
    if (op == "Concat" || op == "Split")
      return parallelExcept(axis(0), op == "Concat" ? node.operands().size() : 1);
    if (op == "GatherElements" || op == "ScatterElements")
      return parallelExcept(axis(0), 3);
    if (op == "Gather" || op == "GatherND" || op == "ScatterND")
      return op == "Gather" ? gather() : indexedByTuples();
    if (op == "Slice") {
      auto axes = node.operand(3) ? constantIntegers(node.operand(3)) : Integers(node.intsAttribute("axes"));
      if (axes && axes->empty())
        axes = allAxes(node.operand(1) ? typeOf(node.operand(1)).dim(0).constant().value_or(rank)
                                       : std::ssize(node.intsAttribute("starts")));
      return axes && (axes = normalizeAxes(*axes, rank)) && parallelExcept(*axes);
    }
    if (const auto pad = ops::Pad::match(node)) {
      const auto pads = pad->pads(rank);
      return pads && parallelExcept([&](int64_t each) { return (*pads)[each] != 0 || (*pads)[each + rank] != 0; });
    }
    // Where these leave a length as it is, they leave the axis alone; but a Pad may also shift it, and a Resize
    // crop.
    const Type from = typeOf(node.operand(0)), to = typeOf(node.result());
    const int64_t candidates = op == "Tile" ? rank : isAmong(op, "Pad Resize Upsample") ? 1 : 0;
    if (candidates != 0 && node.stringAttribute("keep_aspect_ratio_policy", "stretch") == "stretch")
      return parallelExcept(
          [&](int64_t each) { return each >= candidates || !provablyEqual(from.dim(each), to.dim(each)); });
    return op == "Trilu" && parallelBefore(rank - 2);
  }

  bool recurrent() {
    if (node.intAttribute("layout", 0) != 0 || rank != 3)
      return false;
    for (auto [operand, batchAxis] : {std::pair<size_t, size_t>(0, 1), {4, 0}, {5, 1}, {6, 1}})
      if (operand < map.operands.size() && batchAxis < map.operands[operand].size())
        map.operands[operand][batchAxis] = 0;
    map.results.assign(node.results().size(), {none, 0, none});
    map.results[0] = {none, none, 0, none};
    return true;
  }

  bool layers() {
    if (isAmong(op, "RNN GRU LSTM"))
      return recurrent();
    if (op == "Attention") {
      parallelBefore(1, node.operands().size());
      if (node.operand(3) && rankOf(3) > 0 && rankOf(3) < 4)
        map.operands[3][0] = none;
      return true;
    }
    if (op == "RotaryEmbedding") {
      parallelBefore(1, node.operands().size());
      if (node.operand(3))
        map.operands[1] = map.operands[2] = {none, none};
      return true;
    }
    if (op == "BatchNormalization" && (node.intAttribute("training_mode", 0) != 0 || node.result(1)))
      return false;
    return isAmong(op, "AveragePool BatchNormalization Col2Im Conv ConvInteger ConvTranspose DepthToSpace DFT "
                       "GlobalAveragePool GlobalLpPool GlobalMaxPool GridSample GroupNormalization "
                       "InstanceNormalization LpPool LRN MaxPool QLinearConv SpaceToDepth STFT") &&
           !(op == "MaxPool" && node.result(1)) && parallelBefore(1, op == "GridSample" ? 2 : 1);
  }

  Node &node;
  function_ref<Type(const Value *)> typeOf;
  StringRef op;
  int64_t rank, resultRank;
  AxisMap map;
};

} // namespace

std::optional<AxisMap> axisMapOf(Node &node, function_ref<Type(const Value *)> typeOf) {
  return Mapper(node, typeOf).run();
}

} // namespace onnxopt
