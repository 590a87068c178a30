#include "Transformers/Decoders/Positions.h"

namespace onnxopt::decoders {

using namespace builders;
using runtime::Tokens;

namespace {

constexpr int64_t earlyPosition = 5;
/// What is added to a hidden score is at most this.
constexpr double highestFill = -1e4;

/// The branch that a merged decoder takes with a cache is meant for single tokens.
int64_t tokensOfTurn(const Decoder &decoder) { return decoder.cacheSwitch ? 1 : 3; }

/// A mask of four axes, any of which may be broadcast.
class Scores {
public:
  explicit Scores(const Tensor &mask) : dims(mask.dims()), numbers(mask.reals()) {}

  int64_t numHeads() const { return dims[1]; }

  double at(ArrayRef<int64_t> place) const {
    int64_t index = 0;
    for (auto [length, position] : llvm::zip_equal(dims, place))
      index = index * length + std::min(position, length - 1);
    return numbers[index];
  }

private:
  Integers dims;
  std::vector<double> numbers;
};

Scores scoresIn(runtime::PartialRun &run, const Value *mask) {
  auto tensor = mask ? run.valueOf(*mask) : Tensor::ofReals(ElementType::Float, {1, 1, 1, 1}, 0.0);
  if (!tensor)
    decline("its mask " + llvm::toString(tensor.takeError()));
  require(tensor->rank() == 4 && tensor->numElements() != 0, "its mask has no four axes");
  return Scores(*tensor);
}

/// The value of which `part` is a run of features, and where that starts.
std::pair<Value *, Dim> wholeAround(const Value *part, Rewriter &rewriter) {
  const Node *node = producerOf(part);
  if (!node || (node->opType() != "Split" && node->opType() != "Slice") ||
      !provablyEqual(rewriter.typeOf(part).shape().drop_back(),
                     rewriter.typeOf(node->operand(0)).shape().drop_back()))
    return {};
  if (node->opType() == "Slice") {
    const auto ranges = rewriter.shapes().rangesOf(*node);
    if (!ranges || llvm::any_of(*ranges, [](const SliceRange &range) { return range.step != 1; }))
      return {};
    return {node->operand(0), ranges->back().start};
  }
  Dim start = 0;
  for (const Value *earlier : node->results().take_until([&](const Value *result) { return result == part; }))
    start = start + rewriter.typeOf(earlier).dim(-1);
  return {node->operand(0), start};
}

/// Of angles that are as wide as the features, one for each pair. Null if two partners differ.
Tensor onePerPair(const Tensor &angles, int64_t width, bool areNeighbours) {
  const int64_t half = width / 2, given = angles.dims().back(), rows = angles.numElements() / given;
  if (given != width)
    return given == half ? angles.reshaped({rows, half}) : Tensor();
  const std::vector<double> all = angles.reals();
  std::vector<double> firsts;
  for (int64_t row = 0; row < rows; ++row)
    for (int64_t pair = 0; pair < half; ++pair) {
      const int64_t first = row * width + (areNeighbours ? 2 * pair : pair);
      if (all[first] != all[first + (areNeighbours ? 1 : half)])
        return {};
      firsts.push_back(all[first]);
    }
  return Tensor::ofReals(angles.elementType(), {rows, half}, firsts);
}

bool isRowOf(const Tensor &table, int64_t position, const Tensor &row) {
  constexpr double tolerance = 1e-3;
  std::vector<double> wanted(table.dims()[1]);
  table.readReals(position * table.dims()[1], wanted);
  return std::ranges::equal(wanted, row.reals(), [](double a, double b) { return std::abs(a - b) <= tolerance; });
}

} // namespace

Positions::Positions(const Decoder &decoder, int64_t contextLength, Rewriter &rewriter)
    : decoder(decoder), contextLength(contextLength), rewriter(rewriter),
      lastStep(probe(Tokens(contextLength, 1), 1)), earlyStep(probe(Tokens(earlyPosition + 1, 1), 1)),
      wholeContext(probe(Tokens(contextLength, 1), contextLength)),
      laterTurn(probe(Tokens(contextLength / 2 + 3, 1), tokensOfTurn(decoder))),
      withPadding(probe({0, 0, 1, 1, 0, 1, 1, 1}, tokensOfTurn(decoder))) {}

Positions::Probe Positions::probe(Tokens mask, int64_t numTokens) const {
  const int64_t past = std::ssize(mask) - numTokens, first = sumOf(ArrayRef(mask).take_front(past));
  Feed feed = runtime::Generation(decoder).feedFor(Tokens(numTokens));
  feed[decoder.mask.name] = Tensor::ofIntegers(decoder.mask.type.elementType(), {1, std::ssize(mask)}, mask);
  if (decoder.positions)
    feed[decoder.positions.name] = Tensor::ofIntegers(decoder.positions.type.elementType(), {1, numTokens},
                                                      llvm::to_vector(llvm::seq(first, first + numTokens)));
  for (const Decoder::Cache &cache : decoder.caches) {
    Integers dims(feed[cache.name].dims());
    dims[cache.timeAxis] = past;
    feed[cache.name] =
        Tensor::computed(cache.type.elementType(), dims, [](int64_t, llvm::MutableArrayRef<double>) {});
  }
  return {std::move(mask),
          numTokens,
          {rewriter.model().graph(), rewriter.shapes(), feed, {decoder.mask.name, decoder.positions.name}}};
}

std::optional<int64_t> Positions::windowOf(const Value *mask) {
  const Scores last = scoresIn(lastStep.run, mask);
  const int64_t window =
      llvm::count_if(llvm::seq(contextLength), [&](int64_t key) { return last.at({0, 0, 0, key}) == 0; });
  for (Probe *each : {&lastStep, &laterTurn, &withPadding}) {
    const Scores scores = scoresIn(each->run, mask);
    const Tokens &flags = each->mask;
    for (const int64_t head : llvm::seq(scores.numHeads()))
      for (const int64_t query : llvm::seq(each->numTokens))
        for (const int64_t key : llvm::seq(std::ssize(flags))) {
          const int64_t distance = std::ssize(flags) - each->numTokens + query - key;
          const double added = scores.at({0, head, query, key});
          require(added == 0 || added <= highestFill, "a bias is added to its scores");
          require((added == 0) == (flags[key] != 0 && distance >= 0 && distance < window),
                  "its mask hides more or less than padding, later tokens and those before a window");
        }
  }
  return window < contextLength ? std::optional(window) : std::nullopt;
}

std::optional<Angles> Positions::anglesOf(const Rotation &rotation, int64_t width) {
  auto pairsIn = [&](Probe &each, const Value *angles) {
    const auto tensor = llvm::expectedToOptional(each.run.valueOf(*angles));
    const bool isByPosition =
        tensor && tensor->rank() > 0 && tensor->numElements() == each.numTokens * tensor->dims().back();
    return isByPosition ? onePerPair(*tensor, width, rotation.isOfNeighbours) : Tensor();
  };
  auto tableOf = [&](const Value *angles) {
    // Some models choose other angles once a text is long.
    const Tensor table = pairsIn(wholeContext, angles), early = pairsIn(earlyStep, angles);
    return table && early && isRowOf(table, earlyPosition, early) ? table : Tensor();
  };
  const Angles angles = {tableOf(rotation.cos), tableOf(rotation.sin), rotation.isOfNeighbours};
  return angles.cosines && angles.sines ? std::optional(angles) : std::nullopt;
}

std::optional<int64_t> Positions::offsetOf(const Value &indices) {
  std::optional<int64_t> offset;
  for (Probe *each : {&earlyStep, &laterTurn}) {
    const auto tensor = llvm::expectedToOptional(each->run.valueOf(indices));
    if (!tensor || tensor->numElements() != each->numTokens)
      return std::nullopt;
    int64_t position = std::ssize(each->mask) - each->numTokens;
    for (const int64_t index : tensor->integers()) {
      const int64_t difference = index - position++;
      if (std::exchange(offset, difference).value_or(difference) != difference)
        return std::nullopt;
    }
  }
  return offset;
}

std::optional<Turned> Positions::rotationOf(const Heads &heads) {
  std::optional<Rotation> rotation = onnxopt::rotationOf(*heads.base, rewriter);
  Value *unturned = rotation ? rotation->x : nullptr;
  if (const Node *concat = producerOf(heads.base, "Concat");
      !rotation && concat && concat->operands().size() == 2) {
    rotation = onnxopt::rotationOf(*concat->operand(0), rewriter);
    if (!rotation)
      return std::nullopt;
    const auto [whole, start] = wholeAround(rotation->x, rewriter);
    const auto [same, restStart] = wholeAround(concat->operand(1), rewriter);
    const bool joinsAgain =
        whole && whole == same && start.is(0) && provablyEqual(restStart, rewriter.typeOf(rotation->x).dim(-1));
    unturned = joinsAgain ? whole : nullptr;
  }
  if (!rotation || !unturned || heads.perm.back() != 3 || rewriter.rankOf(unturned) != 4 ||
      !provablyEqual(rewriter.typeOf(unturned).dim(-1), heads.dim(-1)))
    return std::nullopt;

  const auto [known, isNew] = anglesBySource.try_emplace({rotation->cos, rotation->sin});
  const std::optional<int64_t> width = rewriter.typeOf(rotation->x).dim(-1).constant();
  if (const auto found = isNew && width ? anglesOf(*rotation, *width) : std::nullopt) {
    const auto equal = llvm::find_if(distinctAngles, [&](const Angles &other) {
      return other.areOfNeighbours == found->areOfNeighbours && other.cosines.equals(found->cosines) &&
             other.sines.equals(found->sines);
    });
    known->second = equal == distinctAngles.end() ? &distinctAngles.emplace_back(*found) : &*equal;
  }
  return known->second ? std::optional(Turned{Heads::of(unturned, heads.perm, rewriter), known->second})
                       : std::nullopt;
}

} // namespace onnxopt::decoders
