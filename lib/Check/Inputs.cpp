#include "Check/Inputs.h"

#include "Analysis/ShapeAnalysis.h"
#include "IR/TensorData.h"
#include "onnxopt/Ops/Views.h"

#include <llvm/ADT/STLExtras.h>

#include <cmath>
#include <numbers>
#include <random>

namespace onnxopt {
namespace {

constexpr int64_t maxElements = 1 << 24;
/// For an input whose shape the user or the model gives, and for all inputs of all trials together.
constexpr int64_t maxGivenElements = 16 * maxElements, maxTotalElements = 4 * maxElements;
constexpr int numMixedTrials = 12;
constexpr int64_t largestSmallSize = 7;
/// Integers stay below these, so that they fit a signed type of 8 or of 16 bits.
constexpr int64_t byteLimit = 128, indexLimit = 32768;

/// The sizes that successive symbols get. Leading axes stay small where the others are large.
std::vector<Integers> sizeTrials() {
  std::vector<Integers> trials = {{2, 3, 7, 4}, {1}, {3, 5, 7, 2}, {2, 3, 4, 7}};
  // A length that must be the sum of two others, as that of a mask over a cache, can stand anywhere.
  for (int64_t trial = 0; trial < numMixedTrials; ++trial) {
    Integers &sizes = trials.emplace_back(Integers{1 + trial % 2, 3, 3, 3, 3, 3, 3});
    sizes[1 + trial / 2] = 6;
  }
  for (int64_t size : {8, 16, 32, 64, 128, 224, 256, 512, 1024, 1536, 4096, 16000})
    trials.push_back({size});
  return trials;
}

/// How the graph uses an integer input.
struct Usage {
  int64_t limit = INT64_MAX; ///< Of the shortest table that it indexes.
  Integers comparedWith;
};

/// How many rows the node picks from with an index; as many as there can be if that is unknown.
int64_t rowsIndexedBy(const Node &node, const ops::Row &row, Shapes &shapes) {
  if (row.axes != ops::AxisRule::Gather && row.axes != ops::AxisRule::GatherElements)
    return INT64_MAX;
  return shapes.typeOf(node.operand(0))
      .dim(node.intAttribute("axis", row.defaultAxis))
      .constant()
      .value_or(INT64_MAX);
}

Usage usageOf(const Value &input, Shapes &shapes) {
  constexpr size_t maxValuesFollowed = 256;
  Usage usage;
  llvm::SmallDenseSet<const Value *> seen;
  for (SmallVector<const Value *> pending = {&input}; !pending.empty() && seen.size() < maxValuesFollowed;) {
    const Value *value = pending.pop_back_val();
    if (!seen.insert(value).second)
      continue;
    for (const Use &use : value->uses()) {
      const Node *user = use.user();
      const ops::Row *row = user ? ops::rowOf(*user) : nullptr;
      if (!row)
        continue;
      if (row->roleOf(use.index()) == ops::Role::Indices)
        usage.limit = std::min(usage.limit, rowsIndexedBy(*user, *row, shapes));
      else if (isOp(*user, "Equal"))
        llvm::append_range(usage.comparedWith,
                           constantIntegers(user->operand(1 - use.index())).value_or(Integers()));
      else if (use.index() == 0 && (row->rearranges() || isOp(*user, "Cast")))
        pending.push_back(user->result());
    }
  }
  llvm::sort(usage.comparedWith);
  return usage;
}

class InputGenerator {
public:
  InputGenerator(unsigned trial, ArrayRef<int64_t> sizes) : random(trial), trial(trial), sizes(sizes) {}

  void bind(const Type &type, ArrayRef<int64_t> shape) {
    for (auto [dim, size] : llvm::zip(type.shape(), shape))
      if (const detail::Atom *atom = detail::soleAtom(dim))
        bound.try_emplace(atom->hash, size);
  }

  Integers shapeOf(const Type &type) {
    Integers shape;
    for (const Dim &dim : type.shape()) {
      const Dim size = detail::substitute(dim, [&](const detail::Atom &atom) -> Dim {
        if (atom.kind != detail::Atom::Symbol)
          return {};
        const int64_t wanted = sizes[bound.size() % sizes.size()];
        // Just at its lower bound a network may shrink a length to 1, which tests little.
        const int64_t least = atom.low > 1 ? atom.low + wanted : atom.low;
        const bool isLargeBatch = shape.empty() && type.rank() > 1 && wanted > largestSmallSize;
        return bound.try_emplace(atom.hash, std::max(least, isLargeBatch ? 1 : wanted)).first->second;
      });
      shape.push_back(size.constant().value_or(1));
    }
    return shape;
  }

  Tensor draw(ElementType type, ArrayRef<int64_t> shape, const Usage &usage) {
    const int64_t count = detail::elementCount(shape).value_or(0);
    if (type == ElementType::String) {
      std::vector<std::string> words(count);
      for (std::string &word : words)
        word = std::string(1, static_cast<char>('a' + random() % 4));
      return Tensor::ofStrings(shape, std::move(words));
    }
    std::vector<double> values(count);
    for (double &value : values)
      value = isReal(type) ? normal() : static_cast<double>(integer(type, count, usage));
    return Tensor::ofReals(type, shape, values);
  }

private:
  /// The standard distributions differ between libraries, and a seed must mean the same everywhere.
  double normal() {
    auto uniform = [&] { return (static_cast<double>(random()) + 1) / 4294967296.0; };
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  int64_t integer(ElementType type, int64_t count, const Usage &usage) {
    if (count == 1 && !usage.comparedWith.empty())
      return usage.comparedWith[trial % usage.comparedWith.size()];
    if (usage.limit != INT64_MAX)
      return static_cast<int64_t>(
          random() % std::clamp<int64_t>(usage.limit, 1, bitWidth(type) == 8 ? byteLimit : indexLimit));
    if (bitWidth(type) == 8 && type != ElementType::Bool)
      return static_cast<int64_t>(random() % byteLimit);
    // A mask, a length or a count: 1 suits them all, and 0 is worth trying.
    return trial != 0 && trial % 2 == 0 && random() % 4 == 0 ? 0 : 1;
  }

  std::mt19937 random;
  unsigned trial;
  ArrayRef<int64_t> sizes;
  std::map<uint64_t, int64_t> bound;
};

/// Nothing if the sizes make an input too large.
std::optional<Feed> drawFeed(InputGenerator generator, const Graph &graph, Shapes &shapes,
                             const InputHints &hints) {
  Feed feed = hints.values;
  for (const Value *input : graph.inputs()) {
    if (auto given = feed.find(input->name().str()); given != feed.end())
      generator.bind(shapes.typeOf(input), given->second.dims());
    else if (auto shape = hints.shapes.find(input->name().str()); shape != hints.shapes.end())
      generator.bind(shapes.typeOf(input), shape->second);
  }
  for (const Value *input : graph.inputs()) {
    const std::string name = input->name().str();
    if (input->isInitializer() || feed.contains(name))
      continue;
    const Type &type = shapes.typeOf(input);
    const bool isHinted = hints.shapes.contains(name);
    const Integers shape = isHinted ? hints.shapes.at(name) : generator.shapeOf(type);
    if (detail::elementCount(shape).value_or(INT64_MAX) >
        (isHinted || type.staticShape() ? maxGivenElements : maxElements))
      return std::nullopt;
    feed[name] = generator.draw(type.elementType(), shape,
                                isInteger(type.elementType()) ? usageOf(*input, shapes) : Usage());
  }
  return feed;
}

} // namespace

Expected<std::vector<Feed>> drawFeeds(const Model &model, const InputHints &hints) {
  ShapeAnalysis shapes(model);
  for (const Value *input : model.graph().inputs()) {
    const Type &type = shapes.typeOf(input);
    const ElementType element = type.elementType();
    const bool canDraw = type.isTensor() && (isReal(element) || isInteger(element) ||
                                             element == ElementType::Bool || element == ElementType::String);
    if (!canDraw && !input->isInitializer() && !hints.values.contains(input->name().str()))
      return fail("cannot make up a value for " + quote(input->name()) + ", which is " + type.str(),
                  type.isTensor() ? "give one with --test-input" : "");
  }
  std::vector<Feed> feeds;
  int64_t elements = 0;
  for (auto [trial, sizes] : llvm::enumerate(sizeTrials())) {
    auto feed = elements < maxTotalElements ? drawFeed(InputGenerator(trial, sizes), model.graph(), shapes, hints)
                                            : std::nullopt;
    if (!feed)
      continue;
    for (const Tensor &tensor : llvm::make_second_range(*feed))
      elements += tensor.numElements();
    feeds.push_back(std::move(*feed));
  }
  if (feeds.empty())
    return fail("the inputs are too large to make up", "give them with --test-input");
  return feeds;
}

} // namespace onnxopt
