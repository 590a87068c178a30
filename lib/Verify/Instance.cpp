#include "Verify/Instance.h"

#include "Analysis/ShapeAnalysis.h"
#include "IR/Encoding/TextPrinter.h"
#include "IR/Spelling.h"
#include "onnxopt/Analysis/Intervals.h"
#include "onnxopt/Ops/Specification.h"

#include <llvm/ADT/StringExtras.h>

namespace onnxopt::verify {
namespace {

/// A test's model with a larger tensor would be slow to vary.
constexpr int64_t maxElements = 1 << 16;

template <typename Range, typename Spell>
std::string listOf(const Range &items, Spell spell, StringRef comma = ", ") {
  return llvm::join(llvm::map_range(items, spell), comma);
}

std::string spellNames(ArrayRef<std::string> names) {
  return listOf(names, [](const std::string &name) { return spellName(name); });
}

Type statedTypeOf(const Leaf &leaf) {
  Shape shape;
  for (auto [length, name] : llvm::zip_equal(leaf.tensor.dims(), leaf.dimNames))
    shape.push_back(name.empty() ? Dim(length) : Dim::named(name));
  const Type type = Type::tensor(leaf.tensor.elementType(), shape);
  return leaf.hidesRank ? type.withoutShape() : type;
}

std::string spell(const Operation &operation) {
  const std::string attributes = listOf(operation.attributes, spellAttribute);
  return spellNames(operation.results) + " = " + operation.domain + (operation.domain.empty() ? "" : ".") +
         operation.opType + (attributes.empty() ? "" : "<" + attributes + ">") + "(" +
         spellNames(operation.operands) + ")";
}

std::optional<Leaf> leafOfInput(const Value &input) {
  static constexpr int64_t dynamicLength = 2;
  const Type type = input.statedType();
  if (!type.isTensor() || nameOf(type.elementType()).empty())
    return std::nullopt;
  Integers dims =
      llvm::map_to_vector(type.shape(), [](const Dim &dim) { return dim.constant().value_or(dynamicLength); });
  if (!type.hasRank())
    dims = {dynamicLength, dynamicLength};
  if (product(Shape(dims.begin(), dims.end())).upperBound() > maxElements)
    return std::nullopt;
  const Tensor zeros = tensorOf(type.elementType(), dims, std::vector<double>(productOf(dims)));
  Leaf leaf = {input.name().str(), input.initializer() ? input.initializer() : zeros};
  leaf.hidesRank = !type.hasRank();
  for (auto [axis, name] : llvm::enumerate(leaf.dimNames)) {
    const Dim dim = type.dim(static_cast<int64_t>(axis));
    if (type.hasRank() && !dim.isConstant())
      name = dim.name().empty() ? "D" + std::to_string(input.id()) + "_" + std::to_string(axis) : dim.name().str();
  }
  return leaf;
}

bool decidesShapes(const Operation &operation, size_t operand) {
  using enum ops::Role;
  const bool isTripCount = operation.opType == "Loop" && operand == 0;
  return isTripCount || llvm::is_contained({Sizes, Axes, Indices}, operation.roleOf(operand));
}

} // namespace

void Leaf::setTensor(Tensor other) {
  tensor = std::move(other);
  const int64_t added = tensor.rank() - std::ssize(dimNames);
  if (added > 0)
    dimNames.insert(dimNames.begin(), added, "");
  else
    dimNames.erase(dimNames.begin(), dimNames.begin() - added);
}

bool Leaf::isDynamic() const {
  return !isConstant && (hidesRank || !llvm::all_of(dimNames, std::mem_fn(&std::string::empty)));
}

Operation Operation::of(const Node &node) {
  Operation operation = {node.domain().str(), node.opType().str()};
  auto nameOf = [](const Value *value) { return value ? value->name().str() : ""; };
  llvm::append_range(operation.operands, llvm::map_range(node.operands(), nameOf));
  llvm::append_range(operation.results, llvm::map_range(node.results(), nameOf));
  llvm::copy_if(node.attributes(), std::back_inserter(operation.attributes),
                [](const Attribute &attribute) { return attribute.reference().empty(); });
  if (!node.bodies().empty())
    node.forEachRead([&](const Value &read) {
      if (!llvm::is_contained(node.operands(), &read))
        operation.readByBodies.push_back(read.name().str());
    });
  return operation;
}

const ops::Row *Operation::row() const {
  const ops::Row *standard = ops::findStandardRow(domain, opType);
  return standard ? standard : ops::findVendorRow(domain, opType);
}

const Attribute *Operation::attribute(StringRef name) const {
  const auto found = std::ranges::find(attributes, name, &Attribute::name);
  return found == attributes.end() ? nullptr : &*found;
}

int64_t Operation::intAttribute(StringRef name, int64_t fallback) const {
  const Attribute *found = attribute(name);
  return found && !found->ints().empty() ? found->ints().front() : fallback;
}

void Operation::setAttribute(StringRef name, const std::optional<Attribute> &value) {
  const std::string key = name.str();
  std::erase_if(attributes, [&](const Attribute &each) { return each.name() == key; });
  if (value)
    attributes.push_back(value->renamed(key));
}

std::optional<Instance> Instance::of(std::shared_ptr<const Model> model) {
  model->settleNames();
  const Graph &graph = model->graph();
  Instance instance;
  instance.opset = graph.opset();
  llvm::copy_if(model->opsets(), std::back_inserter(instance.otherOpsets),
                [](const Opset &opset) { return !opset.domain.empty(); });
  for (const Value *input : graph.inputs()) {
    std::optional<Leaf> leaf = leafOfInput(*input);
    if (!leaf)
      return std::nullopt;
    instance.leaves.push_back(std::move(*leaf));
  }
  for (const Value *initializer : graph.initializers()) {
    const Tensor &tensor = initializer->initializer();
    if (!tensor || !tensor.isReadable() || tensor.numElements() > maxElements)
      return std::nullopt;
    if (!initializer->isInput())
      instance.leaves.push_back({initializer->name().str(), tensor, true});
  }
  for (const Node &node : graph.nodes()) {
    if (isOp(node, "Constant") && node.attribute("value") && !node.result()->isOutput())
      instance.leaves.push_back({node.result()->name().str(), constantOf(node.result()), true});
    else
      instance.operations.push_back(Operation::of(node));
  }
  for (const Value *output : graph.outputs())
    instance.outputs.push_back(output->name().str());
  instance.source = std::move(model);
  return instance;
}

std::string Instance::text(bool withDefaults, ArrayRef<Type> outputTypes) const {
  int64_t irVersion = 10;
  std::vector<std::string> imports, inputs, initializers, typedOutputs;
  if (opset != 0)
    imports.push_back("\"\" : " + std::to_string(opset));
  for (const Opset &other : otherOpsets)
    imports.push_back(stringLiteral(other.domain) + " : " + std::to_string(other.version));
  for (const Leaf &leaf : leaves) {
    irVersion = std::max(irVersion, types::irVersionOf(leaf.tensor.elementType()));
    if (!leaf.isConstant)
      inputs.push_back(statedTypeOf(leaf).str() + " " + spellName(leaf.name));
    if (leaf.isConstant || withDefaults)
      initializers.push_back(leaf.tensor.type().str() + " " + spellName(leaf.name) + " = " +
                             spellElements(leaf.tensor));
  }
  for (auto [index, name] : llvm::enumerate(outputs))
    typedOutputs.push_back((outputTypes.empty() ? "" : outputTypes[index].str() + " ") + spellName(name));

  std::string text = "<ir_version: " + std::to_string(irVersion) + ", opset_import: [" + llvm::join(imports, ", ") +
                     "]>\ng (" + llvm::join(inputs, ", ") + ") => (" + llvm::join(typedOutputs, ", ") + ")";
  if (!initializers.empty())
    text += "\n<" + llvm::join(initializers, ",\n ") + ">";
  text += " {\n  " + listOf(operations, spell, "\n  ") + "\n}\n";
  for (const Function *function : source ? source->functions() : std::vector<Function *>())
    text += spellFunction(*function) + "\n";
  return text;
}

std::unique_ptr<Model> Instance::model() const {
  return llvm::expectedToOptional(parseModel(text(), Format::Text)).value_or(nullptr);
}

Feed Instance::feed() const {
  Feed feed;
  for (const Leaf &leaf : leaves)
    if (!leaf.isConstant)
      feed[leaf.name] = leaf.tensor;
  return feed;
}

Leaf *Instance::findLeaf(StringRef name) {
  const auto found = std::ranges::find(leaves, name, &Leaf::name);
  return found == leaves.end() ? nullptr : &*found;
}

int64_t Instance::opsetOf(StringRef domain) const {
  const auto found = std::ranges::find(otherOpsets, domain, &Opset::domain);
  return found == otherOpsets.end() ? opset : found->version;
}

Instance Instance::frozen() const {
  Instance frozen = *this;
  const std::set<std::string> structural = structuralValues();
  for (Leaf &leaf : frozen.leaves)
    leaf = {leaf.name, leaf.tensor, leaf.isConstant || structural.contains(leaf.name)};
  return frozen;
}

std::optional<std::map<std::string, Type>> Instance::inferTypes() const {
  const std::unique_ptr<Model> built = frozen().model();
  if (!built)
    return std::nullopt;
  ShapeAnalysis shapes(*built);
  auto typeOf = [&](const Value *value) -> const Type & { return shapes.typeOf(value); };
  if (shapes.contradiction() || llvm::any_of(built->graph().nodes(), [&](const Node &node) {
        return static_cast<bool>(ops::checkSchema(node, typeOf));
      }))
    return std::nullopt;
  std::map<std::string, Type> types;
  forEachValue(built->graph(), [&](const Value &value) { types[value.name().str()] = typeOf(&value); });
  return types;
}

std::set<std::string> Instance::structuralValues() const {
  std::set<std::string> structural;
  for (const Operation &operation : llvm::reverse(operations)) {
    const bool givesSome =
        llvm::any_of(operation.results, [&](const std::string &name) { return structural.contains(name); });
    for (auto [index, name] : llvm::enumerate(operation.operands))
      if (!name.empty() &&
          (decidesShapes(operation, index) || (givesSome && operation.roleOf(index) != ops::Role::Template)))
        structural.insert(name);
  }
  // What a body does with an integer is not looked into.
  for (const Operation &operation : operations) {
    const bool hasBody =
        llvm::any_of(operation.attributes, [](const Attribute &each) { return !each.graphs().empty(); });
    for (const Leaf &leaf : hasBody ? ArrayRef(leaves) : ArrayRef<Leaf>())
      if (isInteger(leaf.tensor.elementType()))
        structural.insert(leaf.name);
  }
  return structural;
}

int64_t Instance::numElements() const {
  constexpr int64_t tooFewToMatter = 200;
  int64_t most = 0;
  for (const Leaf &leaf : leaves)
    most = std::max(most, leaf.tensor.numElements());
  const auto types = most > tooFewToMatter ? inferTypes() : std::nullopt;
  for (const auto &[name, type] : types.value_or(std::map<std::string, Type>()))
    most = std::max(most, type.numElements().lowerBound());
  return most;
}

bool Instance::hasData() const {
  return llvm::any_of(leaves, [](const Leaf &leaf) { return !leaf.isConstant && leaf.tensor.numElements() > 1; }) &&
         llvm::none_of(leaves, [](const Leaf &leaf) { return leaf.tensor.numElements() == 0; });
}

void Instance::prune() {
  std::set<std::string> needed(outputs.begin(), outputs.end());
  std::vector<Operation> kept;
  for (Operation &operation : llvm::reverse(operations)) {
    if (llvm::none_of(operation.results,
                      [&](const std::string &name) { return !name.empty() && needed.contains(name); }))
      continue;
    needed.insert(operation.operands.begin(), operation.operands.end());
    needed.insert(operation.readByBodies.begin(), operation.readByBodies.end());
    kept.push_back(std::move(operation));
  }
  operations.assign(kept.rbegin(), kept.rend());
  std::erase_if(leaves, [&](const Leaf &leaf) { return !needed.contains(leaf.name); });
}

Tensor resized(const Tensor &tensor, ArrayRef<int64_t> dims, ArrayRef<int64_t> starts) {
  const std::vector<double> numbers = numbersOf(tensor);
  std::vector<double> picked(productOf(dims), 1);
  for (size_t index = 0; index < picked.size() && !numbers.empty(); ++index) {
    auto rest = static_cast<int64_t>(index);
    int64_t source = 0, stride = 1;
    // The axes line up at the last.
    for (size_t back = 1; back <= tensor.dims().size(); ++back) {
      const int64_t length = back <= dims.size() ? dims[dims.size() - back] : 1;
      const int64_t own = tensor.dims()[tensor.rank() - back],
                    start = back <= starts.size() ? starts[starts.size() - back] : 0;
      source += (rest % length + start) % own * stride;
      rest /= length;
      stride *= own;
    }
    picked[index] = numbers[source];
  }
  return tensorOf(tensor.elementType(), dims, picked);
}

Tensor tensorOf(ElementType type, ArrayRef<int64_t> dims, ArrayRef<double> numbers) {
  if (type == ElementType::String) {
    const auto words = llvm::map_range(numbers, [](double number) { return spellNumber(number); });
    return Tensor::ofStrings(dims, {words.begin(), words.end()});
  }
  if (type == ElementType::Complex64 || type == ElementType::Complex128)
    return Tensor::build(type, dims, [](llvm::MutableArrayRef<char> bytes) { std::ranges::fill(bytes, 0); });
  const Interval all = Interval::of(type);
  auto fit = [&](double number) {
    if (!all.isWhole)
      return std::isfinite(number) ? std::clamp(number, all.low, all.high) : number;
    return std::isnan(number) ? 0 : std::clamp(std::round(number), all.low, all.high);
  };
  const SmallVector<double> fitted = llvm::map_to_vector(numbers, fit);
  if (!all.isWhole)
    return Tensor::ofReals(type, dims, fitted);
  // The largest int64 is no double, but the ends of a Slice often are that.
  auto toInteger = [](double number) { return number >= 0x1p63 ? INT64_MAX : static_cast<int64_t>(number); };
  return Tensor::ofIntegers(type, dims, llvm::map_to_vector(fitted, toInteger));
}

std::vector<double> numbersOf(const Tensor &tensor) {
  if (tensor.holdsNumbers())
    return tensor.reals();
  std::vector<double> numbers(tensor.numElements());
  for (auto [number, word] : llvm::zip(numbers, tensor.strings()))
    StringRef(word).getAsDouble(number);
  return numbers;
}

} // namespace onnxopt::verify
