// The constants of one rounded weight, and the nodes by which its readers get at them.
#pragma once

#include "Compression/Rounding.h"
#include "Lowerings/Term.h"

namespace onnxopt::compression {

using lowering::Term;

/// Each constant is made once, when it is first needed, in the graph `home`. So are the nodes that depend on
/// constants alone. All others go before the reader.
class StoredWeight {
public:
  StoredWeight(const Weight &weight, const Encoding &encoding, const Forms &forms, Rewriter &rewriter);

  /// What takes the place of the reader's operand. Its columns are still multiplied by the smoothing.
  Term operandFor(const Reader &reader);
  /// The result of a Gather, without decoding the whole table. Nothing if the target has no way.
  Term lookUp(const Reader &reader);
  /// `data x transpose(matrix)` by a kernel that reads blocks. Nothing if there is none.
  Term multiply(const Reader &reader, const Term &data, bool inFloat32);

  /// For a scheme with one scale for each row: the int8 codes in a layout, and the scales times a factor.
  Term codes(const Layout &layout, ArrayRef<int64_t> dims);
  Term codesInColumns();
  Term rowScales(double factor);
  /// Zeros of the shape of those scales.
  Term zeroPoints();
  /// The DequantizeLinear of those, for a reader whose rows lie along one axis.
  Term dequantized(const Reader &reader, double factor);

  const Weight &weight;
  const Encoding &encoding;
  Graph &home;

private:
  Term constant(const Tensor &tensor);
  Term atHome(const std::string &key, function_ref<Term()> make);
  Term dequantize(ArrayRef<Term> operands, ArrayRef<Attribute> attributes);
  Term decodedMatrix();
  Term decodedChannels(const Reader &reader);
  Term decodedBlocks(bool inColumns);
  Term unpackedBlocks();
  Term gatherBlocks(Node &gather);
  Term packedCodes();
  Term packedZeroPoints();
  Term blockScales();
  ElementType typeOfDequantize() const;

  const Forms &forms;
  Rewriter &rewriter;
  const RoundedMatrix &matrix;
  const Scheme &scheme;
  const ElementType scaleType;
  /// Whether the readers take it in different layouts. It is then stored as the matrix, and else as they take it.
  const bool hasSeveralLayouts;
  std::map<std::string, Term> made;
};

/// 1 / s for each column, as a constant of that type.
Term inverseOf(const Smoothing &smoothing, ElementType type, Rewriter &rewriter);
/// The single result of an operator of ONNX Runtime's.
Term vendorOp(StringRef opType, ArrayRef<Term> operands, ArrayRef<Attribute> attributes = {});

} // namespace onnxopt::compression
