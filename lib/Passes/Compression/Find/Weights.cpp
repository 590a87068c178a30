#include "Compression/Find/Weights.h"
#include "Compression/Find/Exactness.h"

#include <cmath>

namespace onnxopt::compression {
namespace {

using enum Reader::Kind;

/// A narrower table holds numbers that mean something by themselves, such as anchors, rather than features.
constexpr int64_t leastTableColumns = 8;

Layout alongFirstAxis(ArrayRef<int64_t> dims) { return Layout::ofRows(dims.front(), productOf(dims.drop_front())); }
Layout alongLastAxis(ArrayRef<int64_t> dims) { return Layout::ofRows(productOf(dims.drop_back()), dims.back()); }
/// The second matrix of a product, or a stack of them.
Layout asSecondMatrix(ArrayRef<int64_t> dims, bool isTransposed) {
  return isTransposed ? alongLastAxis(dims) : Layout{productOf(dims.drop_back(2)), dims.end()[-2], dims.back(), 1};
}

bool isWeightOperand(const Node &node, const ops::Row &row, unsigned operand) {
  // Its "weights" are tables of sines and cosines.
  if (row.opType == "RotaryEmbedding" || row.kind == ops::Kind::Normalization || row.kind == ops::Kind::Gating)
    return false;
  if (llvm::is_contained({"MatMul", "Gemm", "FusedMatMul"}, row.opType))
    return operand < 2;
  return row.opType == "Einsum" || (row.opType == "MoE" && operand > 1) ||
         ops::hasRole(node, operand, ops::Role::Weight);
}

std::optional<Reader> convolutionOf(Node &node, ArrayRef<int64_t> dims) {
  const int64_t groups = node.intAttribute("group", 1);
  if (dims.size() < 3 || groups < 1 || dims[0] % groups != 0)
    return std::nullopt;
  if (node.opType() == "ConvTranspose")
    return Reader{&node, 1, Other, {groups, dims[0] / groups, dims[1], productOf(dims.drop_front(2))}};
  const bool isPlain = isOp(node, "Conv");
  return Reader{.node = &node,
                .operand = 1,
                .kind = isPlain ? Convolution : Other,
                .layout = alongFirstAxis(dims),
                .multipliesData = isPlain};
}

std::optional<Reader> readerOf(Node &node, unsigned operand, ArrayRef<int64_t> dims) {
  const ops::Row *row = ops::rowOf(node);
  if (!row || dims.size() < 2)
    return std::nullopt;
  const StringRef op = row->opType;
  if (op == "Gather") {
    const bool picksRows = operand == 0 && dims.size() == 2 && normalizeAxis(node.intAttribute("axis", 0), 2) == 0;
    if (!picksRows || dims[1] < leastTableColumns || matchers::magnifierOfRounding(node.result()))
      return std::nullopt;
    return Reader{&node, 0, Lookup, alongLastAxis(dims)};
  }
  if (!isWeightOperand(node, *row, operand))
    return std::nullopt;
  if (op.contains("Conv") && operand == 1)
    return convolutionOf(node, dims);
  if (row->kind == ops::Kind::Recurrent)
    return Reader{.node = &node,
                  .operand = operand,
                  .kind = Other,
                  .layout = alongLastAxis(dims),
                  .multipliesData = operand == 1 && !standardOp(node).empty()};
  const bool isSecondMatrix = operand == 1 && (op.contains("MatMul") || op.contains("Gemm") || op == "Attention");
  if (!isSecondMatrix)
    return Reader{&node, operand, Other, alongLastAxis(dims)};
  const bool isProduct = dims.size() == 2 && ops::LinearLayer::match(node);
  return Reader{.node = &node,
                .operand = 1,
                .kind = isProduct ? Product : Other,
                .layout = asSecondMatrix(dims, node.intAttribute("transB", 0) != 0),
                .multipliesData = dims.size() == 2 && (isProduct || node.intAttribute("transA", 0) == 0)};
}

/// Follows a constant to its readers.
class Uses {
public:
  Uses(Value &constant, const Tensor &tensor, const selectors::NodeSelection &excluded) : excluded(excluded) {
    follow(constant, Integers(tensor.dims()), tensor.elementType(), false, 0);
  }

  /// Each with the layout of the constant itself.
  std::vector<std::pair<Reader, Layout>> readers;
  /// The first use that is no reader.
  Refusal refusal;
  const Node *refusingNode = nullptr;

private:
  void block(const Node *node, const Twine &reason) {
    if (refusal)
      return;
    refusal = Refusal(reason);
    refusingNode = node;
  }

  void follow(Value &value, const Integers &dims, ElementType type, bool isTransposed, int depth) {
    constexpr int maxDepth = 4;
    for (const Use &use : value.uses()) {
      Node *node = use.user();
      if (!node || node->isKept() || value.isKept()) {
        block(node, node ? "kept" : "an output gives the numbers as they are");
        continue;
      }
      const auto cast = ops::Cast::match(*node);
      const auto transpose = ops::Transpose::match(*node);
      if (depth < maxDepth && cast && isReal(cast->to))
        follow(*node->result(), dims, cast->to, isTransposed, depth + 1);
      else if (depth < maxDepth && isOp(*node, "Identity"))
        follow(*node->result(), dims, type, isTransposed, depth + 1);
      else if (depth < maxDepth && transpose && dims.size() == 2 && transpose->perm(2) == Integers{1, 0})
        follow(*node->result(), {dims[1], dims[0]}, type, !isTransposed, depth + 1);
      else
        addReader(*node, use.index(), dims, type, isTransposed);
    }
  }

  void addReader(Node &node, unsigned operand, const Integers &dims, ElementType type, bool isTransposed) {
    std::optional<Reader> reader = readerOf(node, operand, dims);
    if (!reader && dims.size() == 1)
      return block(&node, "it is a vector");
    if (!reader && isOp(node, "Gather") && normalizeAxis(node.intAttribute("axis", 0), std::ssize(dims)) != 0)
      return block(&node, "Gather picks its columns, not its rows");
    if (!reader)
      return block(&node, node.qualifiedOpType() + " may need the exact numbers");
    if (excluded.contains(node))
      return block(&node, "excluded");
    if (const Node *amplifier = amplifierOfErrors(node.result()))
      return block(&node, amplifier->opType() + " would magnify its errors");
    reader->dims = dims;
    reader->type = type;
    Layout layout = reader->layout;
    if (isTransposed)
      layout = layout.isInRows() ? Layout::ofColumns(layout.rows(), layout.columns())
                                 : Layout::ofRows(layout.rows(), layout.columns());
    readers.emplace_back(std::move(*reader), layout);
  }

  const selectors::NodeSelection &excluded;
};

Tensor realsOf(const Value &value) {
  const Tensor tensor = value.isInitializer() ? value.initializer() : constantOf(&value);
  return tensor && tensor.isNumeric() && isReal(tensor.elementType()) && tensor.numElements() != 0 ? tensor
                                                                                                   : Tensor();
}

void forEachConstant(Graph &root, function_ref<void(Value &, const Tensor &)> visit) {
  auto consider = [&](Value *value) {
    if (const Tensor tensor = realsOf(*value); tensor && value->isUsed())
      visit(*value, tensor);
  };
  root.walk([&](Graph &graph) {
    llvm::for_each(graph.initializers(), consider);
    for (Node &node : graph.nodes())
      if (isOp(node, "Constant"))
        consider(node.result());
  });
}

class Finder {
public:
  Finder(const Model &model, const InventoryOptions &options) : options(options) {
    model.settleNames();
    model.graph().walk([&](Graph &graph) {
      for (const Node &node : graph.nodes())
        positions.try_emplace(&node, positions.size());
    });
    forEachConstant(model.graph(), [&](Value &value, const Tensor &tensor) { add(value, tensor); });
    tieHeadsToTables();
    putInOrder();
  }

  Inventory inventory;

private:
  void add(Value &constant, const Tensor &tensor) {
    const bool isLarge = tensor.numElements() >= leastElements;
    // Other vectors are biases and gains, which are not worth a mention.
    const bool isFactor =
        llvm::any_of(constant.uses(), [](const Use &use) { return use.user() && isOp(*use.user(), "MatMul"); });
    const bool isVector =
        llvm::count_if(tensor.dims(), [](int64_t size) { return size != 1; }) < 2 &&
        llvm::all_of(constant.uses(), [](const Use &use) { return use.user() && ops::isElementwise(*use.user()); });
    if (((tensor.rank() < 2 || isVector) && !isFactor) || (!isLarge && !options.takesAllLayers))
      return;
    Uses uses(constant, tensor, options.excluded);
    if (constant.isInput()) {
      uses.readers.clear();
      uses.refusal = Refusal("the caller may give other numbers; freeze-initializers ends that");
    }
    if (!uses.readers.empty() && uses.readers.front().first.kind != Convolution && holdsMaskValue(tensor)) {
      uses.refusingNode = uses.readers.front().first.node;
      uses.readers.clear();
      uses.refusal = Refusal("it holds the value of a mask beside far smaller numbers");
    }
    if (!isLarge || uses.refusal)
      std::erase_if(uses.readers, [&](const auto &entry) {
        return !options.takesAllLayers || (entry.first.kind != Product && entry.first.kind != Convolution);
      });
    if (isLarge && uses.refusal)
      inventory.left.push_back({uses.refusingNode ? labelOf(*uses.refusingNode) : constant.name().str(),
                                uses.refusingNode ? uses.refusingNode->qualifiedOpType() : "constant", "",
                                uses.refusal.reason, tensor.byteSize(), tensor.byteSize(), tensor.elementType()});
    // Readers that take it in different layouts get a weight each.
    const size_t first = inventory.weights.size();
    for (const auto &[reader, layout] : uses.readers) {
      auto weight = std::find_if(inventory.weights.begin() + static_cast<ptrdiff_t>(first), inventory.weights.end(),
                                 [&](const Weight &each) { return each.matrix.layout == layout; });
      if (weight == inventory.weights.end())
        weight = inventory.weights.insert(
            weight, {"", "", {tensor, layout}, {{&constant, layout}}, {}, 0, static_cast<bool>(uses.refusal)});
      weight->readers.push_back(reader);
    }
    if (inventory.weights.size() > first && !uses.refusal)
      inventory.weights[first].bytes = tensor.byteSize();
  }

  /// Exporters write a head that is tied to a table as a transposed copy, and `shrink` may have scaled either.
  void tieHeadsToTables() {
    std::map<uint64_t, SmallVector<Weight *>> headsBySigns;
    const bool hasTable =
        llvm::any_of(inventory.weights, [](const Weight &weight) { return weight.isReadBy(Lookup); });
    for (Weight &weight : inventory.weights)
      if (hasTable && weight.isOnlyReadBy(Product))
        headsBySigns[hashOfSigns(weight.matrix)].push_back(&weight);
    for (Weight &table : inventory.weights) {
      if (!table.isReadBy(Lookup))
        continue;
      for (Weight &head : llvm::make_pointee_range(headsBySigns[hashOfSigns(table.matrix)])) {
        const bool isHead = !head.readers.empty();
        const auto factor = isHead ? factorBetween(table.matrix, head.matrix) : std::nullopt;
        if (!factor)
          continue;
        for (Reader &reader : std::exchange(head.readers, {})) {
          reader.factor = *factor;
          table.readers.push_back(reader);
        }
        table.sources.push_back({head.sources.front().value, head.matrix.layout, *factor});
        table.bytes += head.bytes;
        table.hasOtherReaders |= head.hasOtherReaders;
      }
    }
    std::erase_if(inventory.weights, [](const Weight &weight) { return weight.readers.empty(); });
  }

  void putInOrder() {
    auto placeOf = [&](const Reader &reader) { return std::pair(positions.at(reader.node), reader.operand); };
    for (Weight &weight : inventory.weights)
      std::ranges::sort(weight.readers, {}, placeOf);
    std::ranges::sort(inventory.weights, {}, [&](const Weight &weight) { return placeOf(weight.readers.front()); });
    llvm::StringSet<> taken;
    for (Weight &weight : inventory.weights) {
      const Node &node = *weight.readers.front().node;
      weight.opType = node.qualifiedOpType();
      weight.name = labelOf(node);
      for (int number = 2; !taken.insert(weight.name).second; ++number)
        weight.name = labelOf(node) + "#" + std::to_string(number);
    }
  }

  const InventoryOptions &options;
  llvm::DenseMap<const Node *, size_t> positions;
};

bool isDepthwise(const Reader &reader) {
  return reader.kind == Convolution && reader.dims[0] > 1 && reader.dims[1] == 1 &&
         reader.node->intAttribute("group", 1) == reader.dims[0];
}

} // namespace

std::string labelOf(const Node &node) {
  if (!node.name().empty())
    return node.name().str();
  const auto *result = llvm::find_if(node.results(), [](const Value *each) { return each != nullptr; });
  return result == node.results().end() ? node.opType().str() : (*result)->name().str();
}

WeightFacts Weight::facts() const {
  auto takesPairs = [&](const Reader &reader) {
    // With an odd number of channels, a pair would reach from one tap to the next.
    const bool isPaired = reader.kind == Convolution && reader.node->intAttribute("group", 1) == 1 &&
                          (reader.taps() == 1 || reader.dims[1] % 2 == 0);
    return (reader.kind == Product || isPaired) && reader.taps() == readers.front().taps();
  };
  return {matrix.columns(), isReadBy(Product), llvm::all_of(readers, isDepthwise),
          llvm::all_of(readers, takesPairs)};
}

ElementType Weight::scaleType() const {
  const bool isHalf =
      llvm::all_of(readers, [](const Reader &reader) { return reader.type == ElementType::Float16; });
  return isHalf ? ElementType::Float16 : ElementType::Float;
}

uint64_t Weight::bytesIn(const Grid &grid) const {
  const int64_t blocks = grid.blockSize == 0 ? 1 : llvm::divideCeilSigned(matrix.columns(), grid.blockSize);
  const int64_t bitsOfBlock =
      (grid.hasHalfScales ? 16 : bitWidth(scaleType())) + (grid.hasZeroPoints ? grid.bits() : 0);
  return matrix.rows() * (matrix.columns() * grid.bits() + blocks * bitsOfBlock) / 8;
}

bool Weight::isReadBy(Reader::Kind kind) const {
  return llvm::any_of(readers, [&](const Reader &reader) { return reader.kind == kind; });
}

bool Weight::isOnlyReadBy(ArrayRef<Reader::Kind> kinds) const {
  return llvm::all_of(readers, [&](const Reader &reader) { return llvm::is_contained(kinds, reader.kind); });
}

Inventory findWeights(const Model &model, const InventoryOptions &options) {
  return std::move(Finder(model, options).inventory);
}

bool mayReadWeights(Node &node) {
  const ops::Row *row = ops::rowOf(node);
  return row && (row->opType == "Gather" ||
                 llvm::any_of(llvm::seq<unsigned>(node.operands().size()),
                              [&](unsigned operand) { return isWeightOperand(node, *row, operand); }));
}

bool hasWeightsInFunctions(const Model &model) {
  bool hasAny = false;
  auto isCall = [](const Use &use) { return use.user() && use.user()->callee(); };
  auto consider = [&](Value &value, const Tensor &tensor) {
    hasAny |=
        tensor.numElements() >= leastElements && (value.graph().function() || llvm::any_of(value.uses(), isCall));
  };
  forEachConstant(model.graph(), consider);
  for (const Function *function : model.functions())
    forEachConstant(function->body(), consider);
  return hasAny;
}

} // namespace onnxopt::compression
