#include "Check/Inputs/Inputs.h"

#include "Check/Inputs/RandomValues.h"
#include "IR/TensorData.h"

#include <llvm/ADT/STLExtras.h>

namespace onnxopt {
namespace {

constexpr int64_t maxElements = 1 << 24;
/// For an input whose shape the user or the model gives.
constexpr int64_t maxGivenElements = 16 * maxElements;
constexpr int numMixedTrials = 12;
constexpr int64_t largestSmallSize = 7;
constexpr size_t numUsualRuns = 3;
/// For an input whose rank is not stated.
constexpr std::array<int64_t, 6> likelyRanks = {2, 1, 3, 4, 5, 0};

bool canDraw(const Type &type) {
  const ElementType element = type.elementType();
  return type.isTensor() &&
         (isReal(element) || isInteger(element) || types::isSmallFloat(element) || types::isSmallInteger(element) ||
          element == ElementType::Bool || element == ElementType::String);
}

bool fits(const Tensor &tensor, const Type &type) {
  return tensor.numElements() != 0 && tensor.elementType() == type.elementType() && tensor.rank() == type.rank() &&
         llvm::none_of(llvm::zip(type.shape(), tensor.dims()),
                       [](const auto &dims) { return provablyDifferent(std::get<0>(dims), std::get<1>(dims)); });
}

} // namespace

/// Gives sizes to the symbols that have none yet.
class InputMaker::SizeChooser {
public:
  SizeChooser(ArrayRef<int64_t> wishes, bool hasSmallBatch, SymbolSizes &symbols)
      : wishes(wishes), hasSmallBatch(hasSmallBatch), symbols(symbols) {}

  void choose(const Type &type) {
    for (auto [axis, dim] : llvm::enumerate(type.shape()))
      forEachSymbol(dim, [&, isBatch = axis == 0 && type.rank() > 1 &&
                                       !dim.name().contains_insensitive("height")](const detail::Atom &symbol) {
        if (symbols.contains(symbol.hash))
          return;
        const int64_t wanted = wishes[numChosen++ % wishes.size()];
        // Just at its lower bound a network may shrink a length to 1, which tests little.
        const int64_t least = symbol.low > 1 ? symbol.low + wanted : symbol.low;
        symbols[symbol.hash] =
            std::max(least, isBatch && (hasSmallBatch || wanted > largestSmallSize) ? 1 : wanted);
      });
  }

  /// Only if the dim is a symbol that has no size yet, and can have this one.
  void propose(const Dim &dim, int64_t size) {
    if (dim.lowerBound() <= size)
      bindSymbols(Type().withShape(dim), size, symbols);
  }

private:
  ArrayRef<int64_t> wishes;
  bool hasSmallBatch;
  SymbolSizes &symbols;
  size_t numChosen = 0;
};

std::vector<InputMaker::Plan> InputMaker::plansFor(bool hasCache) {
  std::vector<Plan> plans;
  if (hasCache)
    plans = {{{2, 6, 3}, Plan::Prompt}, {{1}, Plan::NextStep}, {{3}, Plan::NextStep}, {{1, 4}, Plan::Prompt}};
  plans.insert(plans.end(), {{{2, 3, 7, 4}}, {{1}}, {{3, 5, 7, 2}}, {{2, 3, 4, 7}}});
  // A length that must be the sum of two others can stand anywhere.
  for (int64_t trial = 0; trial < numMixedTrials; ++trial) {
    Integers &sizes = plans.emplace_back(Plan{{1 + trial % 2, 3, 3, 3, 3, 3, 3}}).sizes;
    sizes[1 + trial / 2] = 6;
  }
  constexpr int64_t largeSizes[] = {8, 16, 32, 64, 128, 224, 256, 512, 1024, 1536, 4096, 16000};
  for (int64_t size : largeSizes)
    plans.push_back({{size}});
  // The further dims may be the batch again, as in the state of a recurrent model.
  for (int64_t size : largeSizes)
    plans.push_back({{size, size, 1, 1, 1, 1, 1, 1}});
  return plans;
}

InputMaker::InputMaker(const Model &model, InputHints hints, unsigned seed)
    : sizes(model), hints(std::move(hints)), seed(seed) {
  for (const Value *input : model.graph().inputs()) {
    if (input->isInitializer())
      continue;
    const Type &type = sizes.shapes().typeOf(input);
    Usage usage = isInteger(type.elementType()) ? usageOf(*input, sizes.shapes()) : Usage();
    const InputKind kind = kindOfInput(input->name(), type);
    const std::optional<size_t> next = kind == InputKind::Cache ? nextCacheOf(*input) : std::nullopt;
    inputs.push_back({input->name().str(), type, kind, std::move(usage),
                      next ? model.graph().outputs()[*next]->name().str() : ""});
  }
  for (Input &input : inputs)
    if (input.kind == InputKind::CacheSwitch && !hasCache())
      input.kind = InputKind::Other;
  plans = plansFor(llvm::any_of(inputs, [&](const Input &input) {
    return input.kind == InputKind::Cache && !this->hints.values.contains(input.name) &&
           !this->hints.shapes.contains(input.name);
  }));
  constexpr int64_t leastLargeSize = 128;
  if (this->hints.prefersLargeSizes)
    std::ranges::stable_partition(plans, [](const Plan &plan) { return plan.sizes.front() >= leastLargeSize; });
}

Expected<std::unique_ptr<InputMaker>> InputMaker::create(const Model &model, InputHints hints, unsigned seed) {
  auto maker = std::make_unique<InputMaker>(model, std::move(hints), seed);
  for (const Input &input : maker->inputs)
    if (!canDraw(input.type) && !maker->hints.values.contains(input.name))
      return fail("cannot make up a value for " + quote(input.name) + ", which is " + input.type.str(),
                  input.type.isTensor() ? "give one with --test-input or --samples"
                                        : "only models whose inputs are tensors can be run");
  return maker;
}

size_t InputMaker::numWanted() const {
  // Where the user gives every input, all runs would be the same.
  if (!hints.values.empty() &&
      llvm::all_of(inputs, [&](const Input &input) { return hints.values.contains(input.name); }))
    return 1;
  return std::max<size_t>(numUsualRuns,
                          llvm::count_if(plans, [](const Plan &plan) { return plan.role != Plan::Independent; }));
}

int64_t InputMaker::lengthOfPast(const SymbolSizes &symbols) const {
  for (const Input &input : inputs)
    if (const auto axis = timeAxisOfCache(input.type);
        axis && input.kind == InputKind::Cache && !isOfEncoder(input.name))
      return valueAt(input.type.dim(*axis), symbols).value_or(0);
  return 0;
}

const InputMaker::Input *InputMaker::tokens() const {
  const auto found = llvm::find_if(inputs, [](const Input &input) {
    return input.kind == InputKind::Other && input.type.rank() >= 2 && !isOfEncoder(input.name);
  });
  return found == inputs.end() ? nullptr : &*found;
}

bool InputMaker::hasCache() const {
  return llvm::any_of(inputs, [](const Input &input) { return input.kind == InputKind::Cache; });
}

/// Which axis is that of time is unknown, so this is the shortest that may be.
int64_t InputMaker::lengthOfTokens(const SymbolSizes &symbols) const {
  std::optional<int64_t> shortest;
  for (const Dim &dim : tokens() ? tokens()->type.shape().drop_front() : ArrayRef<Dim>())
    if (!dim.isConstant() || tokens()->type.staticShape())
      shortest = std::min(shortest.value_or(INT64_MAX), valueAt(dim, symbols).value_or(1));
  return shortest.value_or(1);
}

SymbolSizes InputMaker::chooseSizes(const Plan &plan, const Feed &feed, bool hasSmallBatch) const {
  SymbolSizes symbols;
  for (const Input &input : inputs)
    if (const auto given = feed.find(input.name); given != feed.end())
      bindSymbols(input.type, given->second.dims(), symbols);
    else if (const auto shape = hints.shapes.find(input.name); shape != hints.shapes.end())
      bindSymbols(input.type, shape->second, symbols);
  const SymbolSizes fixed = symbols;

  SizeChooser chooser(plan.sizes, hasSmallBatch, symbols);
  for (const Input &input : inputs)
    if (const auto axis = timeAxisOfCache(input.type);
        axis && input.kind == InputKind::Cache && plan.role == Plan::Prompt && !isOfEncoder(input.name))
      chooser.propose(input.type.dim(*axis), 0);
  for (const Input &input : inputs)
    if (input.kind != InputKind::Mask)
      chooser.choose(input.type);
  // A decoder's mask covers the cache and the new tokens.
  for (const Input &input : inputs) {
    if (input.kind == InputKind::Mask && hasCache() && tokens() && !isOfEncoder(input.name))
      chooser.propose(input.type.dim(-1),
                      lengthOfPast(symbols) + valueAt(tokens()->type.dim(1), symbols).value_or(1));
    chooser.choose(input.type);
  }
  // A length of 1 after a convolution tests little, so only one plan has it.
  const int64_t usualRoom = plan.sizes == Integers{1} ? 1 : 2;
  sizes.settle(symbols, fixed, hints.room == 0 ? usualRoom : hints.room + numTried % numUsualRuns);
  return symbols;
}

Integers InputMaker::shapeOf(const Input &input, const Plan &plan, const SymbolSizes &symbols) const {
  if (const auto given = hints.shapes.find(input.name); given != hints.shapes.end())
    return given->second;
  if (input.type.hasRank())
    return Integers(
        llvm::map_range(input.type.shape(), [&](const Dim &dim) { return valueAt(dim, symbols).value_or(1); }));
  Integers shape;
  for (int64_t axis = 0; axis < likelyRanks.at((rankThatRan + guess) % likelyRanks.size()); ++axis)
    shape.push_back(plan.sizes[axis % plan.sizes.size()]);
  return shape;
}

std::optional<Trial> InputMaker::make(const Plan &plan, bool hasSmallBatch, const Probe *probe) {
  Feed feed = hints.values;
  if (plan.role == Plan::NextStep)
    feed.insert(carriedOver.begin(), carriedOver.end());
  const SymbolSizes symbols = chooseSizes(plan, feed, hasSmallBatch);
  // Callers pad a decoder's prompts at the start, and an encoder's mostly at the end.
  const Situation situation = {.trial = numTried,
                               .guess = guess,
                               .pastLength = lengthOfPast(symbols),
                               .padsAtStart = hasCache() || numTried % 4 == 2,
                               .length = numTried < numUsualRuns ? lengthOfTokens(symbols) : 1,
                               .probe = probe};
  RandomValues values((seed + (probe ? 1 : 0)) * plans.size() + numTried, situation);
  for (const Input &input : inputs) {
    if (feed.contains(input.name))
      continue;
    const bool isHinted = hints.shapes.contains(input.name);
    Integers shape = shapeOf(input, plan, symbols);
    for (auto [length, dim] : llvm::zip(shape, input.type.shape()))
      if (probe && probe->untiesLengths && !isHinted && !dim.isConstant())
        length += std::ssize(feed);
    if (detail::elementCount(shape).value_or(INT64_MAX) >
        (isHinted || input.type.staticShape() ? maxGivenElements : maxElements))
      return std::nullopt;
    feed[input.name] = values.draw(input.kind, input.type.elementType(), shape, input.usage);
  }
  return Trial{std::move(feed), sizes.workAt(symbols)};
}

std::optional<Trial> InputMaker::probe(const Probe &probe, unsigned number, const Feed &overridable) {
  if (!firstThatRan || numWanted() == 1)
    return std::nullopt;
  Plan plan = *firstThatRan;
  if (probe.length != 0)
    plan.sizes = {probe.length};
  numTried = number;
  guess = 0;
  std::optional<Trial> trial = make(plan, false, &probe);
  if (!trial || probe.overrides == Probe::NoDefaults)
    return trial;
  RandomValues values(number, {});
  const size_t numGiven = trial->feed.size();
  for (const auto &[name, usual] : overridable)
    if (isReal(usual.elementType()) == (probe.overrides == Probe::RealDefaults) && usual.isNumeric() &&
        usual.numElements() <= maxElements)
      trial->feed.try_emplace(name, values.near(usual));
  return trial->feed.size() > numGiven ? trial : std::nullopt;
}

unsigned InputMaker::numGuesses() const {
  constexpr size_t maxSettings = 4;
  size_t count = 1;
  for (const Input &input : inputs) {
    if (hints.values.contains(input.name))
      continue;
    if (!input.type.hasRank() && !hints.shapes.contains(input.name))
      count = std::max(count, likelyRanks.size());
    const ElementType element = input.type.elementType();
    if (element == ElementType::Bool || (isInteger(element) && numTried == boldTrial))
      count = std::max<size_t>(count, 2);
    if (input.type.numElements().is(1))
      count = std::max(count, std::min(input.usage.comparedWith.size(), maxSettings));
  }
  return count;
}

void InputMaker::advance() {
  if (lastTrial == Failed && guess + 1 < numGuesses()) {
    ++guess;
  } else if (lastTrial != None) {
    ++numTried;
    guess = 0;
  }
  lastTrial = Failed;
}

std::optional<Trial> InputMaker::next() {
  std::optional<Trial> trial;
  const size_t numPlans = numWanted() == 1 ? 1 : plans.size();
  while (!trial) {
    advance();
    if (numTried >= numPlans)
      break;
    trial = make(plans[numTried], false);
    if (numTried == 0 && (!trial || trial->work > affordableWork))
      trial = make(plans[numTried], true);
  }
  carriedOver.clear();
  lastFeed = trial ? trial->feed : Feed();
  return trial;
}

void InputMaker::accept(const Feed &outputs) {
  lastTrial = Ran;
  rankThatRan += guess;
  if (!firstThatRan)
    firstThatRan = plans[numTried];
  for (const Input &input : inputs) {
    if (isOfEncoder(input.name))
      carriedOver[input.name] = lastFeed.at(input.name);
    if (const auto given = outputs.find(input.nextCache); given != outputs.end() && fits(given->second, input.type))
      carriedOver[input.name] = given->second;
  }
}

} // namespace onnxopt
