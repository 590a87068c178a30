#include "Verify/Judging/Rounding.h"

#include "Verify/Generation/Numbers.h"
#include "onnxopt/Analysis/Intervals.h"

#include <cfloat>

namespace onnxopt::verify {
namespace {

using ops::Kind;
using ops::Range;

constexpr Tolerance tolerance = {.relative = 1e-4, .absolute = 1e-5, .isFixed = true};
constexpr unsigned secondsOfPatience = 5;

bool isFloats(const Tensor &tensor) { return tensor && isReal(tensor.elementType()); }

bool anyElement(const Tensor &tensor, function_ref<bool(double)> test) {
  return isFloats(tensor) && llvm::any_of(tensor.reals(), test);
}

bool isAllFinite(const Tensor &tensor) {
  return !anyElement(tensor, [](double number) { return !std::isfinite(number); });
}

/// Comparisons, Casts and what only picks elements are specified to the last bit.
bool rounds(const Operation &operation) {
  const ops::Row *row = operation.row();
  if (!row)
    return true;
  if (row->kind == Kind::Quantization || row->domain == "ai.onnx.ml" || row->kind == Kind::LinearLayer)
    return true;
  const bool onlyPicks =
      row->range == Range::NoLarger && (row->isElementwise() || row->axes == ops::AxisRule::Aligned);
  return !onlyPicks && !row->has(ops::Property::Discontinuous) && !row->rearranges() &&
         !llvm::is_contained({Kind::Joining, Kind::Generator, Kind::Container}, row->kind);
}

/// Arithmetic on numbers of few digits is mostly exact, and ties at them are part of what a model means.
bool hasFewDigits(double number, ElementType type) {
  int exponent = 0;
  const double digits = std::ldexp(std::frexp(number, &exponent), type == ElementType::Float16 ? 5 : 12);
  return digits == std::floor(digits);
}

/// The size of a result below which the error of its kernel shrinks no further.
double floorOfError(const Operation &operation, const RecordedRun &run) {
  const ops::Row *row = operation.row();
  // Sigmoid, Erf and their kin are approximated.
  if (row && row->range == Range::Bounded && row->kind == Kind::Unary)
    return 0.25;
  // These scale the data before they subtract the mean, or keep a running sum of its squares.
  if (row && row->kind == Kind::Normalization && row->axes == ops::AxisRule::FirstOnly) {
    const Attribute *epsilon = operation.attribute("epsilon");
    const double mostScale = 1 / std::sqrt(epsilon ? std::max(epsilon->floats().front(), FLT_MIN) : 1e-5);
    const double weight = operation.operands.size() > 1 ? largestOf(run.valueOf(operation.operands[1])) : 1;
    return std::max(1.0, weight * mostScale / 32) * largestOf(run.valueOf(operation.operands.front()));
  }
  if (operation.opType == "DFT" || operation.opType == "STFT")
    return largestOf(run.valueOf(operation.operands.front()));
  return 0;
}

/// The runtime drops the Casts around a node of float16 that it computes in float32, but not across an Identity.
/// Null if the model has no Cast to float16.
std::unique_ptr<Model> withCastsFenced(const Model &model) {
  auto isToHalves = [](const Node &node) {
    return isOp(node, "Cast") && node.intAttribute("to", 0) == static_cast<int64_t>(ElementType::Float16);
  };
  std::optional<Instance> fenced =
      llvm::any_of(model.graph().nodes(), isToHalves) ? Instance::of(model.clone()) : std::nullopt;
  if (!fenced)
    return nullptr;
  for (Operation operation : std::exchange(fenced->operations, {})) {
    if (operation.opType != "Cast") {
      fenced->operations.push_back(std::move(operation));
      continue;
    }
    const std::string result = operation.results.front(), before = "before " + result, after = "after " + result;
    fenced->operations.push_back({"", "Identity", std::exchange(operation.operands, {before}), {before}});
    operation.results = {after};
    fenced->operations.push_back(std::move(operation));
    fenced->operations.push_back({"", "Identity", {after}, {result}});
  }
  return fenced->model();
}

/// A copy of an instance in which noise is added to the operands and results of all nodes that round.
class NoisyCopy {
public:
  NoisyCopy(const Instance &instance, const RecordedRun &run) : copy(instance.frozen()) {
    copy.operations.clear();
    for (Operation operation : instance.operations) {
      const bool isNoisy = rounds(operation);
      const double floor = floorOfError(operation, run);
      for (auto [index, name] : llvm::enumerate(operation.operands))
        if (const Tensor tensor = run.valueOf(name);
            isNoisy && isFloats(tensor) && operation.roleOf(index) != ops::Role::Sizes) {
          const std::string exact = std::exchange(name, freshName());
          copy.operations.push_back(addNoise(exact, name, tensor, /*floor=*/0));
        }
      std::vector<Operation> after;
      for (std::string &name : operation.results) {
        const Tensor tensor = run.valueOf(name);
        if (!isNoisy || !isFloats(tensor))
          continue;
        const std::string noisy = std::exchange(name, freshName());
        after.push_back(addNoise(name, noisy, tensor, floor));
      }
      copy.operations.push_back(std::move(operation));
      llvm::append_range(copy.operations, after);
    }
  }

  /// A negative seed moves each number the other way.
  Feed feedFor(int64_t seed) const {
    Feed feed = copy.feed();
    Random random(std::abs(seed));
    for (const Source &source : sources) {
      // A long sum in another order is off by several units. Kernels for float16 sum in float32.
      const ElementType type = source.values.elementType();
      const double step = (bitWidth(type) == 16 ? 0x1p-9 : 0x1p-19) * (seed < 0 ? -1 : 1);
      std::vector<double> noise = source.values.reals();
      for (double &number : noise) {
        const double size = std::max(source.floor, std::abs(number));
        const bool isExact = !std::isfinite(number) || (source.floor == 0 && hasFewDigits(number, type));
        number = isExact ? 0 : random.sign() * random.real(0.5, 1) * step * size;
      }
      feed[source.name] = Tensor::ofReals(type, source.values.dims(), noise);
    }
    return feed;
  }

  Instance copy;

private:
  struct Source {
    std::string name;
    Tensor values;
    double floor;
  };

  std::string freshName() { return "noise " + std::to_string(++numNames); }

  Operation addNoise(const std::string &from, const std::string &to, const Tensor &values, double floor) {
    const Source &source = sources.emplace_back(freshName(), values, floor);
    copy.leaves.push_back({source.name, values});
    return {"", "Add", {from, source.name}, {to}};
  }

  std::vector<Source> sources;
  int numNames = 0;
};

} // namespace

std::unique_ptr<runtime::Runner> openInMemory(const Model &model, runtime::Backend &backend) {
  const auto file = std::make_shared<runtime::ModelFile>();
  const std::unique_ptr<Model> fenced = withCastsFenced(model);
  file->bytes = llvm::expectedToOptional(io::serializeModel(fenced ? *fenced : model)).value_or("");
  std::unique_ptr<runtime::Runner> runner = backend.open(file, {});
  runner->secondsOfPatience = runner->secondsToLoad = secondsOfPatience;
  return runner;
}

double largestOf(ArrayRef<Tensor> tensors) {
  double largest = 0;
  for (const Tensor &tensor : tensors)
    for (const double number : tensor ? numbersOf(tensor) : std::vector<double>())
      largest = std::isfinite(number) ? std::max(largest, std::abs(number)) : largest;
  return largest;
}

Difference compare(ArrayRef<Tensor> wanted, ArrayRef<Tensor> got) {
  SmallVector<Tensor> adjusted(got);
  for (auto [original, result] : llvm::zip(wanted, adjusted)) {
    if (isAllFinite(original) || !original.type().saysSameAs(result.type()))
      continue;
    const std::vector<double> wantedNumbers = original.reals();
    std::vector<double> numbers = result.reals();
    for (auto [was, now] : llvm::zip_equal(wantedNumbers, numbers))
      now = !std::isfinite(was) && std::isinf(now) ? was : now;
    result = Tensor::ofReals(result.elementType(), result.dims(), numbers);
  }
  return differenceOf(wanted, adjusted, tolerance);
}

RecordedRun::RecordedRun(const Instance &instance, runtime::Backend &backend)
    : instance(instance), backend(backend) {
  for (const Leaf &leaf : instance.leaves)
    values[leaf.name] = leaf.tensor;
  Instance showing = instance;
  showing.outputs.clear();
  for (const Operation &operation : instance.operations)
    llvm::copy_if(operation.results, std::back_inserter(showing.outputs), std::not_fn(&std::string::empty));
  const std::unique_ptr<Model> model = showing.model();
  const runtime::Outputs outputs =
      model ? openInMemory(*model, backend)->run(showing.feed()).outputs : runtime::Outputs();
  for (auto [name, tensors] : llvm::zip(showing.outputs, outputs))
    if (tensors.size() == 1)
      values[name] = tensors.front();
}

Tensor RecordedRun::valueOf(const std::string &name) const {
  const auto found = values.find(name);
  return found == values.end() ? Tensor() : found->second;
}

bool RecordedRun::isExtreme() const {
  return llvm::any_of(llvm::make_second_range(values), [](const Tensor &tensor) {
    return anyElement(tensor, [&](double number) { return verify::isExtreme(number, tensor.elementType()); });
  });
}

bool RecordedRun::overflowsAt(const Operation &operation) const {
  const ops::Row *row = operation.row();
  const Tensor first = valueOf(operation.operands.empty() ? "" : operation.operands.front());
  if (!row || !isFloats(first) || (!rounds(operation) && row->opType != "Shrink"))
    return false;
  auto exceeds = [&](double limit) {
    return anyElement(first, [&](double number) { return std::isfinite(number) && std::abs(number) > limit; });
  };
  // Such a kernel squares its operand, or reads its low digits, and does not show how that went.
  const bool squares = row->range == Range::Normalized || row->range == Range::SumOfSquares ||
                       row->opType == "Normalizer" ||
                       (row->kind == Kind::Normalization && !StringRef(row->opType).contains("Softmax"));
  if ((squares || row->has(ops::Property::Periodic)) &&
      anyElement(first, [&](double number) { return verify::isExtreme(number, first.elementType()); }))
    return true;
  const Tensor result = valueOf(operation.results.front());
  const bool isHalf = bitWidth(first.elementType()) == 16;
  // These hide an overflow: attention behind its mask, and others by computing in float32.
  const bool readsExtreme = llvm::any_of(ArrayRef(operation.operands).take_front(3), [&](const std::string &name) {
    const Tensor operand = valueOf(name);
    if (!isFloats(operand))
      return false;
    const auto numTerms = static_cast<double>(operand.rank() == 0 ? 1 : operand.dims().back());
    return std::pow(largestOf(operand), 2) * numTerms > Interval::of(operand.elementType()).high;
  });
  if (readsExtreme && (row->kind == Kind::Attention || (isHalf && !row->isElementwise())))
    return true;
  if (row->kind == Kind::Reduction && isAllFinite(first) &&
      anyElement(result, [](double sum) { return sum == INFINITY; }))
    return first.numElements() != 0;
  // The exponential of such a number is infinite, 0, or has few digits left.
  const bool exponentiates =
      (row->range == Range::Exponential && row->kind == Kind::Unary) || row->range == Range::Bounded;
  const bool isRead = llvm::any_of(instance.operations, [&](const Operation &each) {
    return llvm::is_contained(each.operands, operation.results.front());
  });
  auto isSubnormal = [](double number) { return number != 0 && std::abs(number) < FLT_MIN; };
  const bool givesShares = row->kind == Kind::Normalization && row->range == Range::Bounded;
  if (givesShares && isRead && anyElement(result, isSubnormal))
    return true;
  if (exponentiates && exceeds(isHalf ? 4 : 40) && isRead)
    return row->range == Range::Exponential ||
           llvm::any_of(instance.outputs, [&](const std::string &name) { return !isAllFinite(valueOf(name)); });
  const bool hasFiniteOperands =
      llvm::all_of(operation.operands, [&](const std::string &name) { return isAllFinite(valueOf(name)); });
  return hasFiniteOperands && !isAllFinite(result) &&
         (isExtreme() || (row->range == Range::Exponential && exceeds(4) &&
                          anyElement(result, [](double number) { return std::isinf(number); })));
}

bool RecordedRun::overflows() const {
  return llvm::any_of(instance.operations, [&](const Operation &operation) { return overflowsAt(operation); });
}

bool RecordedRun::hasUnspecifiedIntegers() const {
  return llvm::any_of(instance.operations, [&](const Operation &operation) {
    const ops::Row *row = operation.row();
    const Tensor result = valueOf(operation.results.front());
    const Tensor first = valueOf(operation.operands.empty() ? "" : operation.operands.front());
    if (!row || !result || !first || !isInteger(first.elementType()) ||
        (row->kind != Kind::Reduction && row->range != Range::Exponential && row->opType != "Normalizer"))
      return false;
    const double limit = std::min(Interval::of(first.elementType()).high, double{INT32_MAX});
    auto isLarge = [&](double number) { return std::abs(number) >= limit; };
    return llvm::any_of(result.reals(), isLarge) ||
           llvm::any_of(first.reals(), [&](double number) { return isLarge(number * number); });
  });
}

bool RecordedRun::drowns(double error) const {
  constexpr double largestScore = 5000;
  const bool hasSoftmax =
      llvm::any_of(instance.operations, [](const Operation &each) { return each.opType == "Softmax"; });
  return llvm::any_of(instance.operations, [&](const Operation &operation) {
    const ops::Row *row = operation.row();
    if (!row || row->isElementwise() || !rounds(operation))
      return false;
    auto isHugeScore = [](double number) { return std::abs(number) > largestScore; };
    if (hasSoftmax && row->kind == Kind::LinearLayer && anyElement(valueOf(operation.results.front()), isHugeScore))
      return true;
    return llvm::any_of(operation.operands, [&](const std::string &name) {
      const Tensor terms = valueOf(name);
      return row->kind != Kind::Normalization && anyElement(terms, [&](double number) {
               return verify::isExtreme(number, terms.elementType()) &&
                      error <= tolerance.absolute * std::abs(number);
             });
    });
  });
}

double RecordedRun::noiseIn(const std::string &output) const {
  NoisyCopy noisy(instance, *this);
  noisy.copy.outputs = {output};
  // A model of ai.onnx.ml alone imports no Add.
  constexpr int64_t usualOpset = 13;
  noisy.copy.opset = instance.opset == 0 ? usualOpset : instance.opset;
  const std::unique_ptr<Model> model = noisy.copy.model();
  if (!model || !valueOf(output))
    return 0;
  const std::unique_ptr<runtime::Runner> runner = openInMemory(*model, backend);
  double noise = 0;
  for (const int64_t seed : {1, -1, 2, -2, 3, -3, 4, -4})
    if (const runtime::RunOutcome outcome = runner->run(noisy.feedFor(seed)); !outcome.refusal)
      noise = std::max(noise, compare(valueOf(output), outcome.outputs.front()).distance.peak);
  return noise;
}

} // namespace onnxopt::verify
