#include "onnxopt/Analysis/AxisMap.h"

#include <llvm/ADT/STLExtras.h>

namespace onnxopt::ops {
namespace {

constexpr int64_t none = AxisMap::none;
using Fit = AxisMap::Fit;
using Predicate = function_ref<bool(int64_t)>;

/// Labels are the axes of the first result, unless a rule says otherwise. Each rule returns whether it applies.
class Mapper {
public:
  Mapper(Node &node, const Row &row, Shapes &shapes, function_ref<Type(const Value *)> typeOf)
      : node(node), row(row), shapes(shapes), typeOf(typeOf), rank(rankOf(0)),
        resultRank(typeOf(node.result()).rank()) {
    for (size_t operand = 0; operand < node.operands().size(); ++operand)
      map.operands.emplace_back(std::max<int64_t>(rankOf(operand), 0), none);
    map.fits.assign(node.operands().size(), Fit::Equal);
    map.results.assign(node.results().size(), allAxes(resultRank));
  }

  std::optional<AxisMap> run() { return applyRule() ? std::optional(map) : std::nullopt; }

private:
  bool applyRule() {
    // clang-format off
    switch (row.axes) {
    case AxisRule::Unknown: return node.qualifiedOpType() == "com.microsoft.QLinearConcat" && quantizedConcat();
    case AxisRule::Aligned: return aligned();
    case AxisRule::AlongAxes: return alongAxes();
    case AxisRule::BeforeAxis: return beforeAxis();
    case AxisRule::BeforeLast: return beforeLast();
    case AxisRule::BeforeLastTwo: return parallelBefore(rank - 2);
    case AxisRule::FirstOnly: return firstOnly();
    case AxisRule::MatMul: return matMul();
    case AxisRule::Gemm: return gemm();
    case AxisRule::Einsum: return einsum();
    case AxisRule::Transpose: return transpose();
    case AxisRule::Gather: return gather();
    case AxisRule::GatherElements: return byElements();
    case AxisRule::GatherND: return byTuples();
    case AxisRule::Slice: return slice();
    case AxisRule::Pad: return pad();
    case AxisRule::Resize: return resize();
    case AxisRule::Tile: return parallelExcept([&](int64_t axis) { return !keepsLength(axis); });
    case AxisRule::QuantizeLinear: return quantization();
    case AxisRule::LSTM: return recurrent();
    case AxisRule::Attention: return attention();
    case AxisRule::RotaryEmbedding: return rotaryEmbedding();
    }
    // clang-format on
    return false;
  }

  int64_t rankOf(size_t operand) const { return typeOf(node.operand(operand)).rank(); }
  std::optional<int64_t> axisAttribute() const {
    return normalizeAxis(node.intAttribute("axis", row.defaultAxis), rank);
  }
  bool keepsLength(int64_t axis) const {
    return provablyEqual(typeOf(node.operand(0)).dim(axis), typeOf(node.result()).dim(axis));
  }

  SmallVector<size_t> operandsWith(std::initializer_list<Role> roles) const {
    SmallVector<size_t> operands;
    for (size_t operand = 0; operand < node.operands().size(); ++operand)
      if (node.operand(operand) && llvm::is_contained(roles, row.roleOf(operand)))
        operands.push_back(operand);
    return operands;
  }

  /// Lines up the last axes of an operand with those of the result. Those from `end` on get no label.
  void alignAtEnd(size_t operand, int64_t end = INT64_MAX) {
    if (!node.operand(operand))
      return;
    int64_t axis = resultRank - rankOf(operand);
    for (int64_t &label : map.operands[operand]) {
      label = axis >= 0 && axis < end ? axis : none;
      ++axis;
    }
    map.fits[operand] = Fit::Broadcasts;
  }

  /// The operands keep their axes, except those that `isActedOn`.
  bool parallelExcept(Predicate isActedOn, ArrayRef<size_t> operands = {0}, bool keepsAxes = true) {
    for (size_t operand : operands) {
      int64_t nextLabel = 0;
      for (int64_t axis : allAxes(rankOf(operand))) {
        map.operands[operand][axis] = isActedOn(axis) ? none : nextLabel;
        if (keepsAxes || !isActedOn(axis))
          ++nextLabel;
      }
    }
    return true;
  }
  bool parallelExcept(ArrayRef<int64_t> axes, ArrayRef<size_t> operands = {0}, bool keepsAxes = true) {
    return parallelExcept([&](int64_t axis) { return llvm::is_contained(axes, axis); }, operands, keepsAxes);
  }
  bool parallelBefore(int64_t end, ArrayRef<size_t> operands = {0}) {
    return parallelExcept([&](int64_t axis) { return axis >= end; }, operands);
  }

  bool aligned() {
    // A bias must stay a vector as long as the last axis.
    const int64_t end = operandsWith({Role::Bias}).empty() ? resultRank : resultRank - 1;
    for (size_t operand = 0; operand < node.operands().size(); ++operand)
      if (!llvm::is_contained({Role::Sizes, Role::Template, Role::Parameter}, row.roleOf(operand)))
        alignAtEnd(operand, end);
    return true;
  }

  bool alongAxes() {
    const auto along = AlongAxes::match(node, rank);
    map.mixes = row.kind != Kind::Joining && !row.rearranges();
    return along && parallelExcept(along->axes, operandsWith({Role::Data}), along->keepsAxes);
  }

  bool beforeAxis() {
    const auto axis = axisAttribute();
    if (!axis)
      return false;
    map.mixes = true;
    for (size_t operand : operandsWith({Role::Weight, Role::Bias}))
      alignAtEnd(operand, *axis);
    return parallelBefore(*axis);
  }

  bool beforeLast() {
    map.mixes = true;
    for (size_t operand : operandsWith({Role::Data}))
      alignAtEnd(operand, rank - 1);
    // Kernels repeat such an operand only in a few ways.
    map.fits.assign(map.fits.size(), Fit::Loose);
    return true;
  }

  /// A vector is one sample, and a classifier gives a label and a row of scores for each.
  bool classical() {
    for (auto [result, labels] : llvm::zip(node.results(), map.results))
      labels = allAxes(std::max<int64_t>(typeOf(result).rank(), 0));
    const bool mapsEachElement =
        llvm::is_contained({"CategoryMapper", "LabelEncoder", "OneHotEncoder"}, node.opType());
    return rank >= (mapsEachElement ? 1 : 2) && parallelBefore(1);
  }

  bool firstOnly() {
    if (row.domain == "ai.onnx.ml")
      return classical();
    // A further result holds statistics over the batch, or positions that count it.
    if (node.intAttribute("training_mode", 0) != 0 || node.result(1))
      return false;
    // A DFT may transform the first axis.
    if (row.operandWith(Role::Axes) && axisOfTransformIsFirst())
      return false;
    return parallelBefore(1, operandsWith({Role::Data, Role::Coordinates, Role::State}));
  }

  bool axisOfTransformIsFirst() const {
    const Value *operand = node.operand(*row.operandWith(Role::Axes));
    const auto written = operand ? constantIntegers(operand) : Integers{node.intAttribute("axis", -2)};
    return !written || written->size() != 1 || normalizeAxis(written->front(), rank).value_or(0) == 0;
  }

  bool matMul() {
    const size_t weight = row.operandWith(Role::Weight).value_or(1);
    // As with FusedMatMul's transA.
    auto transposes = [&](const Attribute &each) {
      return each.name().starts_with("trans") && node.intAttribute(each.name(), 0) != 0;
    };
    if (rank < 1 || rankOf(weight) < 1 || llvm::any_of(node.attributes(), transposes))
      return false;
    // Scales and zero points that vary would have to follow the axes.
    for (size_t operand : operandsWith({Role::QuantizationScale, Role::ZeroPoint}))
      if (rankOf(operand) > 1 || (operand < weight && !typeOf(node.operand(operand)).numElements().is(1)))
        return false;
    if (rankOf(weight) == 1)
      return parallelBefore(rank - 1);
    if (rank == 1)
      return true;
    alignAtEnd(0);
    alignAtEnd(weight);
    map.operands[0].back() = none;
    map.operands[weight][rankOf(weight) - 2] = none;
    if (node.operands().size() > 2)
      map.operands[weight].back() = none;
    return true;
  }

  bool gemm() {
    const size_t weight = row.operandWith(Role::Weight).value_or(1);
    if (rank != 2 || rankOf(weight) != 2)
      return false;
    map.operands[0][node.intAttribute("transA", 0) != 0 ? 1 : 0] = 0;
    // A quantized weight may have a scale for each column, which would have to follow that axis.
    if (!row.operandWith(Role::QuantizationScale))
      map.operands[weight][node.intAttribute("transB", 0) != 0 ? 0 : 1] = 1;
    alignAtEnd(row.operandWith(Role::Bias).value_or(2));
    return true;
  }

  /// The result's scale and zero point come first, and then each part with its own. No list of roles can say that.
  bool quantizedConcat() {
    constexpr size_t first = 2, operandsPerPart = 3;
    const auto axis = normalizeAxis(node.intAttribute("axis", 0), resultRank);
    SmallVector<size_t> parts;
    for (size_t operand = first; operand < node.operands().size(); operand += operandsPerPart)
      parts.push_back(operand);
    return axis && llvm::all_of(parts, [&](size_t part) { return rankOf(part) == resultRank; }) &&
           parallelExcept(*axis, parts);
  }

  bool einsum() {
    const auto ranks = llvm::map_to_vector(llvm::seq(node.operands().size()), [&](size_t i) { return rankOf(i); });
    const auto written = Einsum::match(node);
    const auto view = written ? written->forRanks(ranks) : std::nullopt;
    if (!view)
      return false;
    const StringRef result = view->resultLabels;
    for (auto [term, labels] : llvm::zip(view->operandLabels, map.operands))
      for (auto [letter, label] : llvm::zip(term, labels)) {
        if (llvm::count(term, letter) != 1)
          return false;
        label = result.contains(letter) ? static_cast<int64_t>(result.find(letter)) : none;
      }
    map.fits.assign(map.fits.size(), Fit::Broadcasts);
    return true;
  }

  bool transpose() {
    const auto view = Transpose::match(node);
    const auto perm = view ? view->perm(rank) : std::nullopt;
    if (perm)
      map.operands[0] = inversePermutation(*perm);
    return perm.has_value();
  }

  bool gather() {
    const auto gathered = axisAttribute();
    const int64_t indexRank = rankOf(1);
    if (!gathered || indexRank < 0)
      return false;
    for (int64_t axis : allAxes(*gathered))
      map.operands[0][axis] = axis;
    for (int64_t axis : allAxes(indexRank))
      map.operands[1][axis] = *gathered + axis;
    for (int64_t axis = *gathered + 1; axis < rank; ++axis)
      map.operands[0][axis] = axis + indexRank - 1;
    return true;
  }

  /// The indices may cover only the start of the other axes.
  bool byElements() {
    const auto axis = axisAttribute();
    map.fits.assign(map.fits.size(), Fit::Loose);
    return axis && parallelExcept(*axis, operandsWith({Role::Data, Role::Indices}));
  }

  /// GatherND and ScatterND leave the axes after those that they index alone.
  bool byTuples() {
    const auto indexed = typeOf(node.operand(1)).dim(-1).constant();
    if (!indexed || node.intAttribute("batch_dims", 0) != 0)
      return false;
    const int64_t firstUntouched = resultRank - (rank - *indexed);
    for (size_t operand : operandsWith({Role::Data})) {
      alignAtEnd(operand);
      map.fits[operand] = Fit::Equal;
      for (int64_t &label : map.operands[operand])
        if (label < firstUntouched)
          label = none;
    }
    if (row.rearranges())
      for (int64_t axis : allAxes(rankOf(1) - 1))
        map.operands[1][axis] = axis;
    return true;
  }

  bool slice() {
    auto axes = node.operand(3) ? constantIntegers(node.operand(3)) : Integers(node.intsAttribute("axes"));
    if (axes && axes->empty() && node.operand(1))
      axes = allAxes(typeOf(node.operand(1)).dim(0).constant().value_or(rank));
    else if (axes && axes->empty())
      axes = allAxes(std::ssize(node.intsAttribute("starts")));
    axes = axes ? normalizeAxes(*axes, rank) : std::nullopt;
    return axes && parallelExcept(*axes);
  }

  /// An axis whose length stays may still be shifted, so both of its pads must be known to be 0.
  bool pad() {
    Shape pads;
    const auto view = Pad::match(node);
    if (const auto numbers = view ? view->pads(rank) : std::nullopt)
      pads.assign(numbers->begin(), numbers->end());
    else if (const Shape *contents = shapes.contentsOf(node.operand(1)); contents && !node.operand(3))
      pads = *contents;
    return std::ssize(pads) == 2 * rank &&
           parallelExcept([&](int64_t axis) { return !pads[axis].is(0) || !pads[axis + rank].is(0); });
  }

  /// The scales that are constant, from the first on. Exporters join [1, 1] to computed ones.
  std::vector<double> leadingScales(const Resize &view) const {
    const Node *concat = producerOf(node.operand(view.scalesOperand), "Concat");
    const Tensor front = concat ? constantOf(concat->operand(0)) : Tensor();
    return front && front.isNumeric() ? front.reals() : view.scales;
  }

  bool resize() {
    const auto view = Resize::match(node);
    const auto axes = view ? view->axes(rank) : std::nullopt;
    if (!axes || view->keepsAspectRatio || view->crops)
      return false;
    const std::vector<double> scales = leadingScales(*view);
    return parallelExcept([&](int64_t axis) {
      const size_t entry = llvm::find(*axes, axis) - axes->begin();
      if (entry == axes->size())
        return false;
      // A scale other than 1 may leave one length as it is, by rounding, and not another.
      if (!node.operand(3))
        return entry >= scales.size() || scales[entry] != 1;
      return axis != 0 || !keepsLength(axis);
    });
  }

  bool quantization() {
    if (node.intAttribute("block_size", 0) != 0)
      return false;
    const bool isPerAxis = rankOf(1) > 0;
    return parallelExcept([&](int64_t axis) { return isPerAxis && axis == axisAttribute(); });
  }

  /// The one label is that of the batch.
  bool recurrent() {
    if (node.intAttribute("layout", 0) != 0 || rank != 3)
      return false;
    for (size_t operand : operandsWith({Role::Data, Role::State}))
      if (rankOf(operand) == 3)
        map.operands[operand][1] = 0;
    for (size_t operand : operandsWith({Role::Indices}))
      if (rankOf(operand) == 1)
        map.operands[operand][0] = 0;
    map.results.assign(node.results().size(), {none, 0, none});
    map.results[0] = {none, none, 0, none};
    return true;
  }

  bool attention() {
    constexpr int64_t rankOfScores = 4;
    for (size_t mask : operandsWith({Role::Condition})) {
      map.fits[mask] = Fit::Broadcasts;
      if (rankOf(mask) == rankOfScores)
        map.operands[mask][0] = 0;
    }
    return parallelBefore(1, operandsWith({Role::Data, Role::State, Role::Indices}));
  }

  /// The angles are either looked up by position or given for each sample.
  bool rotaryEmbedding() {
    const bool looksUp = !operandsWith({Role::Indices}).empty();
    return parallelBefore(1, operandsWith({Role::Data, looksUp ? Role::Indices : Role::Weight}));
  }

  Node &node;
  const Row &row;
  Shapes &shapes;
  function_ref<Type(const Value *)> typeOf;
  int64_t rank, resultRank;
  AxisMap map;
};

} // namespace

std::optional<AxisMap> axisMapOf(Node &node, Shapes &shapes, function_ref<Type(const Value *)> typeOf) {
  auto knownTypeOf = [&](const Value *value) { return shapes.typeOf(value); };
  if (!typeOf)
    typeOf = knownTypeOf;
  const Row *row = rowOf(node);
  auto lacksRank = [&](const Value *value) { return value && !typeOf(value).hasRank(); };
  if (!row || !node.operand(0) || llvm::any_of(node.operands(), lacksRank) ||
      llvm::any_of(node.results(), lacksRank))
    return std::nullopt;
  return Mapper(node, *row, shapes, typeOf).run();
}

} // namespace onnxopt::ops
