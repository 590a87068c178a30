// One rounded weight in the model: asks its format for the nodes by which each reader gets at it.
#pragma once

#include "Compression/Round/Rounding.h"

namespace onnxopt::compression {

/// What the format shares among readers is made in the graph `home`. All other nodes go before the reader.
class StoredWeight {
public:
  StoredWeight(const Weight &weight, const Encoding &encoding, Rewriter &rewriter);
  StoredWeight(const StoredWeight &) = delete;
  StoredWeight &operator=(const StoredWeight &) = delete;

  /// What takes the place of the reader's operand. Its columns are still multiplied by the smoothing.
  Term operandFor(const Reader &reader);
  /// The result of a Gather, without decoding the whole table. Nothing if the format has no way.
  Term lookUp(const Reader &reader);
  /// `data x transpose(matrix)` by the format's kernel. Nothing if it has none.
  Term multiply(const Reader &reader, const Term &data, bool inFloat32);
  /// The constants for a kernel on integers.
  Channels channelsFor(const Reader &reader);

  const Weight &weight;
  const Encoding &encoding;
  Graph &home;

private:
  void serve(const Reader &reader);
  Value *shared(const std::string &key, function_ref<Value *()> make);
  Term decodedMatrix();
  void requireTargetKeeps(ArrayRef<Node *> nodes) const;

  Rewriter &rewriter;
  RoundedMatrix matrix;
  Node *served = nullptr; ///< Null while new nodes go to `home`.
  std::map<std::string, Value *> made;
};

/// 1 / s for each column, as a constant of that type.
Term inverseOf(const Smoothing &smoothing, ElementType type, Rewriter &rewriter);

} // namespace onnxopt::compression
