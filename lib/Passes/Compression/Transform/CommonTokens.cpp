#include "Compression/Transform/CommonTokens.h"

namespace onnxopt::compression {

using namespace builders;

namespace {

/// Fewer rows are not worth their nodes.
constexpr int64_t leastRows = 16;

/// As [rows, columns].
Tensor rowsOf(const Matrix &matrix, int64_t first, int64_t end) {
  const int64_t columns = matrix.columns();
  return Tensor::buildInPieces(
      matrix.tensor.elementType(), {end - first, columns}, [&](llvm::MutableArrayRef<char> bytes, auto flush) {
        char *next = bytes.data();
        std::vector<float> strip;
        for (int64_t top = first; top < end; top += matrix.rowsPerStrip()) {
          matrix.read(top, std::min(matrix.rowsPerStrip(), end - top), strip);
          const Tensor typed = Tensor::ofReals(matrix.tensor.elementType(), std::ssize(strip),
                                               std::vector<double>(strip.begin(), strip.end()));
          next = llvm::copy(Tensor::View(typed).bytes(), next);
          flush();
        }
      });
}

bool canBeSplit(const Weight &weight, int64_t vocabulary) {
  return weight.matrix.rows() == vocabulary && weight.matrix.columns() != vocabulary && !weight.hasOtherReaders &&
         weight.isReadBy(Reader::Kind::Product) && llvm::all_of(weight.readers, [&](const Reader &reader) {
           return (reader.kind == Reader::Kind::Lookup || isOp(*reader.node, "MatMul")) && reader.factor == 1 &&
                  reader.type == weight.matrix.tensor.elementType() && reader.node->graph().isMain();
         });
}

Term inTwoParts(const Reader &reader, const Term &common, const Term &rare) {
  const Site site(*reader.node, common.rewriter());
  if (reader.kind == Reader::Kind::Product)
    return concat(
        {op("MatMul", {site[0], common.transpose({1, 0})}), op("MatMul", {site[0], rare.transpose({1, 0})})}, -1);
  const Term tokens = site[1].cast(ElementType::Int64),
             count = tokens.number(static_cast<double>(common.staticLength(0)));
  // An index below 0 counts from the end, so both are in range.
  const Term isCommon = tokens < count;
  return where(isCommon.unsqueeze(-1), common.gather(0, where(isCommon, tokens, tokens.number(0))),
               rare.gather(0, tokens - count));
}

} // namespace

Expected<llvm::DenseSet<const Value *>> splitOffCommonTokens(int64_t count, ArrayRef<Weight> weights,
                                                             PassContext &context) {
  llvm::DenseSet<const Value *> firstParts;
  const std::optional<Decoder> decoder = llvm::expectedToOptional(Decoder::of(context.model()));
  const int64_t vocabulary = decoder ? decoder->vocabulary : 0, numCommon = std::min(count, vocabulary / 8);
  for (const Weight &weight : weights) {
    if (numCommon < leastRows || !canBeSplit(weight, vocabulary))
      continue;
    Value *common = nullptr;
    if (Error error = buildOrFail(context, "split-off-common-tokens", [&](Rewriter &rewriter) {
          common = rewriter.constant(rowsOf(weight.matrix, 0, numCommon));
          const Term rare(rewriter, rewriter.constant(rowsOf(weight.matrix, numCommon, vocabulary)));
          for (const Reader &reader : weight.readers) {
            rewriter.insertBefore(*reader.node);
            rewriter.replace(*reader.node, inTwoParts(reader, {rewriter, common}, rare).value());
          }
        }))
      return error;
    firstParts.insert(common);
  }
  return firstParts;
}

} // namespace onnxopt::compression
