#include "Compression/StoredWeight.h"

#include "Compression/Packing.h"

#include <llvm/ADT/StringExtras.h>

#include <format>

namespace onnxopt::compression {

using lowering::op;

namespace {

/// With this, MatMulNBits may round its data to 8 bits block by block, which is what makes it fast on a CPU.
constexpr int64_t accuracyOfInt8 = 4;

Graph &innermostAround(ArrayRef<Graph *> graphs) {
  Graph *around = graphs.front();
  for (const Graph *graph : graphs)
    while (!around->encloses(*graph))
      around = &around->parentNode()->graph();
  return *around;
}

/// Where the weight lay, so that a loop does not decode it again and again. But a runtime fuses a DequantizeLinear
/// into its layer only within one graph.
Graph &homeOf(const Weight &weight, const Scheme &scheme) {
  if (scheme.activations == Scheme::Activations::Static)
    return innermostAround(
        llvm::map_to_vector(weight.readers, [](const Reader &reader) { return &reader.node->graph(); }));
  return innermostAround(
      llvm::map_to_vector(weight.sources, [](const Weight::Source &source) { return &source.value->graph(); }));
}

std::string keyOf(StringRef purpose, const Layout &layout, ArrayRef<int64_t> dims) {
  std::string key = std::format("{} {} {}", purpose.str(), layout.groups, layout.before);
  for (const int64_t dim : dims)
    key += " " + std::to_string(dim);
  return key;
}

Term reshaped(const Term &term, ArrayRef<int64_t> dims) {
  return term.reshape(llvm::to_vector_of<lowering::Length>(dims));
}

/// What `Layout::arrange` does, in nodes.
Term arranged(const Term &matrix, const Layout &layout, ArrayRef<int64_t> dims) {
  if (layout.isInRows())
    return reshaped(matrix, dims);
  if (layout.groups == 1 && layout.after == 1)
    return reshaped(matrix.transpose({1, 0}), dims);
  return reshaped(
      reshaped(matrix, {layout.groups, layout.channels, layout.before, layout.after}).transpose({0, 2, 1, 3}),
      dims);
}

/// The axis of the operand that has one position for each row.
std::optional<int64_t> axisOfRows(const Reader &reader) {
  int64_t before = 1;
  for (auto [axis, dim] : llvm::enumerate(reader.dims)) {
    if (reader.layout.groups == 1 && before == reader.layout.before && dim == reader.layout.channels)
      return axis;
    before *= dim;
  }
  return std::nullopt;
}

} // namespace

Term inverseOf(const Smoothing &smoothing, ElementType type, Rewriter &rewriter) {
  const auto inverses = llvm::map_to_vector(smoothing, [](double factor) { return 1 / factor; });
  return {rewriter, rewriter.constant(Tensor::ofReals(type, std::ssize(inverses), inverses))};
}

Term vendorOp(StringRef opType, ArrayRef<Term> operands, ArrayRef<Attribute> attributes) {
  Rewriter &rewriter = operands.front().rewriter();
  const std::string name = ("com.microsoft." + opType).str();
  return {rewriter, builders::customNode(rewriter, name, lowering::valuesOf(operands), attributes).result()};
}

StoredWeight::StoredWeight(const Weight &weight, const Encoding &encoding, const Forms &forms, Rewriter &rewriter)
    : weight(weight), encoding(encoding), home(homeOf(weight, encoding.scheme)), forms(forms), rewriter(rewriter),
      matrix(encoding.matrix), scheme(encoding.scheme), scaleType(scaleTypeOf(weight)),
      hasSeveralLayouts(weight.isReadBy(Reader::Kind::Lookup) ||
                        llvm::any_of(weight.readers, [&](const Reader &reader) {
                          return reader.layout != weight.readers[0].layout || reader.dims != weight.readers[0].dims;
                        })) {}

Term StoredWeight::constant(const Tensor &tensor) {
  return tensor ? Term(rewriter, rewriter.constant(tensor)) : Term();
}

/// Leaves the insertion point there.
Term StoredWeight::atHome(const std::string &key, function_ref<Term()> make) {
  rewriter.insertAtEnd(home);
  if (const auto found = made.find(key); found != made.end())
    return found->second;
  return made[key] = make();
}

ElementType StoredWeight::typeOfDequantize() const {
  const bool takesHalves =
      home.opset() >= opsetOfHalfScales &&
      forms.target.runs({"", "DequantizeLinear", home.opset(), {ElementType::Int8, ElementType::Float16}});
  return takesHalves ? scaleType : ElementType::Float;
}

Term StoredWeight::codes(const Layout &layout, ArrayRef<int64_t> dims) {
  return atHome(keyOf("codes", layout, dims), [&] {
    if (!hasSeveralLayouts)
      return constant(layout.arrange(matrix.codes, dims));
    return arranged(atHome("codes", [&] { return constant(matrix.codes); }), layout, dims);
  });
}

Term StoredWeight::codesInColumns() {
  return codes(Layout::ofColumns(matrix.rows(), matrix.columns()), {matrix.columns(), matrix.rows()});
}

Term StoredWeight::rowScales(double factor) {
  return atHome(std::format("scales {}", factor), [&] {
    std::vector<double> scales = matrix.scales.reals();
    for (double &scale : scales)
      scale *= factor;
    return constant(
        Tensor::ofReals(ElementType::Float, scheme.hasOneScale ? Integers() : Integers{matrix.rows()}, scales));
  });
}

Term StoredWeight::zeroPoints() {
  return atHome("zeros", [&] {
    const Integers dims = scheme.hasOneScale ? Integers() : Integers{matrix.rows()};
    return constant(Tensor::ofReals(ElementType::Int8, dims, std::vector<double>(matrix.rows())));
  });
}

/// `legalize` would fold one that the target refuses, and so give the weight its old size.
Term StoredWeight::dequantize(ArrayRef<Term> operands, ArrayRef<Attribute> attributes) {
  const Term reals = op("DequantizeLinear", operands, attributes);
  if (const targets::Needs *needs = forms.target.needs(); needs && home.opset() <= needs->newestOpset) {
    const targets::Objection objection = forms.target.objectionTo(*reals.value()->producer(), rewriter.shapes());
    lowering::require(!objection, "the weight of " + quote(weight.name) + " cannot be stored as " + scheme.name +
                                      ": " + objection.reason);
  }
  return reals;
}

Term StoredWeight::dequantized(const Reader &reader, double factor) {
  SmallVector<Attribute> attributes;
  if (!scheme.hasOneScale)
    attributes.push_back(Attribute::ofInt("axis", axisOfRows(reader).value_or(0)));
  return dequantize({codes(reader.layout, reader.dims), rowScales(factor), zeroPoints()}, attributes);
}

/// The reader's rows lie along one axis.
Term StoredWeight::decodedChannels(const Reader &reader) {
  if (forms.hasDequantize && !forms.hasVendorKernels)
    return dequantized(reader, 1);
  Integers dims(reader.dims.size() - axisOfRows(reader).value_or(0), 1);
  dims.front() = matrix.rows();
  return codes(reader.layout, reader.dims).cast(scaleType) *
         constant(convertedTo(scaleType, matrix.scales.reshaped(dims)));
}

Term StoredWeight::decodedBlocks(bool inColumns) {
  auto stored = [&](const Tensor &tensor) { return inColumns ? tensor.transposed({1, 0}) : tensor; };
  auto integers = [&](const Tensor &tensor) {
    return constant(scheme.bits() == 4 ? packedAsInt4(tensor) : tensor);
  };
  const bool hasBlocks = matrix.grid.blockSize != 0;
  auto perBlock = [&](const Tensor &tensor) { return hasBlocks ? stored(tensor) : tensor.reshaped(matrix.rows()); };
  SmallVector<Attribute> attributes = {Attribute::ofInt("axis", inColumns != hasBlocks ? 1 : 0)};
  if (hasBlocks)
    attributes.push_back(Attribute::ofInt("block_size", matrix.grid.blockSize));
  return dequantize({integers(stored(matrix.codes)),
                     constant(convertedTo(typeOfDequantize(), perBlock(matrix.scales))),
                     matrix.zeroPoints ? integers(perBlock(matrix.zeroPoints)) : Term()},
                    attributes);
}

Term StoredWeight::packedCodes() {
  return atHome("packed", [&] {
    const Tensor rows = packedInRows(matrix.codes, scheme.bits(), matrix.blocks() * matrix.grid.blockSize);
    // MatMulNBits takes it block by block.
    const bool isMultiplied = weight.isReadBy(Reader::Kind::Product);
    return constant(isMultiplied ? rows.reshaped({matrix.rows(), matrix.blocks(), rows.dims()[1] / matrix.blocks()})
                                 : rows);
  });
}

Term StoredWeight::packedZeroPoints() {
  return atHome("packed zeros", [&] {
    return matrix.zeroPoints ? constant(packedInRows(matrix.zeroPoints, scheme.bits(), matrix.blocks())) : Term();
  });
}

Term StoredWeight::blockScales() {
  return atHome("block scales", [&] { return constant(convertedTo(scaleType, matrix.scales)); });
}

Term StoredWeight::decodedMatrix() {
  return atHome("matrix", [&] {
    if (scheme.plugin) {
      Value *decoded = scheme.plugin->decode(matrix, rewriter);
      lowering::require(decoded,
                        "the format " + quote(scheme.name) + " cannot hold the weight of " + quote(weight.name));
      return Term(rewriter, decoded);
    }
    if (scheme.usesVendorBlocks(forms))
      return unpackedBlocks();
    if (!scheme.isPerChannel())
      return decodedBlocks(false);
    return decodedChannels({nullptr,
                            0,
                            Reader::Kind::Other,
                            Layout::ofRows(matrix.rows(), matrix.columns()),
                            {matrix.rows(), matrix.columns()}});
  });
}

Term StoredWeight::operandFor(const Reader &reader) {
  const std::string purpose = std::format("operand {} {}", static_cast<int>(reader.type), reader.factor);
  return atHome(keyOf(purpose, reader.layout, reader.dims), [&] {
    const bool isStandardBlocks = !scheme.plugin && !scheme.isPerChannel() && !scheme.usesVendorBlocks(forms);
    Term decoded;
    if (!hasSeveralLayouts && scheme.isPerChannel() && axisOfRows(reader))
      decoded = decodedChannels(reader);
    else if (!hasSeveralLayouts && isStandardBlocks && reader.dims.size() == 2)
      decoded = decodedBlocks(!reader.layout.isInRows());
    else
      decoded = arranged(decodedMatrix(), reader.layout, reader.dims);
    return (decoded * reader.factor).cast(reader.type);
  });
}

/// By arithmetic, which ONNX Runtime does once as it loads the model.
Term StoredWeight::unpackedBlocks() {
  const int64_t rows = matrix.rows(), blocks = matrix.blocks(), size = matrix.grid.blockSize;
  Term numbers = packedCodes().cast(ElementType::Float);
  if (scheme.bits() == 4) {
    const Term bytes = reshaped(numbers, {rows, blocks * size / 2, 1}), high = op("Floor", bytes / 16);
    numbers = lowering::concat({bytes - high * 16, high}, 2);
  }
  numbers = reshaped(numbers, {rows, blocks, size}) - (1 << (scheme.bits() - 1));
  if (matrix.zeroPoints)
    numbers = numbers - constant(matrix.zeroPoints.reshaped({rows, blocks, 1})).cast(ElementType::Float);
  numbers = numbers * reshaped(blockScales().cast(ElementType::Float), {rows, blocks, 1});
  return reshaped(numbers, {rows, blocks * size}).slice(1, 0, matrix.columns());
}

Term StoredWeight::gatherBlocks(Node &gather) {
  const int64_t padded = matrix.blocks() * matrix.grid.blockSize;
  const Term table =
      atHome("packed rows", [&] { return reshaped(packedCodes(), {matrix.rows(), padded * scheme.bits() / 8}); });
  const Term scales = blockScales(), zeros = packedZeroPoints();
  rewriter.insertBefore(gather);
  const Term rows =
      vendorOp("GatherBlockQuantized", {table, {rewriter, gather.operand(1)}, scales, zeros},
               {Attribute::ofInt("bits", scheme.bits()), Attribute::ofInt("block_size", matrix.grid.blockSize),
                Attribute::ofInt("gather_axis", 0), Attribute::ofInt("quantize_axis", 1)});
  if (padded == matrix.columns())
    return rows;
  return {rewriter, ops::Slice::build(rewriter, rows.value(), {{-1, 0, matrix.columns(), 1}})};
}

Term StoredWeight::lookUp(const Reader &reader) {
  if (scheme.usesVendorBlocks(forms))
    return gatherBlocks(*reader.node).cast(reader.type);
  if (!scheme.isPerChannel() || !forms.hasIntegerLookup)
    return {};
  const Term table = codes(reader.layout, reader.dims), indices(rewriter, reader.node->operand(1));
  const Term scales = blockScales();
  rewriter.insertBefore(*reader.node);
  const Term picked = table.gather(0, indices).cast(scaleType);
  return (picked * scales.gather(0, indices)).cast(reader.type);
}

Term StoredWeight::multiply(const Reader &reader, const Term &data, bool inFloat32) {
  if (scheme.plugin && scheme.plugin->multiply) {
    rewriter.insertBefore(*reader.node);
    return {rewriter, scheme.plugin->multiply(data.cast(ElementType::Float).value(), matrix, rewriter)};
  }
  if (!scheme.usesVendorBlocks(forms))
    return {};
  const Term packed = packedCodes(), zeros = packedZeroPoints();
  Term scales = blockScales();
  rewriter.insertBefore(*reader.node);
  // Without its optimizations the runtime gives zeros if the scales are not constant, so they cannot be cast.
  if (inFloat32 && scaleType != ElementType::Float)
    scales = {rewriter, rewriter.constant(
                            Tensor::ofReals(ElementType::Float, scales.tensor().dims(), scales.tensor().reals()))};
  return vendorOp("MatMulNBits", {data.cast(scales.element()), packed, scales, zeros},
                  {Attribute::ofInt("K", matrix.columns()), Attribute::ofInt("N", matrix.rows()),
                   Attribute::ofInt("bits", scheme.bits()), Attribute::ofInt("block_size", matrix.grid.blockSize),
                   Attribute::ofInt("accuracy_level", accuracyOfInt8)});
}

} // namespace onnxopt::compression
