#include "Verify/Generation/Mutator.h"

#include "Runtime/StagedModel.h"

namespace onnxopt::verify {
namespace {

using enum ElementType;

class Mutator {
public:
  Mutator(Instance &instance, Random &random)
      : instance(instance), random(random), structural(instance.structuralValues()),
        leaf(random.among(instance.leaves)), operation(random.among(instance.operations)),
        theme{leaf.tensor.elementType(), Integers(leaf.tensor.dims()), numbersNamedBy(instance)} {}

  void changeType() {
    retype(instance, leaf.tensor.elementType(),
           random.oneIn(2) ? random.among({Float16, Double, Int32, Int64}) : random.among(usualTypes()));
  }

  void changeOpset() {
    constexpr int64_t oldestOpset = 7;
    if (instance.opset != 0)
      instance.opset = random.between(oldestOpset, runtime::maxOpset);
  }

  /// Wherever it occurs, and at times in the shapes that the model holds too.
  void changeLength() {
    if (leaf.tensor.rank() == 0)
      return;
    const int64_t from = random.among(leaf.tensor.dims()),
                  to = random.among<int64_t>({0, 1, 1, 2, 3, 4, 5, from + 1, 2 * from});
    const bool changesSizes = random.oneIn(2);
    for (Leaf &each : instance.leaves) {
      if (!isStructural(each)) {
        Integers dims(each.tensor.dims());
        std::ranges::replace(dims, from, to);
        reshape(each, dims);
      } else if (changesSizes) {
        std::vector<double> numbers = numbersOf(each.tensor);
        std::ranges::replace(numbers, static_cast<double>(from), static_cast<double>(to));
        each.tensor = tensorOf(each.tensor.elementType(), each.tensor.dims(), numbers);
      }
    }
  }

  void changeShapeOfLeaf() {
    Proposer proposer = proposerFor(operation);
    Integers dims(leaf.tensor.dims());
    if (random.oneIn(3))
      dims = proposer.variantOf(Integers(random.among(instance.leaves).tensor.dims()));
    else if (dims.empty() || random.oneIn(4))
      dims.insert(random.oneIn(2) ? dims.begin() : dims.end(), random.oneIn(2) ? 1 : proposer.length());
    else
      random.among(dims) = random.oneIn(2) ? 1 : proposer.length();
    reshape(leaf, dims);
  }

  /// Of all leaves of one rank.
  void changeRank() {
    const int64_t rank = leaf.tensor.rank(), axis = random.oneIn(2) ? 0 : random.between(0, rank),
                  length = random.between(1, 3);
    const bool adds = axis == rank || random.oneIn(2);
    for (Leaf &each : instance.leaves) {
      if (each.tensor.rank() != rank || isStructural(each) || (rank == 0 && &each != &leaf))
        continue;
      Integers dims(each.tensor.dims());
      if (adds)
        dims.insert(dims.begin() + axis, length);
      else
        dims.erase(dims.begin() + axis);
      reshape(each, dims);
    }
  }

  void changeDynamicAxes() {
    for (Leaf &each : instance.leaves)
      each = {each.name, each.tensor, each.isConstant};
    if (!random.oneIn(3))
      makeDynamic(instance, random);
  }

  void hideRank() { leaf.hidesRank = !leaf.hidesRank; }

  void changeConstancy() { leaf.isConstant = !leaf.isConstant; }

  void changeOneElement() {
    std::vector<double> numbers = numbersOf(leaf.tensor);
    if (numbers.empty())
      return;
    double &number = random.among(numbers);
    const auto rank = static_cast<double>(random.among(instance.leaves).tensor.rank());
    number = random.among(
        {0.0, 1.0, -1.0, number + 1, number - 1, -number, 2 * number, number / 2, number * 1.01, number - rank});
    leaf.tensor = tensorOf(leaf.tensor.elementType(), leaf.tensor.dims(), numbers);
  }

  void changeElements() {
    const Numbers kind =
        random.among({Numbers::Ordinary, Numbers::Positive, Numbers::Special, Numbers::Ties, Numbers::Wide});
    if (!isStructural(leaf))
      leaf.tensor = drawTensor(leaf.tensor.elementType(), leaf.tensor.dims(), kind, theme.named, random);
  }

  /// A new leaf takes the place of a leaf, or of an operand that was left out.
  void proposeOperand() {
    const auto index = static_cast<size_t>(random.between(0, std::ssize(operation.operands)));
    const bool isNew = index == operation.operands.size() || operation.operands[index].empty();
    Leaf *old = isNew ? nullptr : instance.findLeaf(operation.operands[index]);
    Proposer proposer = proposerFor(operation);
    if (old) {
      types.erase(old->name);
      old->setTensor(proposer.tensor(index, old->tensor.elementType()));
    } else if (isNew && proposer.isOptional(index)) {
      Leaf added = {"operand_" + std::to_string(types.size()), proposer.tensor(index, proposer.elementType(index)),
                    !random.oneIn(4)};
      operation.operands.resize(std::max(operation.operands.size(), index + 1));
      operation.operands[index] = added.name;
      instance.leaves.push_back(std::move(added));
    }
  }

  void proposeAttribute() {
    Proposer proposer = proposerFor(operation);
    auto names = llvm::to_vector(proposer.attributeNames());
    for (const Attribute &own : operation.attributes)
      names.emplace_back(own.name(), own.kind());
    if (names.empty())
      return;
    const auto [name, kind] = random.among(names);
    if (kind != Attribute::Kind::Graph)
      operation.setAttribute(name, proposer.attribute(name, kind));
  }

  void dropLastOperand() {
    if (!operation.operands.empty())
      operation.operands.pop_back();
    instance.prune();
  }

  void swapOperands() {
    if (operation.operands.size() > 1)
      std::swap(random.among(operation.operands), random.among(operation.operands));
  }

  void exposeResult() {
    const std::string &name = random.among(operation.results);
    if (!name.empty() && !llvm::is_contained(instance.outputs, name))
      instance.outputs.push_back(name);
  }

  /// For one of its kind that has the same operands.
  void changeOperator() {
    const ops::Row *own = operation.row();
    SmallVector<const ops::Row *> siblings;
    for (const ops::Row &row : own ? ops::standardRows() : ArrayRef<ops::Row>())
      if (row.kind == own->kind && row.axes == own->axes && row.domain == own->domain &&
          (row.kind != ops::Kind::Other || row.roles == own->roles) && !row.has(ops::Property::Random))
        siblings.push_back(&row);
    if (!siblings.empty())
      operation.opType = random.among(siblings)->opType;
  }

private:
  bool isStructural(const Leaf &each) const { return structural.contains(each.name); }

  Proposer proposerFor(const Operation &subject) {
    types = instance.inferTypes().value_or(std::map<std::string, Type>());
    return {subject, instance.opsetOf(subject.domain), types, theme, random};
  }

  static void reshape(Leaf &each, const Integers &dims) {
    if (ArrayRef(dims) != each.tensor.dims() && productOf(dims) <= maxElementsOfLeaf)
      each.setTensor(resized(each.tensor, dims));
  }

  Instance &instance;
  Random &random;
  const std::set<std::string> structural;
  /// Those that a mutation of one leaf or of one operation is about.
  Leaf &leaf;
  Operation &operation;
  const Theme theme;
  std::map<std::string, Type> types;
};

using Mutation = void (Mutator::*)();
/// Those that are listed twice have more to cover.
constexpr Mutation ofValues[] = {
    &Mutator::changeType,        &Mutator::changeType,       &Mutator::changeOpset,
    &Mutator::changeLength,      &Mutator::changeLength,     &Mutator::changeShapeOfLeaf,
    &Mutator::changeShapeOfLeaf, &Mutator::changeRank,       &Mutator::changeDynamicAxes,
    &Mutator::changeConstancy,   &Mutator::changeOneElement, &Mutator::changeOneElement,
    &Mutator::changeElements,    &Mutator::proposeOperand,   &Mutator::proposeOperand,
    &Mutator::proposeAttribute,  &Mutator::proposeAttribute, &Mutator::proposeAttribute};
constexpr Mutation ofOperators[] = {&Mutator::changeOperator, &Mutator::changeOperator, &Mutator::dropLastOperand,
                                    &Mutator::swapOperands,   &Mutator::exposeResult,   &Mutator::hideRank};

} // namespace

ArrayRef<ElementType> usualTypes() {
  static constexpr ElementType usual[] = {Float, Double, Float16, BFloat16, Int64, Int32, Int16,
                                          Int8,  UInt64, UInt32,  UInt16,   UInt8, Bool,  String};
  return usual;
}

bool isSmall(const Instance &instance) {
  return llvm::all_of(instance.leaves,
                      [](const Leaf &leaf) { return leaf.tensor.numElements() <= maxElementsOfLeaf; });
}

void makeDynamic(Instance &instance, Random &random) {
  const bool sharesNames = !random.oneIn(3), hidesRanks = random.oneIn(5);
  const int64_t rarity = random.between(1, 3);
  std::map<int64_t, bool> isDynamic;
  int numNames = 0;
  for (Leaf &leaf : instance.leaves) {
    leaf.hidesRank = hidesRanks;
    for (auto [length, name] : llvm::zip_equal(leaf.tensor.dims(), leaf.dimNames)) {
      if (!sharesNames)
        name = random.oneIn(rarity) ? "M" + std::to_string(++numNames) : "";
      else if (isDynamic.try_emplace(length, random.oneIn(rarity)).first->second)
        name = "N" + std::to_string(length);
    }
  }
}

void retype(Instance &instance, ElementType from, ElementType to) {
  auto converted = [&](const Tensor &tensor) { return tensorOf(to, tensor.dims(), numbersOf(tensor)); };
  const std::set<std::string> structural = instance.structuralValues();
  for (Leaf &leaf : instance.leaves)
    if (leaf.tensor.elementType() == from && (!structural.contains(leaf.name) || to == Int32))
      leaf.tensor = converted(leaf.tensor);
  for (Operation &operation : instance.operations)
    for (Attribute &attribute : operation.attributes) {
      if (attribute.name() == "to" && attribute.ints() == ArrayRef(static_cast<int64_t>(from)))
        attribute = Attribute::ofInt("to", static_cast<int64_t>(to));
      else if (attribute.kind() == Attribute::Kind::Tensor && attribute.tensors().front().elementType() == from)
        attribute = Attribute::ofTensor(attribute.name(), converted(attribute.tensors().front()));
    }
}

void mutate(Instance &instance, bool keepsOperators, Random &random) {
  if (instance.leaves.empty() || instance.operations.empty())
    return;
  const Mutation mutation = !keepsOperators && random.oneIn(4) ? random.among(ofOperators) : random.among(ofValues);
  (Mutator(instance, random).*mutation)();
}

} // namespace onnxopt::verify
