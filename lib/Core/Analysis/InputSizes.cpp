#include "Analysis/InputSizes.h"

#include "onnxopt/Analysis/Cost.h"
#include "onnxopt/Ops/Operators.h"

#include <llvm/Support/MathExtras.h>

namespace onnxopt {

using detail::Atom;

namespace {

/// A second of sound at 48 kHz.
constexpr int64_t maxSize = 48000;
/// Limits on the search: the requirements that it tends to, and the sizes that it tries in full for one.
constexpr int maxRepairs = 16, maxTrials = 256;
constexpr size_t maxRequirements = 4096;

std::optional<int64_t> valueAt(const Atom &atom, SizeOfSymbol sizeOf) {
  if (atom.kind == Atom::Symbol)
    return sizeOf(atom);
  const auto left = valueAt(atom.left, sizeOf), right = valueAt(atom.right, sizeOf);
  if (!left || !right)
    return std::nullopt;
  if (atom.kind == Atom::FloorDiv)
    return *right > 0 ? std::optional(llvm::divideFloorSigned(*left, *right)) : std::nullopt;
  if (atom.kind == Atom::Broadcast)
    return *left == 1 ? right : left;
  return atom.kind == Atom::Min ? std::min(left, right) : std::max(left, right);
}

bool isViolated(const Requirement &requirement, const SymbolSizes &sizes) {
  const auto left = valueAt(requirement.left, sizes), right = valueAt(requirement.right, sizes);
  if (!left || !right)
    return false;
  if (requirement.kind == Requirement::AtLeast)
    return *left < *right;
  return *left != *right && (requirement.kind == Requirement::Equal || (*left != 1 && *right != 1));
}

void removeRepeats(std::vector<Requirement> &requirements) {
  std::set<std::tuple<int, uint64_t, uint64_t>> seen;
  std::erase_if(requirements, [&](const Requirement &each) {
    const bool isIdle = !each.left.isKnown() || !each.right.isKnown() || provablyEqual(each.left, each.right);
    return isIdle || seen.size() == maxRequirements ||
           !seen.emplace(each.kind, each.left.hash(), each.right.hash()).second;
  });
}

/// The sizes near `wanted`, the nearest first. 1 comes last, since anything broadcasts against it.
std::vector<int64_t> sizesAround(int64_t wanted) {
  std::vector<int64_t> sizes;
  for (int64_t distance = 0; distance < maxSize; ++distance) {
    if (wanted + distance > 1)
      sizes.push_back(wanted + distance);
    if (distance != 0 && wanted - distance > 1)
      sizes.push_back(wanted - distance);
  }
  sizes.push_back(1);
  return sizes;
}

/// Repairs one violated requirement after the other.
class Search {
public:
  Search(ArrayRef<Requirement> requirements, SymbolSizes &sizes) : requirements(requirements), sizes(sizes) {}

  /// Tries to give all symbols of a group one size at which `violated` holds, and fewer requirements are violated.
  void tryGroup(const Requirement &violated, ArrayRef<uint64_t> group, const SymbolSizes &start) {
    SymbolSizes trial = start;
    int64_t wanted = 0;
    for (uint64_t symbol : group)
      wanted = std::max(wanted, start.at(symbol));
    int trials = 0;
    for (int64_t size : sizesAround(wanted)) {
      if (fewest == 0 || trials == maxTrials)
        return;
      for (uint64_t symbol : group)
        trial[symbol] = size;
      if (isViolated(violated, trial))
        continue;
      ++trials;
      if (const int64_t count = violationsAt(trial); count < fewest) {
        fewest = count;
        sizes = trial;
      }
    }
  }

private:
  int64_t violationsAt(const SymbolSizes &trial) const {
    return llvm::count_if(requirements, [&](const Requirement &each) { return isViolated(each, trial); });
  }

  ArrayRef<Requirement> requirements;
  SymbolSizes &sizes;
  int64_t fewest = violationsAt(sizes);
};

} // namespace

std::optional<int64_t> valueAt(const Dim &dim, const SymbolSizes &sizes) {
  return valueAt(dim, [&](const Atom &symbol) {
    const auto found = sizes.find(symbol.hash);
    return found == sizes.end() ? std::nullopt : std::optional(found->second);
  });
}

std::optional<int64_t> valueAt(const Dim &dim, SizeOfSymbol sizeOf) {
  if (!dim.isKnown())
    return std::nullopt;
  int64_t sum = detail::offsetOf(dim);
  for (const detail::Term &term : detail::termsOf(dim)) {
    int64_t part = term.coefficient;
    for (const detail::AtomRef &atom : term.factors)
      if (const auto factor = valueAt(*atom, sizeOf); !factor || llvm::MulOverflow(part, *factor, part))
        return std::nullopt;
    if (llvm::AddOverflow(sum, part, sum))
      return std::nullopt;
  }
  return sum;
}

void forEachSymbol(const Dim &dim, function_ref<void(const Atom &)> visit) {
  for (const detail::Term &term : detail::termsOf(dim))
    for (const detail::AtomRef &atom : term.factors) {
      if (atom->kind == Atom::Symbol)
        visit(*atom);
      forEachSymbol(atom->left, visit);
      forEachSymbol(atom->right, visit);
    }
}

void bindSymbols(const Type &type, ArrayRef<int64_t> dims, SymbolSizes &sizes) {
  for (auto [dim, size] : llvm::zip(type.shape(), dims))
    if (const Atom *atom = detail::soleAtom(dim); atom && atom->kind == Atom::Symbol)
      sizes.try_emplace(atom->hash, size);
}

InputSizes::InputSizes(const Model &model) : model(model), analysis(model, {}, &requirements) {
  for (const Node &node : model.graph().nodes())
    addRequirementsOf(node);
  for (const Value *input : model.graph().inputs())
    if (const Type &type = analysis.typeOf(input); type.rank() > 1)
      forEachSymbol(type.dim(0), [&](const Atom &symbol) { leadingSymbols.insert(symbol.hash); });
  removeRepeats(requirements);
  removeRepeats(wishesForRoom);
}

/// The shape rules take it for granted that operands broadcast, and that a Reshape's -1 comes out even.
void InputSizes::addRequirementsOf(const Node &node) {
  const ops::Row *row = ops::rowOf(node);
  if (!row || !node.isUsed())
    return;
  const Type result = analysis.typeOf(node.result());
  if (row->kind == ops::Kind::Reshaping)
    requirements.push_back(
        {Requirement::Equal, analysis.typeOf(node.operand(0)).numElements(), result.numElements()});
  if (row->kind == ops::Kind::Broadcasting || row->kind == ops::Kind::Gating || isOp(node, "Expand"))
    for (auto [index, operand] : llvm::enumerate(node.operands()))
      if (row->roleOf(index) != ops::Role::Sizes)
        for (auto [dim, whole] :
             llvm::zip(llvm::reverse(analysis.typeOf(operand).shape()), llvm::reverse(result.shape())))
          if (!dim.is(1))
            requirements.push_back({Requirement::EqualUnlessOne, dim, whole});
  if (row->kind == ops::Kind::LinearLayer && row->axes == ops::AxisRule::FirstOnly && result.rank() > 2)
    for (const Dim &dim : result.shape().drop_front(2))
      if (!dim.isConstant())
        wishesForRoom.push_back({Requirement::AtLeast, dim, 0});
}

void InputSizes::settle(SymbolSizes &sizes, const SymbolSizes &fixed, int64_t room) const {
  std::vector<Requirement> all = requirements;
  auto repair = [&](const Requirement &violated) {
    SmallVector<uint64_t> lengths, batches;
    for (const Dim &side : {violated.left, violated.right})
      forEachSymbol(side, [&](const Atom &symbol) {
        SmallVector<uint64_t> &kind = leadingSymbols.contains(symbol.hash) ? batches : lengths;
        if (!fixed.contains(symbol.hash) && !llvm::is_contained(kind, symbol.hash))
          kind.push_back(symbol.hash);
      });
    const SymbolSizes start = sizes;
    Search search(all, sizes);
    // Pictures are mostly square.
    if (lengths.size() > 1)
      search.tryGroup(violated, lengths, start);
    for (uint64_t symbol : llvm::concat<uint64_t>(lengths, batches))
      search.tryGroup(violated, symbol, start);
  };
  auto repairAll = [&] {
    int repairs = 0;
    for (const Requirement &requirement : all)
      if (isViolated(requirement, sizes) && ++repairs <= maxRepairs)
        repair(requirement);
  };
  repairAll();
  if (room <= 1)
    return;
  // Room is not worth a size at which the model cannot run.
  const SymbolSizes withoutRoom = sizes;
  for (const Requirement &wish : llvm::reverse(wishesForRoom))
    all.push_back({Requirement::AtLeast, wish.left, room});
  repairAll();
  if (llvm::any_of(requirements, [&](const Requirement &each) { return isViolated(each, sizes); }))
    sizes = withoutRoom;
}

double InputSizes::workAt(const SymbolSizes &sizes) {
  constexpr double workPerElement = 32;
  auto amount = [&](const Dim &dim) {
    return static_cast<double>(std::max<int64_t>(valueAt(dim, sizes).value_or(0), 0));
  };
  double work = 0;
  model.graph().walk([&](Graph &graph) {
    for (const Node &node : graph.nodes())
      work += amount(costOf(node, analysis).multiplyAdds) +
              workPerElement * amount(analysis.typeOf(node.result()).numElements());
  });
  return work;
}

} // namespace onnxopt
