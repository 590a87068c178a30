// int8 with one scale for each row: the constants that the format w8/channel decodes, and that kernels on integers
// read.
#pragma once

#include "Compression/Formats/Forms.h"

namespace onnxopt::compression {

using builders::Term;

/// The constants of a rounded matrix, each made once for all its readers.
class Constants {
public:
  Constants(const RoundedMatrix &matrix, Rewriter &rewriter) : matrix(matrix), rewriter(rewriter) {}

  /// Nothing for a null tensor.
  Term constant(const Tensor &tensor) const { return tensor ? Term(rewriter, rewriter.constant(tensor)) : Term(); }
  Term shared(const std::string &key, function_ref<Term()> make) const {
    return {rewriter, matrix.shared(key, [&] { return make().value(); })};
  }
  /// [rows, blocks]
  Term blockScales(ElementType type) const;

  const RoundedMatrix &matrix;
  Rewriter &rewriter;
};

class Channels : public Constants {
public:
  using Constants::Constants;

  Term codes(const Layout &layout, ArrayRef<int64_t> dims) const;
  Term codesInColumns() const;
  Term scales(double factor) const;
  /// Zeros of the shape of those scales.
  Term zeroPoints() const;
  /// The DequantizeLinear of those, for a layout whose rows lie along one axis.
  Term dequantized(const Layout &layout, ArrayRef<int64_t> dims, double factor) const;
};

/// The format w8/channel, which every target can decode.
Format perChannel();
/// What a static format becomes for a layer whose input stays in floats. Any other stays as it is.
Format withoutStaticScales(const Format &format);

/// What `Layout::arrange` does, in nodes.
Term arranged(const Term &matrix, const Layout &layout, ArrayRef<int64_t> dims);
std::string keyOf(StringRef purpose, const Layout &layout, ArrayRef<int64_t> dims);

} // namespace onnxopt::compression
