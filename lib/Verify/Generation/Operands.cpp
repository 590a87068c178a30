// The types, shapes and elements of operands, by their roles in the operator table.
#include "Verify/Generation/Proposer.h"

#include <llvm/ADT/StringSwitch.h>

namespace onnxopt::verify {

using ops::AxisRule;
using ops::Kind;
using ops::Role;

static bool isLong(int64_t length) { return length > 16; }

Proposer::Proposer(const Operation &operation, int64_t opset, const std::map<std::string, Type> &types,
                   const Theme &theme, Random &random)
    : operation(operation), row(operation.row()),
      definition(findDefinition(operation.domain, operation.opType, opset)), types(types), theme(theme),
      random(random), hasLongAxis(llvm::any_of(theme.shape, isLong)) {}

std::optional<Integers> Proposer::dimsOf(size_t operand) const {
  const auto found = operand < operation.operands.size() ? types.find(operation.operands[operand]) : types.end();
  if (found == types.end() || !found->second.hasRank())
    return std::nullopt;
  return llvm::map_to_vector(found->second.shape(), [](const Dim &dim) { return dim.constant().value_or(1); });
}

Integers Proposer::dataDims() const {
  for (const size_t operand : llvm::seq(operation.operands.size()))
    if (const auto dims = dimsOf(operand); dims && (operand == 0 || operation.roleOf(operand) == Role::Data))
      return *dims;
  return theme.shape;
}

int64_t Proposer::axis() const {
  return normalizeAxis(operation.intAttribute("axis", row ? row->defaultAxis : 0), rank()).value_or(0);
}

int64_t Proposer::length() {
  constexpr double longest = 1024;
  const double named = theme.named.empty() || !random.oneIn(8) ? 0 : random.among(theme.named);
  const bool isLength = named >= 1 && named <= longest && named == std::floor(named);
  if (isLength && (!isLong(static_cast<int64_t>(named)) || !std::exchange(hasLongAxis, true)))
    return static_cast<int64_t>(named);
  return random.oneIn(24) ? 0 : random.among<int64_t>({1, 1, 2, 2, 2, 3, 3, 4, 4, 6});
}

Integers Proposer::variantOf(Integers dims) {
  if (random.oneIn(2))
    return dims;
  if (random.oneIn(4))
    return random.oneIn(3) ? Integers(random.between(1, std::ssize(dims) + 1), 1) : Integers();
  if (random.oneIn(2))
    dims.erase(dims.begin(), dims.begin() + random.between(0, std::ssize(dims)));
  for (int64_t &dim : dims)
    if (random.oneIn(2))
      dim = dim == 1 ? length() : 1;
  if (random.oneIn(5))
    dims.insert(dims.begin(), length());
  return dims;
}

Integers Proposer::someAxes(int64_t rank, int64_t count) {
  Integers axes = random.permutation(rank);
  axes.resize(std::min(count, rank));
  if (random.oneIn(2))
    llvm::sort(axes);
  for (int64_t &each : axes)
    each -= random.oneIn(2) ? rank : 0;
  return axes;
}

Integers Proposer::partsOf(int64_t whole, int64_t count) {
  Integers parts(std::max<int64_t>(count, 1), 0);
  for (int64_t unit = 0; unit < whole; ++unit)
    ++(unit < count ? parts[unit] : random.among(parts));
  return parts;
}

ElementType Proposer::elementType(size_t operand, ArrayRef<ElementType> allowed) {
  auto formalOf = [&](size_t index) { return std::min(index, definition->operandTypes.size() - 1); };
  const bool hasSchema = definition && !definition->operandTypes.empty();
  for (auto [other, name] : llvm::enumerate(operation.operands)) {
    const bool isTied = hasSchema ? definition->operandConstraints[formalOf(other)] ==
                                        definition->operandConstraints[formalOf(operand)]
                                  : operation.roleOf(other) == operation.roleOf(operand);
    if (other != operand && isTied && types.contains(name) && types.at(name).elementType() != ElementType::Unknown)
      return types.at(name).elementType();
  }
  const auto possible = filterToVector(allowed.empty() ? types::all() : allowed, [&](ElementType type) {
    return !hasSchema || Definition::contains(definition->operandTypes[formalOf(operand)], type);
  });
  const bool isStructural = llvm::is_contained({Role::Indices, Role::Axes, Role::Sizes}, operation.roleOf(operand));
  const ElementType usual = isStructural && operation.opType != "Range" ? ElementType::Int64 : theme.type;
  if (possible.empty() || (llvm::is_contained(possible, usual) && (!hasSchema || !random.oneIn(16))))
    return usual;
  return random.among(possible);
}

Integers Proposer::shapeOfFirst() {
  Integers dims = variantOf(theme.shape);
  auto setRank = [&](int64_t wanted) {
    while (std::ssize(dims) < wanted)
      dims.push_back(length());
    dims.resize(wanted);
  };
  const bool slides =
      row->axes == AxisRule::FirstOnly && (row->kind == Kind::LinearLayer || row->kind == Kind::Pooling);
  if (row->axes == AxisRule::Gemm)
    setRank(2);
  else if (row->axes == AxisRule::LSTM)
    setRank(3);
  else if ((row->axes == AxisRule::FirstOnly || row->kind == Kind::Attention) && dims.size() < 3 &&
           !random.oneIn(4))
    setRank(random.between(3, 4));
  for (const Attribute &attribute : operation.attributes) {
    if (attribute.name() == "perm")
      setRank(std::ssize(attribute.ints()));
    else if (llvm::is_contained({"kernel_shape", "strides", "dilations"}, attribute.name()))
      setRank(std::ssize(attribute.ints()) + 2);
  }
  for (int64_t &dim : llvm::drop_begin(dims, slides ? std::min<size_t>(2, dims.size()) : dims.size()))
    dim += random.between(0, 4);
  const int64_t block = operation.intAttribute("blocksize", 1), group = operation.intAttribute("group", 1);
  if (dims.size() > 1)
    dims[1] *= std::clamp<int64_t>(group * block * block, 1, 1024);
  return dims;
}

Integers Proposer::shapeInConvolution(Role role) {
  const int64_t group = std::max<int64_t>(operation.intAttribute("group", 1), 1);
  const bool isTransposed = operation.opType == "ConvTranspose";
  if (role != Role::Weight) {
    const Integers filters = dimsOf(row->operandWith(Role::Weight).value_or(1)).value_or(Integers());
    if (filters.size() < 2)
      return {};
    return {isTransposed ? filters[1] * group : filters[0]};
  }
  Integers dims = dataDims();
  if (dims.size() < 3)
    return dims;
  const int64_t channels = dims[1], perGroup = random.between(1, 3);
  dims[0] = isTransposed ? channels : perGroup * group;
  dims[1] = isTransposed ? perGroup : channels / group;
  const Attribute *kernel = operation.attribute("kernel_shape");
  for (auto [index, dim] : llvm::enumerate(llvm::drop_begin(dims, 2)))
    dim = kernel && index < kernel->ints().size() ? kernel->ints()[index]
                                                  : random.between(1, std::min<int64_t>(dim, 3));
  return dims;
}

Integers Proposer::shapeInMatMul(size_t operand) {
  const std::optional<Integers> other = dimsOf(operand == 0 ? row->operandWith(Role::Weight).value_or(1) : 0);
  if (!other || other->empty())
    return shapeOfFirst();
  const int64_t inner = operand == 0 && other->size() > 1 ? other->end()[-2] : other->back();
  if (random.oneIn(8))
    return {inner};
  Integers dims = random.oneIn(2)
                      ? Integers()
                      : variantOf(Integers(ArrayRef(*other).drop_back(std::min<size_t>(2, other->size()))));
  const int64_t outer = random.oneIn(3) ? inner : length();
  dims.append(operand == 0 ? Integers{outer, inner} : Integers{inner, outer});
  return dims;
}

Integers Proposer::shapeInGemm(size_t operand) {
  auto lengthOf = [&](size_t matrix, bool isInner) {
    const std::optional<Integers> dims = dimsOf(matrix);
    const bool isTransposed = operation.intAttribute(matrix == 0 ? "transA" : "transB", 0) != 0;
    return dims && dims->size() == 2 ? (*dims)[(isInner == (matrix == 0)) != isTransposed ? 1 : 0] : length();
  };
  if (operand > 1)
    return variantOf({lengthOf(0, false), lengthOf(1, false)});
  const int64_t inner = lengthOf(1 - operand, true), outer = random.oneIn(3) ? inner : length();
  const bool isTransposed = operation.intAttribute(operand == 0 ? "transA" : "transB", 0) != 0;
  return (operand == 0) != isTransposed ? Integers{outer, inner} : Integers{inner, outer};
}

Integers Proposer::shapeInCell(size_t operand) {
  const Integers data = rank() == 3 ? dataDims() : Integers{1, 1, 1};
  const Attribute *direction = operation.attribute("direction");
  const int64_t ways = direction && llvm::is_contained(direction->strings(), "bidirectional") ? 2 : 1;
  const int64_t hidden = operation.intAttribute("hidden_size", 2);
  const int64_t gates =
      hidden * llvm::StringSwitch<int64_t>(operation.opType).Case("LSTM", 4).Case("GRU", 3).Default(1);
  const Integers shapes[] = {data,      {ways, gates, data[2]},  {ways, gates, hidden},   {ways, 2 * gates},
                             {data[1]}, {ways, data[1], hidden}, {ways, data[1], hidden}, {ways, 3 * hidden}};
  return shapes[std::min(operand, std::size(shapes) - 1)];
}

Integers Proposer::shape(size_t operand) {
  if (!row)
    return variantOf(random.oneIn(2) || rank() == 0 ? dataDims() : Integers{dataDims().back()});
  const Role role = row->roleOf(operand);
  const bool isLayer = row->operandWith(Role::Weight) && row->kind != Kind::Normalization;
  if (role == Role::ZeroPoint)
    return dimsOf(operand - 1).value_or(Integers());
  if (role == Role::QuantizationScale)
    return row->kind == Kind::Quantization && random.oneIn(2) ? Integers{lengthOfAxis()} : Integers();
  if (row->axes == AxisRule::MatMul && isLayer)
    return shapeInMatMul(operand);
  if (row->axes == AxisRule::Gemm)
    return shapeInGemm(operand);
  if (llvm::none_of(llvm::seq(operation.operands.size()), [&](size_t each) { return dimsOf(each).has_value(); }) ||
      (operand == 0 && !row->isElementwise() && !row->has(ops::Property::Variadic)))
    return shapeOfFirst();
  if (row->axes == AxisRule::LSTM)
    return shapeInCell(operand);
  if (row->axes == AxisRule::FirstOnly && isLayer)
    return shapeInConvolution(role);

  Integers dims = dataDims();
  if (row->kind == Kind::Normalization && role != Role::Data && !dims.empty()) {
    if (row->axes == AxisRule::FirstOnly)
      return {dims[std::min<size_t>(1, dims.size() - 1)]};
    return Integers(ArrayRef(dims).drop_front(row->axes == AxisRule::BeforeAxis ? axis() : rank() - 1));
  }
  if (role == Role::Parameter)
    return operation.opType == "OneHot" ? Integers{2} : Integers();
  if (role == Role::Bias && !dims.empty())
    return {dims.back()};
  if (role == Role::Indices && row->axes == AxisRule::GatherND)
    return {length(), random.between(1, rank())};
  if (role == Role::Indices && row->axes != AxisRule::GatherElements)
    return random.several(random.between(0, 2), [&] { return length(); });
  if (operand == 2 && row->axes == AxisRule::GatherElements)
    return dimsOf(1).value_or(dims);
  if (const Integers indices = dimsOf(1).value_or(Integers());
      row->axes == AxisRule::GatherND && !indices.empty()) {
    dims.erase(dims.begin(), dims.begin() + std::min(indices.back(), rank()));
    dims.insert(dims.begin(), indices.begin(), indices.end() - 1);
    return dims;
  }
  if ((row->axes == AxisRule::AlongAxes || row->axes == AxisRule::GatherElements) && !dims.empty()) {
    dims[axis()] = random.oneIn(2) ? dims[axis()] : length();
    return dims;
  }
  if (row->axes == AxisRule::Einsum && dims.size() > 1 && random.oneIn(2))
    std::swap(dims.end()[-1], dims.end()[-2]);
  return variantOf(dims);
}

Integers Proposer::axesOperand() {
  const int64_t count = random.among<int64_t>({1, 1, 1, 2, 3, random.between(0, 1)});
  if (operation.opType == "Unsqueeze")
    return someAxes(rank() + count, count);
  if (operation.opType == "Squeeze") {
    Integers axes = someAxes(rank(), rank());
    llvm::erase_if(axes, [&](int64_t each) { return dataDims()[each < 0 ? each + rank() : each] != 1; });
    axes.resize(std::min<int64_t>(std::ssize(axes), count));
    return axes;
  }
  const Integers bounds = dimsOf(1).value_or(Integers());
  if (row && row->axes == AxisRule::Slice)
    return someAxes(rank(), bounds.empty() ? 1 : bounds.front());
  return someAxes(rank(), row && row->axes == AxisRule::Pad && !bounds.empty() ? bounds.front() / 2 : count);
}

Integers Proposer::reshapeTarget() {
  const Integers dims = dataDims();
  Integers target;
  for (const int64_t dim : dims) {
    if (!target.empty() && random.oneIn(3))
      target.back() *= dim;
    else if (dim % 2 == 0 && dim > 2 && random.oneIn(3))
      target.append({2, dim / 2});
    else
      target.push_back(dim);
    if (random.oneIn(8))
      target.push_back(1);
  }
  if (random.oneIn(4))
    std::ranges::reverse(target);
  for (auto [wanted, dim] : llvm::zip(target, dims))
    wanted = wanted == dim && random.oneIn(3) ? 0 : wanted;
  if (!target.empty() && random.oneIn(2))
    random.among(target) = -1;
  return target;
}

Integers Proposer::sliceBounds(bool areEnds, int64_t count) {
  return random.several(count, [&] {
    if (random.oneIn(3))
      return areEnds ? random.among({INT64_MAX, INT64_MAX, INT64_MIN}) : 0;
    return random.between(-4, 5);
  });
}

std::optional<Integers> Proposer::sizesOperand(size_t operand) {
  const StringRef op = operation.opType;
  auto several = [&](int64_t count, std::initializer_list<int64_t> numbers) {
    return random.several(count, [&] { return random.among(numbers); });
  };
  if (op == "Reshape")
    return reshapeTarget();
  if (op == "Expand" || op == "ConstantOfShape")
    return variantOf(op == "Expand" ? dataDims() : theme.shape);
  if (op == "Tile")
    return several(rank(), {1, 1, 1, 2, 2, 3, 0});
  if (op == "Split")
    return partsOf(lengthOfAxis(), std::ssize(operation.results));
  if (op == "Pad")
    return several(2 * (operation.operands.size() > 3 ? random.between(1, rank()) : rank()),
                   {0, 0, 0, 0, 1, 1, 2, -1});
  if (op == "TopK")
    return Integers{random.between(0, lengthOfAxis())};
  if (row->axes == AxisRule::Resize) {
    Integers sizes = operand == 3 ? dataDims() : Integers(rank(), 1);
    for (int64_t &size : llvm::drop_begin(sizes, std::max<int64_t>(rank() - 2, 0)))
      size = random.between(1, operand == 3 ? 7 : 3);
    return sizes;
  }
  if (row->axes != AxisRule::Slice)
    return std::nullopt;
  int64_t count = random.between(1, std::max<int64_t>(rank(), 1));
  for (const size_t other : {1, 2, 3, 4})
    if (const auto dims = dimsOf(other); dims && !dims->empty() && other != operand)
      count = dims->front();
  return operand == 4 ? several(count, {1, 1, 2, -1, -2}) : sliceBounds(operand == 2, count);
}

Tensor Proposer::tensor(size_t operand, ElementType type) {
  auto vectorOf = [&](const Integers &numbers) {
    return tensorOf(type, std::ssize(numbers), SmallVector<double>(numbers.begin(), numbers.end()));
  };
  switch (operation.roleOf(operand)) {
  case Role::Axes:
    return row->kind == Kind::Cumulative
               ? tensorOf(type, {}, static_cast<double>(random.between(-rank(), rank() - 1)))
               : vectorOf(axesOperand());
  case Role::Sizes:
    if (const std::optional<Integers> sizes = sizesOperand(operand))
      return vectorOf(*sizes);
    return tensorOf(type, {}, static_cast<double>(random.between(-2, 6)));
  case Role::Indices: {
    const Integers dims = operation.opType == "Trilu" ? Integers() : shape(operand);
    const int64_t limit = std::max<int64_t>(lengthOfAxis(), 1), lowest = random.oneIn(2) ? -limit : 0;
    return tensorOf(type, dims, random.several(productOf(dims), [&] {
      return static_cast<double>(random.between(lowest, limit - 1));
    }));
  }
  case Role::QuantizationScale:
    return drawTensor(type, shape(operand), Numbers::Positive, theme.named, random);
  default:
    const Numbers kind = random.among(
        {Numbers::Ordinary, Numbers::Positive, Numbers::Special, Numbers::Special, Numbers::Ties, Numbers::Wide});
    return drawTensor(type, shape(operand), kind, theme.named, random);
  }
}

} // namespace onnxopt::verify
