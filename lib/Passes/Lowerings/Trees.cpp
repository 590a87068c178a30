// Tree ensembles as Gathers. All samples walk down all trees at once, one level in each step, so the number of
// nodes follows the depth and not the size of the trees.
#include "Lowerings/Families.h"
#include "Lowerings/Forest.h"
#include "Lowerings/Formulas.h"

#include <llvm/ADT/StringSwitch.h>

#include <llvm/ADT/DenseSet.h>

namespace onnxopt::lowerings {
namespace {

using enum ElementType;

/// The leaf that each sample reaches in each tree.
Term leavesReached(const Site &site, const Forest &forest) {
  const Term x = rowsOfFeatures(site[0]);
  require(std::ranges::max(forest.features) < x.length(1).dim.upperBound(),
          "a tree reads a feature that its data lacks");
  const Term features = site.constant(Tensor::int64s(forest.features)),
             successors = site.constant(Tensor::int64s(forest.successors));
  const Term thresholds = x.numbers(forest.numNodes(), forest.thresholds);
  Term nodes = site.constant(Tensor::int64s(forest.roots));
  for (const int64_t level : allAxes(std::max<int64_t>(forest.depth, 1))) {
    const Term read = features.gather(0, nodes), threshold = thresholds.gather(0, nodes);
    const Term feature =
        level == 0 ? x.gather(1, read) : op("GatherElements", {x, read}, Attribute::ofInt("axis", 1));
    auto atLeast = [](const Term &a, const Term &b) { return op("GreaterOrEqual", {a, b}).cast(Float); };
    const Term comparison = (atLeast(threshold, feature) + atLeast(feature, threshold) * 2).cast(Int64);
    nodes = successors.gather(0, nodes * Forest::NumComparisons + comparison);
  }
  return nodes;
}

/// How many trees have such a weight in each of their leaves.
int64_t countTreesWith(const Forest &forest, function_ref<bool(const Forest::Weight &)> isSought) {
  llvm::DenseSet<int64_t> scoring;
  for (const Forest::Weight &weight : forest.weights)
    if (isSought(weight))
      scoring.insert(weight.leaf);
  return llvm::count_if(forest.roots, [&](int64_t root) {
    return llvm::all_of(forest.leavesOf(root), [&](int64_t leaf) { return scoring.contains(leaf); });
  });
}

int64_t countTreesThatScore(const Forest &forest, int64_t target) {
  return countTreesWith(forest, [&](const Forest::Weight &weight) { return weight.target == target; });
}

/// One row of `width` scores for each sample, joined over the trees by a reduction.
Term scoresOfForest(const Site &site, const Forest &forest, int64_t width, StringRef reduction) {
  require(width > 0 && width <= maxTableElements / forest.numNodes(), "its table of leaves would be too large");
  std::vector<double> table(forest.numNodes() * width);
  for (const Forest::Weight &weight : forest.weights) {
    require(weight.target >= 0 && weight.target < width, "a leaf names a target that it lacks");
    table[weight.leaf * width + weight.target] += weight.value;
  }
  const Term leaves = rowsOfFeatures(site[0]).numbers({forest.numNodes(), width}, table);
  return leaves.gather(0, leavesReached(site, forest)).reduce(reduction, 1, false);
}

std::vector<double> baseValuesOf(const Site &site) {
  return site.list(site.node.attribute("base_values") ? "base_values" : "base_values_as_tensor");
}

Term plusBase(const Term &scores, ArrayRef<double> base) {
  return base.empty() ? scores : scores + scores.numbers(scores.staticLength(1), base);
}

/// TreeEnsemble numbers the words that the older operators spell out.
StringRef choiceOf(const Site &site, StringRef name, ArrayRef<StringRef> words, StringRef fallback) {
  if (!site.is("TreeEnsemble") || !site.node.attribute(name))
    return site.text(name, fallback);
  return words[required(normalizeAxis(site.integer(name, 0), std::ssize(words)),
                        "its attribute " + name + " is not valid")];
}

Term lowerRegressor(const Site &site) {
  const Forest forest(site);
  const int64_t width = site.integer("n_targets", 1);
  const StringRef aggregate = choiceOf(site, "aggregate_function", {"AVERAGE", "SUM", "MIN", "MAX"}, "SUM");
  const StringRef transform =
      choiceOf(site, "post_transform", {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"}, "NONE");
  require(width > 1 || transform == "NONE", "runtimes differ on how they transform a single score");
  require(!site.is("TreeEnsemble") || (transform != "SOFTMAX" && transform != "LOGISTIC"),
          "runtimes differ on which of its transforms is the Softmax");
  const StringRef reduction = llvm::StringSwitch<StringRef>(aggregate)
                                  .Case("AVERAGE", "ReduceMean")
                                  .Case("MIN", "ReduceMin")
                                  .Case("MAX", "ReduceMax")
                                  .Default("ReduceSum");
  const Term scores = scoresOfForest(site, forest, width, reduction);
  llvm::DenseSet<int64_t> places;
  for (const Forest::Weight &weight : forest.weights)
    require(places.insert(weight.leaf * width + weight.target).second,
            "runtimes differ on a leaf with two weights for one target");
  if (aggregate == "MIN" || aggregate == "MAX")
    for (const int64_t target : allAxes(width))
      require(countTreesThatScore(forest, target) == std::ssize(forest.roots), "some leaves leave a target out");
  return transformScores(plusBase(scores, baseValuesOf(site)), transform)
      .cast(site.is("TreeEnsemble") ? site[0].element() : Float);
}

/// Two classes with one score. It is a probability if no weight is negative, and else a margin.
Terms classifyByOneScore(const Site &site, const Forest &forest, const Term &labels, bool isProbability) {
  const std::vector<double> base = baseValuesOf(site);
  const StringRef transform = site.text("post_transform", "NONE");
  require(base.size() <= 1 && (transform == "NONE" || (transform == "LOGISTIC" && !isProbability)),
          "runtimes differ on how they transform a single score");
  const Term score = plusBase(scoresOfForest(site, forest, 1, "ReduceSum"), base);
  const Term label = labels.gather(0, (score > (isProbability ? 0.5 : 0)).cast(Int64).squeeze(1));
  return {label, transformScores(concat({isProbability ? 1 - score : -score, score}, 1), transform).cast(Float)};
}

Terms lowerClassifier(const Site &site) {
  const ArrayRef<int64_t> classes = site.node.intsAttribute("classlabels_int64s");
  require(!classes.empty(), "its labels are strings");
  require(classes.size() > 1, "runtimes differ on the label of a single class");
  const Forest forest(site);
  const Term labels = site.constant(Tensor::int64s(classes));
  const bool hasNoNegative =
      llvm::all_of(forest.weights, [](const Forest::Weight &weight) { return weight.value >= 0; });
  if (classes.size() == 2) {
    require(llvm::all_of(forest.weights, [](const Forest::Weight &weight) { return weight.target == 0; }),
            "runtimes differ on two classes that have a score each");
    return classifyByOneScore(site, forest, labels, hasNoNegative);
  }
  const std::vector<double> base = baseValuesOf(site);
  const Term scores = plusBase(scoresOfForest(site, forest, std::ssize(classes), "ReduceSum"), base);
  // A class to which no leaf has given a score cannot win.
  const bool alwaysHasWinner =
      hasNoNegative && countTreesWith(forest, [](const Forest::Weight &weight) { return weight.value > 0; }) > 0;
  require(alwaysHasWinner || !base.empty() ||
              llvm::all_of(allAxes(std::ssize(classes)),
                           [&](int64_t target) { return countTreesThatScore(forest, target) > 0; }),
          "a class may be left without a score");
  const Term best = op("ArgMax", scores, {Attribute::ofInt("axis", 1), Attribute::ofInt("keepdims", 0)});
  return {labels.gather(0, best), transformScores(scores, site.text("post_transform", "NONE")).cast(Float)};
}

} // namespace

Lowerings treeLowerings() {
  return {
      lowering("lower-tree-regressor", "TreeEnsembleRegressor and TreeEnsemble -> Gathers",
               "ai.onnx.ml.TreeEnsembleRegressor ai.onnx.ml.TreeEnsemble", lowerRegressor),
      lowering("lower-tree-classifier", "TreeEnsembleClassifier -> Gathers and ArgMax",
               "ai.onnx.ml.TreeEnsembleClassifier", lowerClassifier),
  };
}

} // namespace onnxopt::lowerings
