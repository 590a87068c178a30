#include "Verify/Judging/Specified.h"

#include "Ops/Schema.h"
#include "onnxopt/Analysis/Intervals.h"
#include "onnxopt/Ops/Specification.h"

#include <llvm/ADT/StringExtras.h>

namespace onnxopt::verify {
namespace {

/// A node, with what it has read and given in one run.
struct Call {
  /// Null if it is left out, or is no tensor.
  Tensor operand(size_t index) const {
    return index < operation.operands.size() ? run.valueOf(operation.operands[index]) : Tensor();
  }
  Tensor result() const { return run.valueOf(operation.results.front()); }
  Integers dims(size_t index) const { return operand(index) ? Integers(operand(index).dims()) : Integers(); }
  int64_t count(size_t index) const { return operand(index) ? operand(index).numElements() : 0; }
  std::vector<double> numbers(size_t index) const {
    return operand(index) ? numbersOf(operand(index)) : std::vector<double>();
  }
  Integers integers(StringRef attribute) const {
    return operation.attribute(attribute) ? Integers(operation.attribute(attribute)->ints()) : Integers();
  }
  ArrayRef<float> floats(StringRef attribute) const {
    return operation.attribute(attribute) ? operation.attribute(attribute)->floats() : ArrayRef<float>();
  }
  StringRef word(StringRef attribute) const {
    const Attribute *found = operation.attribute(attribute);
    return found && !found->strings().empty() ? StringRef(found->strings().front()) : "";
  }
  bool has(ElementType type) const { return operand(0) && operand(0).elementType() == type; }

  const Operation &operation;
  const RecordedRun &run;
  const Instance &instance;
};

bool isFinite(double number) { return std::isfinite(number); }

/// A bound that is left out is the largest finite number. Exporters write a single one with axes too.
bool hasPlainBounds(const Call &call) {
  auto addsNoAxis = [&](size_t bound) { return call.dims(bound).size() <= call.dims(0).size(); };
  return addsNoAxis(1) && addsNoAxis(2) && llvm::all_of(call.numbers(0), isFinite);
}

bool hasDefinedScores(const Call &call) {
  return llvm::all_of(call.numbers(0), [](double score) { return score < INFINITY; });
}

bool hasScalarPosition(const Call &call) { return call.dims(call.operation.operands.size() - 1).empty(); }

bool hasElements(const Call &call) { return call.count(0) != 0; }

bool hasNoEmptyOperand(const Call &call) {
  return llvm::all_of(llvm::seq(call.operation.operands.size()),
                      [&](size_t index) { return !call.operand(index) || call.count(index) != 0; });
}

bool fitsItsType(const Call &call) {
  if (!call.result() || !isInteger(call.result().elementType()) || !isReal(call.operand(0).elementType()))
    return true;
  const Interval range = Interval::of(call.result().elementType());
  return llvm::all_of(call.numbers(0),
                      [&](double number) { return number > range.low - 1 && number < range.high + 1; });
}

bool hasValidQuantization(const Call &call) {
  for (const size_t index : llvm::seq(call.operation.operands.size())) {
    const ops::Role role = call.operation.roleOf(index);
    const std::vector<double> numbers = call.numbers(index);
    if (role == ops::Role::QuantizationScale && llvm::any_of(numbers, [](double scale) { return !(scale > 0); }))
      return false;
    if (role == ops::Role::ZeroPoint && call.has(ElementType::Int32) && llvm::any_of(numbers, std::identity()))
      return false;
  }
  return true;
}

bool hasWindowThatFits(const Call &call) {
  const Integers dims = call.dims(0), kernel = call.integers("kernel_shape");
  Integers pads = call.integers("pads"), dilations = call.integers("dilations");
  pads.resize(2 * kernel.size(), 0);
  dilations.resize(kernel.size(), 1);
  return dims.size() == kernel.size() + 2 &&
         (call.word("auto_pad").starts_with("SAME") || llvm::all_of(llvm::seq(kernel.size()), [&](size_t axis) {
            return (kernel[axis] - 1) * dilations[axis] < dims[axis + 2] + pads[axis] + pads[axis + kernel.size()];
          }));
}

bool cropsNoMoreThanItHas(const Call &call) {
  const auto shortest = static_cast<double>(call.dims(0).empty() ? 0 : std::ranges::min(call.dims(0)));
  return llvm::all_of(call.numbers(1), [&](double amount) { return -2 * amount <= shortest; });
}

bool isKnownResize(const Call &call) {
  constexpr int64_t firstWithCubic = 11;
  return (call.instance.opset >= firstWithCubic || call.word("mode") != "cubic") &&
         (!call.operation.attribute("axes") || !call.integers("axes").empty());
}

/// Where no length changes, the runtime copies the data, whatever the scales are.
bool changesWhatItScales(const Call &call) {
  const std::vector<double> scales = call.numbers(call.operation.operands.size() == 2 ? 1 : 2);
  const Integers dims = call.dims(0);
  return llvm::none_of(llvm::zip(scales, dims), [](const auto &pair) {
    const auto [scale, length] = pair;
    return scale != 1 && static_cast<int64_t>(scale * static_cast<double>(length)) == length;
  });
}

bool hasOneBatch(const Call &call) {
  const auto numAxes = static_cast<size_t>(call.operation.intAttribute("batch_dims", 0));
  return ArrayRef(call.dims(0)).take_front(numAxes) == ArrayRef(call.dims(1)).take_front(numAxes);
}

bool hasIndicesInRange(const Call &call) {
  const Integers dims = call.dims(0);
  const auto axis = normalizeAxis(call.operation.intAttribute("gather_axis", 0), std::ssize(dims));
  const auto length = static_cast<double>(axis ? dims[*axis] : 0);
  return llvm::all_of(call.numbers(1), [&](double index) { return index >= -length && index < length; });
}

bool hasNoNegativeCap(const Call &call) {
  return llvm::all_of(call.floats("softcap"), [](float cap) { return cap >= 0; });
}

bool hasMatchingKeysAndMask(const Call &call) {
  if (!call.operation.domain.empty())
    return true;
  const Integers keys = call.dims(1), values = call.dims(2);
  const Tensor mask = call.operand(3);
  return keys.size() > 2 && keys.size() == values.size() && keys.end()[-2] == values.end()[-2] &&
         keys.front() == values.front() && keys.front() == call.dims(0).front() &&
         (!mask || mask.elementType() == ElementType::Bool || call.has(mask.elementType()));
}

bool hasNoSurplusCondition(const Call &call) {
  const Integers dims = call.dims(0);
  const auto axis = normalizeAxis(call.operation.intAttribute("axis", INT32_MAX), std::ssize(dims));
  return call.dims(1).size() == 1 && call.count(1) <= (axis ? dims[*axis] : call.count(0));
}

/// The runtime does not compare the shapes of the others with those.
bool joinsNoEmptyTensor(const Call &call) {
  return llvm::none_of(call.instance.leaves, [](const Leaf &leaf) { return leaf.tensor.numElements() == 0; });
}

bool hasMatrixForEachImage(const Call &call) {
  const std::vector<double> size = call.numbers(1);
  const int64_t numAxes = std::ssize(size) - 2;
  return numAxes > 0 && call.dims(0) == Integers{static_cast<int64_t>(size.front()), numAxes, numAxes + 1};
}

bool rotatesPairs(const Call &call) {
  const int64_t numHeads = call.dims(0).size() == 3 ? call.operation.intAttribute("num_heads", 1) : 1;
  return !call.dims(0).empty() && call.dims(0).back() / std::max<int64_t>(numHeads, 1) % 2 == 0;
}

bool hasCornersToAlign(const Call &call) {
  return call.operation.intAttribute("align_corners", 0) == 0 ||
         !llvm::is_contained(llvm::drop_begin(call.numbers(1), 2), 1);
}

bool hasSpread(const Call &call) { return call.result() && llvm::all_of(call.result().reals(), isFinite); }

bool hasPositiveDivisor(const Call &call) {
  auto isPositive = [](float number) { return number > 0; };
  return llvm::all_of(call.floats("alpha"), isPositive) && llvm::all_of(call.floats("bias"), isPositive);
}

bool hasSkipThatFits(const Call &call) {
  const Integers data = call.dims(0), skip = call.dims(1);
  return skip == data ||
         (data.size() == 3 && (skip == Integers{1, data[1], data[2]} || skip == Integers{data[1], data[2]}));
}

bool hasRowsOfFeatures(const Call &call) {
  const Integers dims = call.dims(0);
  if (dims.empty() || dims.size() > 2)
    return false;
  const size_t numScores = call.operation.opType == "LinearClassifier" ? call.floats("intercepts").size()
                                                                       : call.operation.intAttribute("targets", 1);
  const bool isLinear = StringRef(call.operation.opType).starts_with("Linear");
  return !isLinear || call.floats("coefficients").size() == numScores * dims.back();
}

bool hasCategoriesOfItsType(const Call &call) {
  return call.has(ElementType::String) == (call.operation.attribute("cats_strings") != nullptr);
}

bool fitsItsBody(const Call &call) {
  const Attribute *body = call.operation.attribute("body");
  return llvm::all_of(llvm::drop_begin(llvm::enumerate(body->graphs().front()->inputs()), 2),
                      [&](const auto &input) {
                        const Tensor first = call.operand(input.index());
                        const Type &stated = input.value()->statedType();
                        return !first || !stated.staticShape() || sameShape(stated, first.type());
                      });
}

using Precondition = bool (*)(const Call &);
constexpr std::pair<StringRef, Precondition> preconditions[] = {
    {"AffineGrid", hasCornersToAlign},
    {"AffineGrid", hasMatrixForEachImage},
    {"Attention", hasMatchingKeysAndMask},
    {"Attention GroupQueryAttention", hasNoNegativeCap},
    {"AveragePool LpPool MaxPool", hasWindowThatFits},
    {"Cast CastLike", fitsItsType},
    {"Clip", hasPlainBounds},
    {"Compress", hasNoSurplusCondition},
    {"ConcatFromSequence", joinsNoEmptyTensor},
    {"DynamicQuantizeMatMul",
     [](const Call &call) { return call.dims(2).size() <= 1 && call.dims(4).size() <= 1; }},
    {"GatherBlockQuantized", hasIndicesInRange},
    {"GatherND", hasOneBatch},
    {"Imputer LinearClassifier LinearRegressor Normalizer Scaler", hasRowsOfFeatures},
    {"LRN", hasPositiveDivisor},
    {"LayerNormalization MatMulInteger QLinearMatMul RMSNormalization", hasNoEmptyOperand},
    {"Loop", fitsItsBody},
    {"MeanVarianceNormalization", hasSpread},
    {"OneHotEncoder", hasCategoriesOfItsType},
    {"Pad", cropsNoMoreThanItHas},
    {"ReduceMean", hasElements},
    {"Resize Upsample", isKnownResize},
    {"Resize Upsample", changesWhatItScales},
    {"RotaryEmbedding", rotatesPairs},
    {"SequenceAt SequenceErase", hasScalarPosition},
    {"Softmax", hasDefinedScores},
    {"SkipLayerNormalization SkipSimplifiedLayerNormalization", hasSkipThatFits},
};

} // namespace

bool meetsPreconditions(const Instance &instance, const RecordedRun &run) {
  for (const Operation &operation : instance.operations) {
    const Call call = {operation, run, instance};
    if (!hasValidQuantization(call) || (operation.domain == "com.microsoft" && !hasNoEmptyOperand(call)))
      return false;
    for (const auto &[operators, holds] : preconditions)
      if (llvm::is_contained(llvm::split(operators, ' '), operation.opType) && operation.row() && !holds(call))
        return false;
  }
  return true;
}

bool keepsToNames(const Instance &instance) {
  std::map<std::string, int64_t> lengths;
  for (const Leaf &leaf : instance.leaves)
    for (auto [name, length] : llvm::zip_equal(leaf.dimNames, leaf.tensor.dims()))
      if (!leaf.isConstant && !name.empty() && lengths.try_emplace(name, length).first->second != length)
        return false;
  return true;
}

bool passesChecker(const Instance &instance, const runtime::Outputs &outputs) {
  const Instance frozen = instance.frozen();
  const auto inferred = frozen.inferTypes();
  if (!inferred)
    return false;
  SmallVector<Type> types;
  for (auto [name, tensors] : llvm::zip_equal(instance.outputs, outputs)) {
    const Type &type = inferred->at(name);
    types.push_back(type.isTensor() || !type.isKnown() ? tensors.front().type() : type);
    if (type.staticShape() && !sameShape(type, types.back()))
      return false;
  }
  const auto model = llvm::expectedToOptional(parseModel(frozen.text(false, types), Format::Text));
  const bool isOfVendor = llvm::any_of(instance.operations, [&](const Operation &each) {
    return each.domain.empty() && !opsetDefines(instance.opset, each.opType);
  });
  return model && (isOfVendor || !llvm::errorToBool(checkSpecification(**model)));
}

bool slidesOverNothing(const Instance &instance) {
  auto slides = [](const Operation &operation) {
    const ops::Row *row = operation.row();
    const bool isLayer = row && row->kind != ops::Kind::Normalization && row->operandWith(ops::Role::Weight);
    return row && (row->kind == ops::Kind::Pooling || row->kind == ops::Kind::Recurrent ||
                   (isLayer && row->axes == ops::AxisRule::FirstOnly));
  };
  const auto types = llvm::any_of(instance.operations, slides) ? instance.inferTypes() : std::nullopt;
  if (!types)
    return llvm::any_of(instance.operations, slides);
  for (const Operation &operation : llvm::make_filter_range(instance.operations, slides))
    for (const std::string &name : llvm::concat<const std::string>(operation.operands, operation.results)) {
      const bool hasBatch = operation.row()->kind != ops::Kind::Recurrent &&
                            (name == operation.operands.front() || name == operation.results.front());
      const ArrayRef<Dim> shape = name.empty() ? ArrayRef<Dim>() : types->at(name).shape();
      if (product(shape.drop_front(hasBatch && !shape.empty() ? 1 : 0)).is(0))
        return true;
    }
  return false;
}

} // namespace onnxopt::verify
