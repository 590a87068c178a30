// The old size can also hide in the window of a pool, and in a number that data is multiplied or divided by.
#include "Shapes/Follower.h"

namespace onnxopt {

using namespace builders;

namespace {

/// An adaptive pool with a small window rarely gives more cells than this.
constexpr int64_t mostCells = 7;
/// The largest window with which networks usually halve a map.
constexpr int64_t largestUsualWindow = 3;
/// A factor that equals so long an axis of an input, or so large an area, is no coincidence.
constexpr int64_t leastTellingLength = 32;

bool reachesCoordinates(const Value *value, int stepsLeft = 8) {
  return value && stepsLeft > 0 && llvm::any_of(value->uses().take_front(2), [&](const Use &use) {
           const Node *user = use.user();
           return user &&
                  (ops::hasRole(*user, use.index(), ops::Role::Coordinates) ||
                   (!ops::is(*user, ops::Kind::LinearLayer) && reachesCoordinates(user->result(), stepsLeft - 1)));
         });
}

/// The numbers that networks derive from a count, besides its inverse.
std::array<double, 8> disguisesOf(double count) {
  return {std::sqrt(count), 1 / std::sqrt(count), std::log(count),    -std::log(count), count / 2,
          2 / count,        count / (count - 1),  (count - 1) / count};
}

/// Of a small constant, also behind a Cast.
Tensor numbersIn(const Value *value) {
  constexpr int64_t maxElements = 4;
  const Node *cast = producerOf(value, "Cast");
  const Tensor tensor = constantOf(cast ? cast->operand(0) : value);
  return tensor && tensor.isNumeric() && tensor.numElements() <= maxElements ? tensor : Tensor();
}

} // namespace

double Follower::Count::old() const {
  auto product = static_cast<double>(times);
  for (const Factor &factor : factors)
    product *= static_cast<double>(factor.length.old.constant().value_or(0));
  return product - static_cast<double>(offset);
}

/// Each of `axes` keeps its number of cells, whose windows grow.
Node &Follower::poolIntoCells(Node &node, ArrayRef<int64_t> axes) {
  const Term x(rewriter, node.operand(0));
  const Type result = rewriter.typeOf(node.result());
  const StringRef reduction = isOp(node, "MaxPool") ? "ReduceMax" : "ReduceMean";
  if (llvm::all_of(axes, [&](int64_t axis) { return result.dim(axis).is(1); })) {
    const bool isGlobal = std::ssize(axes) == x.rank() - 2;
    return replace(node, (isGlobal ? op("Global" + node.opType().str(), x) : x.reduce(reduction, axes)).value());
  }
  // The stated lengths are still the old ones, so all are read at run time.
  const Term shape = op("Shape", x);
  Terms lengths;
  Integers windows;
  for (const int64_t axis : allAxes(x.rank())) {
    if (!llvm::is_contained(axes, axis)) {
      lengths.push_back(shape.gather(0, axis));
      continue;
    }
    const int64_t cells = result.dim(axis).lowerBound();
    lengths.append({{rewriter, rewriter.int64s(cells)}, shape.gather(0, axis) / static_cast<double>(cells)});
    windows.push_back(std::ssize(lengths) - 1);
  }
  return replace(node, op("Reshape", {x, concat(lengths, 0)}).reduce(reduction, windows, false).value());
}

/// PyTorch exports an adaptive pool as one whose windows tile the map, and many models spell a global pool so.
Node &Follower::repairPool(Node &node) {
  const Type type = rewriter.typeOf(node.operand(0));
  const auto window = type.rank() > 2 ? ops::Window::of(node, type.rank() - 2) : std::nullopt;
  const Integers kernel(node.intsAttribute("kernel_shape"));
  if (!window || !follows(node.operand(0)) || std::ssize(kernel) != type.rank() - 2 ||
      localPools.contains({node.opType().str(), kernel}))
    return node;

  const bool isPlain = !window->same && llvm::all_of(window->pads, [](int64_t pad) { return pad == 0; });
  const bool tiles = ArrayRef(window->strides) == ArrayRef(kernel);
  Integers doubtful, acted;
  for (auto [index, size] : llvm::enumerate(kernel)) {
    const auto axis = static_cast<int64_t>(index) + 2;
    const int64_t length = type.dim(axis).constant().value_or(0);
    const bool isUsual = size <= largestUsualWindow && (isOp(node, "MaxPool") || length > mostCells * size);
    const bool coversAxis = size == length && (size > 1 || llvm::all_equal(kernel));
    const bool mayBeAdaptive = tiles && !isUsual && length % size == 0 && (size > 1 || llvm::all_equal(kernel));
    if (isPlain && (coversAxis || mayBeAdaptive) && probes.lengthOf(node.operand(0), axis).follows())
      doubtful.push_back(axis);
    if (size > 1 || window->strides[index] > 1 || llvm::is_contained(doubtful, axis))
      acted.push_back(axis);
  }
  if (doubtful.empty()) {
    localPools.emplace(node.opType().str(), kernel);
    return node;
  }
  const bool canFollow = !isOp(node, "LpPool") && !node.result(1) && llvm::all_of(acted, [&](int64_t axis) {
    return type.dim(axis).is(kernel[axis - 2]) || (tiles && type.dim(axis).lowerBound() % kernel[axis - 2] == 0);
  });
  return readings.follows(node, "its window is meant to grow with the map", canFollow) ? poolIntoCells(node, acted)
                                                                                       : node;
}

/// How many elements a value sums, or has positions among.
Follower::Count Follower::countedBy(const Value &value) const {
  using enum ops::Kind;
  constexpr int maxSteps = 6;
  Node *node = value.producer();
  for (int step = 0; node && step < maxSteps && (ops::isElementwise(*node) || ops::rearranges(*node)); ++step)
    node = node->operand(0)->producer();
  if (!node || isOp(*node, "ReduceMax") ||
      (!llvm::is_contained({Reduction, Ranking, Cumulative}, ops::kindOf(*node)) && !isOp(*node, "NonZero")))
    return {};
  Count count = {.factors = {}, .mayBeDisguised = true};
  const auto along = ops::AlongAxes::match(*node, rankOf(node->operand(0)));
  for (const int64_t axis : along ? Integers(along->axes) : allAxes(rankOf(node->operand(0))))
    if (ProbedLength length = probes.lengthOf(node->operand(0), axis); length.follows())
      count.factors.push_back({std::move(length), node->operand(0), axis});
    else
      count.times *= length.old.constant().value_or(1);
  return count;
}

/// A sum is divided by the area, a position by the width, and a share is multiplied by the picture's size.
std::vector<Follower::Count> Follower::countsThatMayEnter(const Node &node, const Value &data) const {
  std::vector<Count> counts;
  const Count counted = countedBy(data);
  if (!counted.factors.empty())
    counts = {counted, {counted.factors, 1, counted.times}};
  const bool makesCoordinates = reachesCoordinates(node.result());
  const bool holdsPlaces = !counts.empty() || isInteger(rewriter.elementTypeOf(&data)) || makesCoordinates;
  const bool scales = isOp(node, "Mul") || isOp(node, "Div") || isOp(node, "Gemm");
  const Value *last = nullptr;
  for (const Factor &factor : llvm::reverse(seen)) {
    if (!factor.value->graph().encloses(node.graph()))
      continue;
    if (holdsPlaces || (scales && factor.value->isInput() && factor.length.old.lowerBound() >= leastTellingLength))
      counts.push_back({{factor}, 0, 1, makesCoordinates});
    if (holdsPlaces)
      counts.push_back({{factor}, 1, 1, makesCoordinates});
    if (!scales || std::exchange(last, factor.value) == factor.value)
      continue;
    // An area, and all elements of a map.
    Count area = {factorsOf(factor.value)};
    if (area.factors.size() < 2 || area.old() < leastTellingLength)
      continue;
    counts.push_back(area);
    area.times = rewriter.typeOf(factor.value).numElements().lowerBound() / static_cast<int64_t>(area.old());
    counts.push_back(area);
  }
  return counts;
}

void Follower::repairNumber(Node &node, unsigned operand, ArrayRef<Count> counts) {
  const Tensor constant = numbersIn(node.operand(operand));
  const ElementType type = rewriter.elementTypeOf(node.operand(operand));
  for (const double number : constant.reals())
    for (const Count &count : counts) {
      auto isAbout = [&](double ideal) { return matchers::isAbout(number, ideal, constant.elementType()); };
      // Models are full of ones, twos and halves.
      if (count.old() <= 2 || llvm::is_contained({0.5, 1.0, 2.0}, number))
        continue;
      const bool isInverse = isReal(constant.elementType()) && isAbout(1 / count.old());
      const bool isPlain = isInverse || number == count.old();
      if (!isPlain && !(count.mayBeDisguised && isReal(constant.elementType()) &&
                        llvm::any_of(disguisesOf(count.old()), isAbout)))
        continue;
      if (!cameFromSize(node, operand, /*canFollow=*/isPlain && constant.numElements() == 1))
        return;
      const Term now = grown(static_cast<int64_t>(count.old()) + count.offset, count.factors) -
                       static_cast<double>(count.offset);
      const Term same = op("Reshape", {now, {rewriter, rewriter.int64s(constant.dims())}}).cast(type);
      return rewriter.setOperand(node, operand, (isInverse ? 1 / same : same).value());
    }
}

void Follower::repairNumbers(Node &node) {
  auto holdsNumbers = [](const Value *operand) { return static_cast<bool>(numbersIn(operand)); };
  const auto *data = llvm::find_if_not(node.operands(), holdsNumbers);
  const double alpha = node.floatAttribute("alpha", 1);
  // The arithmetic on shapes follows by itself.
  if (data == node.operands().end() || !*data || rewriter.shapes().contentsOf(*data) ||
      (alpha == 1 && llvm::none_of(node.operands(), holdsNumbers)))
    return;
  const std::vector<Count> counts = countsThatMayEnter(node, **data);
  if (alpha != 1 && llvm::any_of(counts, [&](const Count &count) {
        return matchers::isAbout(alpha, 1 / count.old(), ElementType::Float);
      }))
    readings.follows(node, "its alpha came from the old size", /*canFollow=*/false);
  for (const unsigned operand : llvm::seq<unsigned>(isOp(node, "Gemm") ? 0 : node.operands().size()))
    if (holdsNumbers(node.operand(operand)))
      repairNumber(node, operand, counts);
}

} // namespace onnxopt
