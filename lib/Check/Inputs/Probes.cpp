#include "Check/Inputs/Probes.h"

#include "onnxopt/Ops/Operators.h"
#include "onnxopt/Ops/Views.h"

#include <llvm/ADT/StringSet.h>

#include <cmath>
#include <set>

namespace onnxopt {
namespace {

/// Larger numbers stand for "no bound", or for a mask.
constexpr double largestLandmark = 8192;
/// Ordinary inputs reach these anyway.
constexpr double ordinaryMagnitude = 2, ordinaryLength = 7;

/// The numbers at which a model starts to behave otherwise.
struct Landmarks {
  void addAllOf(const Model &model) {
    model.walk([&](Graph &graph) {
      for (Node &node : graph.nodes())
        addAllOf(node);
    });
  }

  std::set<double> reals, integers;
  bool hasBranches = false;

private:
  void addAllOf(Node &node) {
    hasBranches |= !node.bodies().empty();
    const bool hasThresholds = ops::has(node, ops::Property::Predicate) ||
                               llvm::is_contained({"Clip", "Max", "Min", "Mod", "Slice"}, node.opType());
    for (auto [index, operand] : llvm::enumerate(node.operands()))
      if (hasThresholds || ops::hasRole(node, index, ops::Role::Indices))
        add(constantOf(operand));
    for (const Attribute &attribute : node.attributes()) {
      if (llvm::is_contained({"min", "max", "lambd"}, attribute.name()) || isOp(node, "ThresholdedRelu"))
        llvm::for_each(attribute.floats(), [&](double number) { add(number, reals); });
      if (isOp(node, "Slice"))
        llvm::for_each(attribute.ints(), [&](int64_t number) { add(static_cast<double>(number), integers); });
    }
    // Both end in a straight line at about this.
    constexpr double kneeOfHardSigmoid = 3;
    if (isOp(node, "HardSigmoid") || isOp(node, "HardSwish"))
      reals.insert(kneeOfHardSigmoid);
  }

  void add(const Tensor &tensor) {
    constexpr int64_t maxElements = 8;
    if (tensor && tensor.isNumeric() && tensor.numElements() <= maxElements)
      for (const double number : tensor.reals())
        add(number, isReal(tensor.elementType()) ? reals : integers);
  }

  static void add(double number, std::set<double> &numbers) {
    if (std::abs(number) <= largestLandmark)
      numbers.insert(number);
  }
};

/// The smallest and the largest of the magnitudes above `least`.
std::set<double> extremesAbove(double least, const std::set<double> &numbers) {
  std::set<double> all;
  for (const double number : numbers)
    if (std::abs(number) > least)
      all.insert(std::abs(number));
  return all.size() <= 2 ? all : std::set{*all.begin(), *all.rbegin()};
}

/// What kinds of input a model has.
struct Inputs {
  explicit Inputs(const Model &model) {
    llvm::StringSet<> names;
    for (const Value *input : model.graph().inputs()) {
      const Type type = input->statedType();
      const bool holdsReals = isReal(type.elementType());
      if (input->isInitializer()) {
        (holdsReals ? hasRealDefaults : hasOtherDefaults) = true;
        continue;
      }
      hasReals |= holdsReals;
      hasIntegers |= isInteger(type.elementType());
      numFlags += type.elementType() == ElementType::Bool && type.numElements().is(1) ? 1 : 0;
      hasDynamicAxes |= !type.staticShape();
      for (const Dim &dim : type.shape())
        sharesNames |= !dim.name().empty() && !names.insert(dim.name()).second;
    }
  }

  bool hasReals = false, hasIntegers = false, hasDynamicAxes = false, sharesNames = false;
  bool hasRealDefaults = false, hasOtherDefaults = false;
  unsigned numFlags = 0;
};

void addProbesOfReals(const Landmarks &landmarks, std::vector<Probe> &probes) {
  const std::vector<double> bounds(landmarks.reals.begin(), landmarks.reals.end());
  const std::set<double> scales = extremesAbove(ordinaryMagnitude, landmarks.reals);
  for (const double scale : scales)
    probes.push_back({.scale = 2 * scale, .bounds = bounds});
  if (scales.empty() && !bounds.empty())
    probes.push_back({.bounds = bounds});
  if (landmarks.hasBranches)
    for (const double sign : {1, -1})
      probes.push_back({.scale = scales.empty() ? ordinaryMagnitude : *scales.rbegin(), .sign = sign});
}

} // namespace

std::vector<Probe> probesFor(const Model &original, const Model &result) {
  Landmarks landmarks;
  landmarks.addAllOf(original);
  landmarks.addAllOf(result);
  const Inputs inputs(original);

  std::vector<Probe> probes(inputs.numFlags > 1 ? 1U << std::min(inputs.numFlags, Probe::maxCountedFlags) : 0);
  if (inputs.hasReals)
    addProbesOfReals(landmarks, probes);
  if (inputs.hasIntegers) {
    Integers integers = {2};
    llvm::append_range(integers, landmarks.integers);
    probes.push_back({.integers = integers});
    probes.push_back({.integers = integers, .hasNegativeIntegers = true});
  }
  if (inputs.hasDynamicAxes)
    for (const double length : extremesAbove(ordinaryLength - 1, landmarks.integers))
      probes.push_back({.length = static_cast<int64_t>(length) + 1});
  if (inputs.sharesNames)
    probes.push_back({.untiesLengths = true});
  if (inputs.hasRealDefaults)
    probes.push_back({.overrides = Probe::RealDefaults});
  if (inputs.hasOtherDefaults)
    probes.push_back({.overrides = Probe::OtherDefaults});
  return probes;
}

} // namespace onnxopt
