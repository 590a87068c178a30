#include "Compression/Emit/StoredWeight.h"

namespace onnxopt::compression {
namespace {

Graph &innermostAround(ArrayRef<Graph *> graphs) {
  Graph *around = graphs.front();
  for (const Graph *graph : graphs)
    while (!around->encloses(*graph))
      around = &around->parentNode()->graph();
  return *around;
}

/// Where the weight lay, so that a loop does not decode it again and again. But a runtime fuses a DequantizeLinear
/// into its layer only within one graph.
Graph &homeOf(const Weight &weight, const Format &format) {
  if (format.activations == Activations::Static)
    return innermostAround(
        llvm::map_to_vector(weight.readers, [](const Reader &reader) { return &reader.node->graph(); }));
  return innermostAround(
      llvm::map_to_vector(weight.sources, [](const Weight::Source &source) { return &source.value->graph(); }));
}

} // namespace

Term inverseOf(const Smoothing &smoothing, ElementType type, Rewriter &rewriter) {
  const auto inverses = llvm::map_to_vector(smoothing, [](double factor) { return 1 / factor; });
  return {rewriter, rewriter.constant(Tensor::ofReals(type, std::ssize(inverses), inverses))};
}

StoredWeight::StoredWeight(const Weight &weight, const Encoding &encoding, Rewriter &rewriter)
    : weight(weight), encoding(encoding), home(homeOf(weight, encoding.format)), rewriter(rewriter),
      matrix(encoding.matrix) {
  auto differsFromFirst = [&](const Reader &reader) {
    return reader.layout != weight.readers[0].layout || reader.dims != weight.readers[0].dims;
  };
  matrix.scaleType = weight.scaleType();
  matrix.isMultiplied = weight.isReadBy(Reader::Kind::Product);
  matrix.hasSeveralLayouts =
      weight.isReadBy(Reader::Kind::Lookup) || llvm::any_of(weight.readers, differsFromFirst);
  matrix.shared = std::bind_front(&StoredWeight::shared, this);
}

void StoredWeight::serve(const Reader &reader) {
  served = reader.node;
  rewriter.insertBefore(*served);
}

Value *StoredWeight::shared(const std::string &key, function_ref<Value *()> make) {
  if (!key.empty() && made.contains(key))
    return made.at(key);
  Node *reader = std::exchange(served, nullptr);
  const size_t numBefore = rewriter.createdNodes().size();
  rewriter.insertAtEnd(home);
  Value *value = make();
  requireTargetKeeps(rewriter.createdNodes().drop_front(numBefore));
  served = reader;
  if (served)
    rewriter.insertBefore(*served);
  return made[key] = value;
}

/// `legalize` would fold a DequantizeLinear that the target refuses, and so give the weight its old size.
void StoredWeight::requireTargetKeeps(ArrayRef<Node *> nodes) const {
  const targets::Target &target = rewriter.target();
  if (target.isAssumed() || home.opset() > target.needs().newestOpset)
    return;
  // Its group is not complete yet.
  auto takesGroupOf = [&](const Reader &reader) { return target.fusesQuantizersOf(*reader.node); };
  if (encoding.format.activations == Activations::Static && llvm::all_of(weight.readers, takesGroupOf))
    return;
  for (const Node *node : nodes)
    if (const Refusal refusal =
            isOp(*node, "DequantizeLinear") ? target.objectionTo(*node, rewriter.shapes()) : Refusal())
      builders::decline("the weight of " + quote(weight.name) + " cannot be stored as " + encoding.format.name +
                        ": " + refusal.reason);
}

Term StoredWeight::decodedMatrix() {
  Value *decoded = shared("matrix", [&] { return encoding.format.decode(matrix, rewriter); });
  builders::require(decoded, "the format " + quote(encoding.format.name) + " cannot hold the weight of " +
                                 quote(weight.name));
  return {rewriter, decoded};
}

Term StoredWeight::operandFor(const Reader &reader) {
  serve(reader);
  const std::string purpose = "operand " + nameOf(reader.type).str() + " " + spellNumber(reader.factor);
  return {rewriter, shared(keyOf(purpose, reader.layout, reader.dims), [&] {
            Term decoded;
            if (encoding.format.decodeAs && !matrix.hasSeveralLayouts)
              decoded = {rewriter, encoding.format.decodeAs(reader.layout, reader.dims, matrix, rewriter)};
            if (!decoded)
              decoded = arranged(decodedMatrix(), reader.layout, reader.dims);
            return (decoded * reader.factor).cast(reader.type).value();
          })};
}

Term StoredWeight::lookUp(const Reader &reader) {
  serve(reader);
  Value *rows =
      encoding.format.lookUp ? encoding.format.lookUp(reader.node->operand(1), matrix, rewriter) : nullptr;
  return rows ? Term(rewriter, rows).cast(reader.type) : Term();
}

Term StoredWeight::multiply(const Reader &reader, const Term &data, bool inFloat32) {
  if (!encoding.format.multiply)
    return {};
  serve(reader);
  const ElementType type = encoding.format.takesHalves && !inFloat32 ? matrix.scaleType : ElementType::Float;
  return {rewriter, encoding.format.multiply(data.cast(type).value(), matrix, rewriter)};
}

Channels StoredWeight::channelsFor(const Reader &reader) {
  serve(reader);
  return {matrix, rewriter};
}

} // namespace onnxopt::compression
