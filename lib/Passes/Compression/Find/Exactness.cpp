#include "Compression/Find/Exactness.h"

#include "onnxopt/Ops/LinearLayer.h"
#include "onnxopt/Ops/Operators.h"
#include "onnxopt/Toolkit/Match.h"

#include <llvm/ADT/SetVector.h>

#include <cmath>

namespace onnxopt::compression {
namespace {

/// Some stretches from all over a tensor, or all of a small one.
std::vector<double> sampleOf(const Tensor &tensor) {
  constexpr int64_t numStretches = 61, length = 127;
  if (tensor.numElements() <= numStretches * length)
    return tensor.reals();
  std::vector<double> numbers(numStretches * length);
  for (int64_t stretch = 0; stretch < numStretches; ++stretch)
    tensor.readReals(tensor.numElements() / numStretches * stretch,
                     llvm::MutableArrayRef(numbers).slice(stretch * length, length));
  return numbers;
}

/// As in Where(x > 0, x, Exp(x) - 1), whose two sides meet at the threshold.
bool spellsActivation(const Node &comparison, const Value *operand) {
  return llvm::all_of(comparison.result()->uses(), [&](const Use &use) {
    return use.user() && isOp(*use.user(), "Where") && llvm::is_contained(use.user()->operands(), operand);
  });
}

bool amplifies(const Node &node, const Value *operand) {
  if (isOp(node, "Log") || ops::has(node, ops::Property::Periodic))
    return true;
  if (!ops::isElementwise(node) || !ops::has(node, ops::Property::Discontinuous) ||
      node.opType().starts_with("Is") || ops::is(node, ops::Kind::Quantization) ||
      node.opType().starts_with("Cast"))
    return false;
  return !ops::has(node, ops::Property::Predicate) || !spellsActivation(node, operand);
}

bool passesErrorsOn(Node &node) {
  // A bank of filters sums energies, so quiet bands stay as quiet.
  if (const auto layer = ops::ConstantLayer::match(node))
    return llvm::all_of(sampleOf(layer->weightTensor), [](double number) { return number >= 0; });
  using enum ops::Kind;
  const ops::Row *row = ops::rowOf(node);
  return row && row->range != ops::Range::Bounded && !isOp(node, "Exp") && !isOp(node, "Softplus") &&
         llvm::is_contained({Unary, Broadcasting, Gating, Reshaping, Movement, Joining, Reduction, Cumulative},
                            row->kind);
}

} // namespace

const Node *amplifierOfErrors(const Value *result) {
  constexpr size_t maxValues = 32;
  llvm::SmallSetVector<const Value *, maxValues> reached;
  reached.insert(result);
  for (size_t next = 0; next < std::min(reached.size(), maxValues); ++next)
    for (const Use &use : reached[next] ? reached[next]->uses() : ArrayRef<Use>()) {
      Node *user = use.user();
      if (user && amplifies(*user, reached[next]))
        return user;
      if (user && passesErrorsOn(*user))
        reached.insert(user->result());
    }
  return nullptr;
}

bool holdsMaskValue(const Tensor &weight) {
  constexpr double leastMask = 50, leastRatio = 16;
  std::vector<double> numbers = sampleOf(weight);
  auto magnitudeOf = [](double number) { return std::abs(number); };
  const double largest = std::ranges::max(numbers, {}, magnitudeOf);
  if (!std::isfinite(largest) || std::abs(largest) < leastMask || std::erase(numbers, largest) < 2 ||
      numbers.empty())
    return false;
  const double rest = std::abs(std::ranges::max(numbers, {}, magnitudeOf));
  return rest > 0 && std::abs(largest) >= leastRatio * rest;
}

} // namespace onnxopt::compression
