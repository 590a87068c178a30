#include "Verify/Generation/Generator.h"

#include "Rules/Matcher.h"
#include "Runtime/StagedModel.h"
#include "Verify/Generation/Mutator.h"

namespace onnxopt::verify {
namespace {

constexpr int triesPerNode = 6;

std::vector<double> numbersIn(const Attribute &attribute) {
  std::vector<double> numbers(attribute.floats().begin(), attribute.floats().end());
  llvm::append_range(numbers, attribute.ints());
  for (const Tensor &tensor : attribute.tensors())
    llvm::append_range(numbers, numbersOf(tensor));
  return numbers;
}

std::vector<double> numbersIn(const std::optional<std::vector<Name>> &names) {
  std::vector<double> numbers;
  for (const Name &name : names.value_or(std::vector<Name>()))
    if (const std::optional<double> number = numberIn(name))
      numbers.push_back(*number);
  return numbers;
}

SmallVector<ElementType> typesIn(ArrayRef<Name> names) {
  return filterToVector(types::all(), [&](ElementType type) {
    return std::ranges::find(names, nameOf(type), &Name::text) != names.end();
  });
}

/// An attribute of that kind that says what a condition has listed.
std::optional<Attribute> attributeOf(Attribute::Kind kind, ArrayRef<Name> words) {
  const std::vector<double> numbers = numbersIn(words.vec());
  if (kind == Attribute::Kind::String || (numbers.empty() && !words.empty()))
    return Attribute::ofString("", words.empty() ? "" : words.front().text);
  const std::vector<int64_t> integers = tensorOf(ElementType::Int64, std::ssize(numbers), numbers).integers();
  const SmallVector<float> floats(numbers.begin(), numbers.end());
  if (kind == Attribute::Kind::Ints || numbers.empty())
    return Attribute::ofInts("", integers);
  if (kind == Attribute::Kind::Floats)
    return Attribute::ofFloats("", floats);
  return kind == Attribute::Kind::Int ? Attribute::ofInt("", integers.front())
                                      : Attribute::ofFloat("", floats.front());
}

class Generator {
public:
  Generator(const Rule &rule, const Instance *like, Random &random) : rule(rule), random(random) {
    theme.named = numbersNamedBy(rule);
    chooseTheme(like);
    for (const Node &node : rule.match->graph().nodes())
      if (!node.domain().empty() && instance.opsetOf(node.domain()) == instance.opset)
        instance.otherOpsets.push_back({node.domain().str(), 1});
  }

  std::optional<Instance> run() {
    for (const Node &node : rule.match->graph().nodes()) {
      auto tryToAdd = [&](int) { return add(node); };
      if (node.opType() != "Constant" && llvm::none_of(llvm::seq(triesPerNode), tryToAdd))
        return std::nullopt;
    }
    instance.outputs.clear();
    for (const Node *node : llvm::reverse(rule.order))
      for (const Value *result : node->results())
        if (result && (!result->isUsed() || isResult(result) || random.oneIn(12)))
          instance.outputs.push_back(result->name().str());
    if (random.oneIn(2))
      makeDynamic(instance, random);
    return instance;
  }

private:
  void chooseTheme(const Instance *like) {
    constexpr int64_t oldestOpset = 7;
    const Operation none;
    Proposer proposer(none, 0, types, theme, random);
    const Leaf *model = like && !like->leaves.empty() ? &like->leaves.front() : nullptr;
    instance.opset = model && random.oneIn(2) ? like->opset : random.between(oldestOpset, runtime::maxOpset);
    if (model && !random.oneIn(3))
      theme.type = model->tensor.elementType();
    else if (!random.oneIn(4))
      theme.type = random.among(usualTypes());
    const int64_t rank =
        model && random.oneIn(2) ? model->tensor.rank() : random.among({0, 1, 1, 2, 2, 3, 3, 4, 4, 5});
    theme.shape = random.several(rank, [&] { return proposer.length(); });
    if (rank != 0 && random.oneIn(5))
      theme.shape.assign(rank, random.between(2, 3));
    // The conditions may well be on an inner value, which only the leaves can bring about.
    for (const Condition &condition : rule.conditions) {
      if (!condition.types.empty() && random.oneIn(2))
        theme.type = random.among(typesIn(condition.types));
      if (random.oneIn(2))
        theme.shape = shapeThatMeets(condition, theme.shape, proposer);
    }
  }

  bool isResult(const Value *value) const {
    return llvm::is_contained(llvm::make_first_range(rule.results), value);
  }

  auto conditionsOn(const Value *value) const {
    return llvm::make_filter_range(rule.conditions, [value](const Condition &each) { return each.value == value; });
  }

  std::optional<Integers> dimsOf(const Value *value) const {
    const auto found = value ? types.find(value->name().str()) : types.end();
    return found == types.end() ? std::nullopt : found->second.staticShape();
  }

  Integers shapeThatMeets(const Condition &condition, Integers dims, Proposer &proposer) {
    constexpr int64_t maxRank = 8;
    const int64_t rank = condition.shape ? std::ssize(*condition.shape) : condition.rank.value_or(std::ssize(dims));
    while (std::ssize(dims) < std::min(rank, maxRank))
      dims.insert(dims.begin(), proposer.length());
    dims.erase(dims.begin(), dims.end() - std::clamp<int64_t>(rank, 0, std::ssize(dims)));
    const std::vector<Name> shape = condition.shape.value_or(std::vector<Name>());
    for (auto [dim, name] : llvm::zip(dims, shape))
      if (name.text != "?" && StringRef(name.text).getAsInteger(10, dim))
        dim = lengths.try_emplace(name.text, dim).first->second;
    return dimsOf(condition.sameShapeAs).value_or(dims);
  }

  /// The numbers that the rule gives a constant, if it does.
  std::optional<Tensor> writtenTensor(const Value &value, ElementType type) {
    std::optional<std::vector<double>> numbers;
    std::optional<Integers> dims;
    if (const Node *constant = value.producer(); constant && !constant->attributes().empty()) {
      const Attribute &attribute = constant->attributes().front();
      numbers = numbersIn(attribute);
      if (!attribute.tensors().empty() && numbers->size() != 1)
        dims = Integers(attribute.tensors().front().dims());
    }
    for (const Condition &condition : conditionsOn(&value)) {
      if (condition.elements)
        numbers = numbersIn(condition.elements);
      else if (condition.lastAxisOf)
        numbers = {{random.oneIn(2)
                        ? -1.0
                        : static_cast<double>(dimsOf(condition.lastAxisOf).value_or(theme.shape).size()) - 1}};
    }
    if (!numbers)
      return std::nullopt;
    return tensorOf(type, dims.value_or(Integers{std::ssize(*numbers)}), *numbers);
  }

  /// Draws the elements again that fail the test.
  Tensor withElementsThatMeet(const ElementTest &test, const Tensor &tensor) {
    constexpr int triesPerElement = 16;
    std::vector<double> numbers = numbersOf(tensor);
    for (double &number : numbers)
      for (int tries = 0; tries < triesPerElement && !test.holdsOf(number); ++tries)
        number = numbersOf(drawTensor(tensor.elementType(), {}, Numbers::Special, test.numbers(), random)).front();
    return tensorOf(tensor.elementType(), tensor.dims(), numbers);
  }

  Attribute withElementsThatMeet(const ElementTest &test, const Attribute &attribute) {
    if (attribute.ints().empty())
      return attribute;
    const std::vector<int64_t> integers = withElementsThatMeet(test, Tensor::int64s(attribute.ints())).integers();
    return attribute.kind() == Attribute::Kind::Int ? Attribute::ofInt("", integers.front())
                                                    : Attribute::ofInts("", integers);
  }

  Leaf makeLeaf(const Value &value, const Operation &operation, size_t operand, Proposer &proposer) {
    SmallVector<ElementType> allowed;
    for (const Condition &condition : conditionsOn(&value))
      llvm::append_range(allowed, typesIn(condition.types));
    const ElementType type = proposer.elementType(operand, allowed);
    const ops::Role role = operation.roleOf(operand);
    const bool isStructural = role == ops::Role::Axes || role == ops::Role::Sizes;
    Leaf leaf = {value.name().str(), proposer.tensor(operand, type), random.oneIn(4) != isStructural};
    if (std::optional<Tensor> written = writtenTensor(value, type)) {
      if (written->numElements() == 1)
        written = written->reshaped(Integers(isStructural ? leaf.tensor.rank() : random.among({0, 0, 0, 1, 2}), 1));
      leaf = {leaf.name, *written, true};
    }
    for (const Condition &condition : conditionsOn(&value)) {
      Integers dims = shapeThatMeets(condition, Integers(leaf.tensor.dims()), proposer);
      if (product(Shape(dims.begin(), dims.end())).upperBound() <= maxElementsOfLeaf && dims != leaf.tensor.dims())
        leaf.setTensor(resized(leaf.tensor, dims));
      if (condition.ofEachElement)
        leaf.tensor = withElementsThatMeet(*condition.ofEachElement, leaf.tensor);
      leaf.isConstant = condition.isConstant.value_or(leaf.isConstant || condition.ofEachElement);
    }
    return leaf;
  }

  std::optional<Attribute> bind(const Attribute &written, Proposer &proposer) {
    std::optional<Attribute> value = proposer.attribute(written.name(), written.kind());
    for (const Condition &condition : rule.conditions) {
      if (!value || condition.attribute != written.reference())
        continue;
      const auto &listed = condition.ofEachElement ? condition.ofEachElement->oneOf : std::nullopt;
      if (condition.elements)
        value = attributeOf(value->kind(), *condition.elements);
      else if (listed && !listed->empty() && value->ints().size() <= 1)
        value = attributeOf(value->kind(), random.among(*listed));
      else if (condition.ofEachElement)
        value = withElementsThatMeet(*condition.ofEachElement, *value);
    }
    return value;
  }

  void addAttributes(const Node &written, Operation &operation, Proposer &proposer) {
    for (const Attribute &attribute : written.attributes()) {
      if (attribute.reference().empty())
        continue;
      if (!bound.contains(attribute.reference()))
        bound[attribute.reference()] = bind(attribute, proposer);
      operation.setAttribute(attribute.name(), bound[attribute.reference()]);
    }
    for (const auto &[name, kind] : proposer.attributeNames()) {
      // A rule may write 1 for a float.
      if (const Attribute *own = operation.attribute(name);
          own && kind == Attribute::Kind::Float && own->ints().size() == 1)
        operation.setAttribute(name, Attribute::ofFloat(name, static_cast<float>(own->ints().front())));
      if (rule.ignoresOtherAttributes && !written.attribute(name) && (proposer.isRequired(name) || random.oneIn(2)))
        operation.setAttribute(name, proposer.attribute(name));
    }
  }

  /// Lengthens the data, if it is a leaf and shorter than the window.
  void makeRoomForWindow(const Operation &operation) {
    const Attribute *kernel = operation.attribute("kernel_shape");
    Leaf *data = kernel && instance.operations.empty() ? instance.findLeaf(operation.operands.front()) : nullptr;
    if (!data)
      return;
    Integers dims(data->tensor.dims());
    for (auto [dim, taps] : llvm::zip(llvm::reverse(dims), llvm::reverse(kernel->ints())))
      dim = dim < taps ? taps + random.between(0, 2) : dim;
    if (product(Shape(dims.begin(), dims.end())).upperBound() > maxElementsOfLeaf)
      return;
    data->setTensor(resized(data->tensor, dims));
    types[data->name] = data->tensor.type();
  }

  /// The rule may have written the target of a first Reshape. Its data then gets the same lengths, some of them
  /// joined.
  void fitDataToTarget(const Operation &operation) {
    if (operation.opType != "Reshape" || operation.operands.size() != 2 || instance.operations.size() != 1 ||
        instance.inferTypes())
      return;
    Leaf &data = instance.leaves.front();
    Integers dims;
    for (const double written : numbersOf(instance.leaves.back().tensor)) {
      const int64_t length = written > 0 ? static_cast<int64_t>(std::min<double>(written, maxElementsOfLeaf)) : 2;
      if (dims.empty() || written == 0 || !random.oneIn(3))
        dims.push_back(length);
      else
        dims.back() = std::min(dims.back() * length, maxElementsOfLeaf);
    }
    const Dim count = product(Shape(dims.begin(), dims.end()));
    if (count.upperBound() > maxElementsOfLeaf)
      return;
    data.setTensor(drawTensor(data.tensor.elementType(), dims, Numbers::Ordinary, {}, random));
    types[data.name] = data.tensor.type();
  }

  /// Leaves all as it was unless the node fits.
  bool add(const Node &written) {
    const auto before = std::tuple(instance, types, bound);
    Operation operation = Operation::of(written);
    Proposer proposer(operation, instance.opsetOf(operation.domain), types, theme, random);
    auto addOperand = [&](size_t index) {
      const Value *value = written.operand(index);
      if (!value || types.contains(value->name().str()))
        return;
      const Leaf &leaf = instance.leaves.emplace_back(makeLeaf(*value, operation, index, proposer));
      types[leaf.name] = leaf.tensor.type();
    };
    // The attributes follow the rank of the data, and the other operands the attributes.
    addOperand(0);
    addAttributes(written, operation, proposer);
    makeRoomForWindow(operation);
    llvm::for_each(llvm::seq(written.operands().size()), addOperand);
    instance.operations.push_back(operation);
    instance.outputs = {operation.results.front()};
    fitDataToTarget(operation);
    if (auto inferred = isSmall(instance) ? instance.inferTypes() : std::nullopt) {
      types = std::move(*inferred);
      return true;
    }
    std::tie(instance, types, bound) = before;
    return false;
  }

  const Rule &rule;
  Random &random;
  Theme theme;
  Instance instance;
  std::map<std::string, Type> types;
  std::map<StringRef, std::optional<Attribute>> bound;
  std::map<std::string, int64_t> lengths; ///< By the names in the conditions' shapes.
};

} // namespace

std::vector<double> numbersNamedBy(const Rule &rule) {
  std::vector<double> named;
  for (const Model *side : {rule.match.get(), rule.replace.get()})
    for (const Node &node : side->graph().nodes()) {
      for (const Attribute &attribute : node.attributes())
        llvm::append_range(named, numbersIn(attribute));
      // The positions along so long an axis do not fit into 8 bits.
      if (node.opType() == "Cast")
        named.push_back(700);
    }
  for (const Condition &condition : rule.conditions) {
    llvm::append_range(named, numbersIn(condition.elements));
    llvm::append_range(named, numbersIn(condition.shape));
    if (condition.ofEachElement && condition.subject != "opset")
      llvm::append_range(named, condition.ofEachElement->numbers());
  }
  std::erase_if(named,
                [](double number) { return !std::isfinite(number) || isExtreme(number, ElementType::Float); });
  return named;
}

std::optional<Instance> generate(const Rule &rule, const Instance *like, Random &random) {
  return Generator(rule, like, random).run();
}

} // namespace onnxopt::verify
