#include "Compression/Formats/Channels.h"

#include "Compression/Formats/Packing.h"

namespace onnxopt::compression {
namespace {

/// The axis of the operand that has one position for each row.
std::optional<int64_t> axisOfRows(const Layout &layout, ArrayRef<int64_t> dims) {
  int64_t before = 1;
  for (auto [axis, dim] : llvm::enumerate(dims)) {
    if (layout.groups == 1 && before == layout.before && dim == layout.channels)
      return axis;
    before *= dim;
  }
  return std::nullopt;
}

Integers dimsOfScales(const RoundedMatrix &matrix) {
  return matrix.grid.hasOneScale ? Integers() : Integers{matrix.rows()};
}

Value *decodeAs(const Layout &layout, ArrayRef<int64_t> dims, const RoundedMatrix &matrix, Rewriter &rewriter) {
  const std::optional<int64_t> axis = axisOfRows(layout, dims);
  if (!axis)
    return nullptr;
  const Channels channels(matrix, rewriter);
  if (const Forms forms(rewriter.context());
      (forms.hasDequantize && !forms.hasVendorKernels) || codeTypeOf(matrix.grid) != ElementType::Int8)
    return channels.dequantized(layout, dims, 1).value();
  Integers alongRows(dims.size() - *axis, 1);
  alongRows.front() = matrix.rows();
  const Term codes = channels.codes(layout, dims).cast(matrix.scaleType);
  return (codes * channels.constant(convertedTo(matrix.scaleType, matrix.scales.reshaped(alongRows)))).value();
}

Value *decode(const RoundedMatrix &matrix, Rewriter &rewriter) {
  return decodeAs(Layout::ofRows(matrix.rows(), matrix.columns()), matrix.codes.dims(), matrix, rewriter);
}

Value *lookUp(Value *indices, const RoundedMatrix &matrix, Rewriter &rewriter) {
  if (!Forms(rewriter.context()).hasIntegerLookup || codeTypeOf(matrix.grid) != ElementType::Int8)
    return nullptr;
  const Channels channels(matrix, rewriter);
  const Term table = channels.codes(Layout::ofRows(matrix.rows(), matrix.columns()), matrix.codes.dims());
  const Term scales = channels.blockScales(matrix.scaleType);
  const Term picked = table.gather(0, Term(rewriter, indices)).cast(matrix.scaleType);
  return (picked * scales.gather(0, Term(rewriter, indices))).value();
}

} // namespace

Term Constants::blockScales(ElementType type) const {
  return shared(("block scales " + nameOf(type)).str(), [&] { return constant(convertedTo(type, matrix.scales)); });
}

Term Channels::codes(const Layout &layout, ArrayRef<int64_t> dims) const {
  return shared(keyOf("codes", layout, dims), [&] {
    // Few runtimes move codes of other types.
    if (!matrix.hasSeveralLayouts || codeTypeOf(matrix.grid) != ElementType::Int8)
      return constant(storedCodes(layout.arrange(matrix.codes, dims), matrix.grid));
    return arranged(shared("codes", [&] { return constant(matrix.codes); }), layout, dims);
  });
}

Term Channels::codesInColumns() const {
  return codes(Layout::ofColumns(matrix.rows(), matrix.columns()), {matrix.columns(), matrix.rows()});
}

Term Channels::scales(double factor) const {
  return shared("scales " + spellNumber(factor), [&] {
    std::vector<double> numbers = matrix.scales.reals();
    for (double &number : numbers)
      number *= factor;
    return constant(Tensor::ofReals(ElementType::Float, dimsOfScales(matrix), numbers));
  });
}

Term Channels::zeroPoints() const {
  return shared("zeros", [&] {
    return constant(Tensor::ofReals(codeTypeOf(matrix.grid), dimsOfScales(matrix),
                                    std::vector<double>(matrix.grid.hasOneScale ? 1 : matrix.rows())));
  });
}

Term Channels::dequantized(const Layout &layout, ArrayRef<int64_t> dims, double factor) const {
  SmallVector<Attribute> attributes;
  if (!matrix.grid.hasOneScale)
    attributes.push_back(Attribute::ofInt("axis", axisOfRows(layout, dims).value_or(0)));
  // A runtime fuses it into its layer only if no other reads it.
  return shared("", [&] {
    return builders::op("DequantizeLinear", {codes(layout, dims), scales(factor), zeroPoints()}, attributes);
  });
}

Format perChannel() {
  return {
      .name = "w8/channel", .decode = decode, .lookUp = lookUp, .decodeAs = decodeAs, .sparesSmallWeights = true};
}

Format withoutStaticScales(const Format &format) {
  if (format.activations != Activations::Static)
    return format;
  Format weightsOnly = perChannel();
  weightsOnly.grid.hasOneScale = format.grid.hasOneScale;
  weightsOnly.grid.hasHalfScales = format.grid.hasHalfScales;
  return weightsOnly;
}

Term arranged(const Term &matrix, const Layout &layout, ArrayRef<int64_t> dims) {
  Term ordered = matrix;
  if (!layout.isInRows() && layout.groups == 1 && layout.after == 1)
    ordered = matrix.transpose({1, 0});
  else if (!layout.isInRows())
    ordered = matrix.reshape({layout.groups, layout.channels, layout.before, layout.after}).transpose({0, 2, 1, 3});
  return ordered.reshape(llvm::to_vector_of<builders::Length>(dims));
}

std::string keyOf(StringRef purpose, const Layout &layout, ArrayRef<int64_t> dims) {
  std::string key = (purpose + " " + Twine(layout.groups) + " " + Twine(layout.before)).str();
  for (const int64_t dim : dims)
    key += " " + std::to_string(dim);
  return key;
}

} // namespace onnxopt::compression
