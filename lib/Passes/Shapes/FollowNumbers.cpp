// The old size can also hide in the window of a pool, and in a number that data is multiplied or divided by.
#include "Shapes/Follower.h"

namespace onnxopt {

using namespace builders;

namespace {

/// An adaptive pool with a small window rarely gives more cells than this.
constexpr int64_t mostCells = 7;
/// The largest window with which networks usually halve a map.
constexpr int64_t largestUsualWindow = 3;
/// A factor that equals so long an axis of an input is no coincidence.
constexpr int64_t leastTellingLength = 32;

bool reachesCoordinates(const Value *value, int stepsLeft = 8) {
  return value && stepsLeft > 0 && llvm::any_of(value->uses().take_front(2), [&](const Use &use) {
           const Node *user = use.user();
           return user &&
                  (ops::hasRole(*user, use.index(), ops::Role::Coordinates) ||
                   (!ops::is(*user, ops::Kind::LinearLayer) && reachesCoordinates(user->result(), stepsLeft - 1)));
         });
}

/// A count that a number may have been made from: the product of some lengths, less `offset`.
struct Count {
  double old() const {
    double product = 1;
    for (const Factor &factor : factors)
      product *= static_cast<double>(factor.length.old.constant().value_or(0));
    return product - static_cast<double>(offset);
  }

  Factors factors;
  int64_t offset = 0;
};

} // namespace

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

/// The lengths along which a value holds sums or positions.
Factors Follower::countedBy(const Value *value) const {
  constexpr int maxSteps = 6;
  Node *node = value->producer();
  for (int step = 0; node && step < maxSteps && node->operand(0); ++step, node = node->operand(0)->producer()) {
    const bool counts =
        llvm::is_contained({ops::Kind::Reduction, ops::Kind::Ranking, ops::Kind::Cumulative}, ops::kindOf(*node)) ||
        isOp(*node, "NonZero");
    if (!counts && (ops::isElementwise(*node) || ops::rearranges(*node)))
      continue;
    if (!counts || isOp(*node, "ReduceMean") || isOp(*node, "ReduceMax"))
      break;
    Factors own = factorsOf(node->operand(0));
    if (const auto along = ops::AlongAxes::match(*node, rankOf(node->operand(0))))
      std::erase_if(own, [&](const Factor &factor) { return !llvm::is_contained(along->axes, factor.axis); });
    return own;
  }
  return {};
}

/// A sum is divided by the area, a position by the width, and a share is multiplied by the picture's size.
void Follower::repairFactor(Node &node) {
  constexpr int64_t maxElements = 4;
  const unsigned operand = isOp(node, "Mul") && constantOf(node.operand(0)) ? 0 : 1;
  const Tensor constant = constantOf(node.operand(operand));
  const Value *data = node.operand(1 - operand);
  if (!constant || constant.numElements() > maxElements || rewriter.shapes().contentsOf(data))
    return;

  std::vector<Count> counts;
  const Factors counted = countedBy(data);
  if (!counted.empty())
    counts.insert(counts.end(), {{counted}, {counted, 1}});
  const bool holdsPlaces =
      !counted.empty() || isInteger(constant.elementType()) || reachesCoordinates(node.result());
  for (const Factor &factor : llvm::reverse(seen)) {
    const bool isTelling = factor.value->isInput() && factor.length.old.lowerBound() >= leastTellingLength;
    if (!factor.value->graph().encloses(node.graph()))
      continue;
    if (holdsPlaces || isTelling)
      counts.push_back({{factor}});
    if (holdsPlaces && isReal(constant.elementType()))
      counts.push_back({{factor}, 1});
  }

  for (const double number : constant.reals())
    for (const Count &count : counts) {
      const bool isInverse = matchers::isAbout(number, 1 / count.old(), constant.elementType());
      if (count.old() <= 2 || (!isInverse && number != count.old()))
        continue;
      if (!cameFromSize(node, operand, /*canFollow=*/constant.numElements() == 1))
        return;
      const Term now = grown(static_cast<int64_t>(count.old()) + count.offset, count.factors) -
                       static_cast<double>(count.offset);
      const Term same =
          op("Reshape", {now, {rewriter, rewriter.int64s(constant.dims())}}).cast(constant.elementType());
      return rewriter.setOperand(node, operand, (isInverse ? 1 / same : same).value());
    }
}

} // namespace onnxopt
