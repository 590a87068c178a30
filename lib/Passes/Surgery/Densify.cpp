// Turns sparse initializers and sparse Constant nodes into dense ones.
#include "onnxopt/Plugin.h"

namespace onnxopt {
namespace {

constexpr int64_t maxBytes = int64_t(4) << 30;

/// The place of each value in the dense tensor. Indices are linear, or one tuple for each value.
Expected<std::vector<int64_t>> positionsOf(const SparseTensor &sparse, int64_t total) {
  const int64_t count = sparse.values.numElements(), rank = std::ssize(sparse.dims);
  if (count == 0)
    return std::vector<int64_t>();
  const bool isLinear = sparse.indices && sparse.indices.rank() == 1;
  if (!sparse.indices || !sparse.indices.isNumeric() || !isInteger(sparse.indices.elementType()) ||
      sparse.indices.numElements() != count * (isLinear ? 1 : rank))
    return fail("its indices do not match its values");
  const std::vector<int64_t> indices = sparse.indices.integers();
  std::vector<int64_t> positions(count);
  const int64_t *index = indices.data();
  for (int64_t &position : positions)
    for (int64_t length : isLinear ? ArrayRef(total) : ArrayRef(sparse.dims)) {
      if (*index < 0 || *index >= length)
        return fail("its index " + Twine(*index) + " is out of range");
      position = position * length + *index++;
    }
  return positions;
}

Expected<Tensor> denseOf(const SparseTensor &sparse) {
  const ElementType type = sparse.values.elementType();
  const int64_t width = type == ElementType::String ? sizeof(std::string) : bitWidth(type) / 8;
  if (!sparse.values.isReadable() || width == 0)
    return fail("its element type is packed or unknown");
  const Dim total = product(Shape(sparse.dims.begin(), sparse.dims.end()));
  if (llvm::any_of(sparse.dims, [](int64_t dim) { return dim < 0; }) || (total * width).upperBound() > maxBytes)
    return fail("it has a negative dim, or would take more than 4 GiB");
  auto positions = positionsOf(sparse, total.lowerBound());
  if (!positions)
    return positions.takeError();
  if (type == ElementType::String) {
    std::vector<std::string> words(total.lowerBound());
    for (auto [position, word] : llvm::zip(*positions, sparse.values.strings()))
      words[position] = word;
    return Tensor::ofStrings(sparse.dims, std::move(words));
  }
  const Tensor::View values(sparse.values);
  return Tensor::build(type, sparse.dims, [&](llvm::MutableArrayRef<char> bytes) {
    std::ranges::fill(bytes, 0);
    for (auto [index, position] : llvm::enumerate(*positions))
      llvm::copy(values.bytes().substr(index * width, width), bytes.begin() + position * width);
  });
}

struct Densify : GraphPass {
  static constexpr PassInfo info{"densify", "Turn sparse constants into dense ones"};

  static Error densify(Value &value, const SparseTensor &sparse, PassContext &context) {
    auto dense = denseOf(sparse);
    if (!dense)
      return inContext(dense.takeError(), "", quote(value.name()) + ": ");
    return context.rewriteOrFail(info.name, [&](Rewriter &rewriter) {
      if (value.statedType().kind() == Type::Kind::SparseTensor)
        rewriter.stateType(value, dense->type());
      if (Node *constant = value.producer()) {
        rewriter.insertBefore(*constant);
        rewriter.replace(*constant, rewriter.create("Constant", {}, Attribute::ofTensor("value", *dense)));
      } else {
        rewriter.setInitializer(value, *dense);
      }
      return rewriter.done();
    });
  }

  Error run(Graph &graph, PassContext &context) override {
    for (Value *value : graph.initializers())
      if (Error error =
              value->sparseInitializer() ? densify(*value, *value->sparseInitializer(), context) : Error::success())
        return error;
    for (Node &node : graph.nodes())
      if (const Attribute *value = isOp(node, "Constant") ? node.attribute("sparse_value") : nullptr;
          value && !value->sparseTensors().empty())
        if (Error error = densify(*node.result(), value->sparseTensors()[0], context))
          return error;
    return Error::success();
  }
};

} // namespace

void registerDensify(Registry &registry) { registry.addPass<Densify>(); }

} // namespace onnxopt
