// Concat(x, rows, columns) -> CoordConvAC(x), TensorRT's plugin, where `rows` and `columns` run from -1 to 1 along
// the height and the width. People compute them in many ways, so they are recognised by their values: they must
// depend on nothing but constants and the shape of x, and come out right at each of several sizes.
#include <onnxopt/Plugin.h>

#include <cmath>

using namespace onnxopt;

namespace {

constexpr int maxDepth = 40;
constexpr double tolerance = 1e-5;

/// Computes values as they are when x has a given shape.
class Trial {
public:
  Trial(const Type &x, Integers sizes, Shapes &shapes) : x(x), sizes(std::move(sizes)), shapes(shapes) {
    for (auto [dim, size] : llvm::zip(x.shape(), this->sizes))
      size = dim.constant().value_or(size);
  }

  /// Whether `channels`, joined, are the two planes of coordinates for each sample.
  bool yieldsCoordinates(ArrayRef<Value *> channels) {
    const int64_t height = sizes[2], width = sizes[3];
    int64_t first = 0;
    for (const Value *value : channels) {
      const Tensor tensor = valueOf(value);
      if (!tensor || !isReal(tensor.elementType()) || tensor.rank() != 4 ||
          tensor.dims().take_back(2) != ArrayRef(sizes).take_back(2))
        return false;
      for (auto [index, number] : llvm::enumerate(tensor.reals())) {
        const auto at = static_cast<int64_t>(index);
        const bool isRows = first + at / (height * width) % tensor.dims()[1] == 0;
        const int64_t position = isRows ? at / width % height : at % width, last = (isRows ? height : width) - 1;
        if (!(std::abs(number - (2.0 * position / last - 1)) < tolerance))
          return false;
      }
      first += tensor.dims()[1];
    }
    return first == 2;
  }

private:
  Tensor lengths(const Value *value) const {
    Integers numbers;
    for (const Dim &dim : shapes.contentsOf(value) ? *shapes.contentsOf(value) : Shape(1)) {
      const auto *same = llvm::find_if(x.shape(), [&](const Dim &own) { return provablyEqual(own, dim); });
      if (!dim.isConstant() && same == x.shape().end())
        return {};
      numbers.push_back(dim.isConstant() ? dim.lowerBound() : sizes[same - x.shape().begin()]);
    }
    return Tensor::int64s(numbers);
  }

  /// Null if it depends on anything else.
  Tensor valueOf(const Value *value, int depth = 0) {
    const Node *node = depth < maxDepth ? producerOf(value) : nullptr;
    if (!node || constantOf(value) || known.contains(value))
      return lookupOr(known, value, constantOf(value));
    if (node->opType() == "Shape")
      return lengths(value);
    known[value] = {};
    SmallVector<Tensor> operands;
    for (const Value *operand : node->operands())
      if (!operands.emplace_back(valueOf(operand, depth + 1)) && operand)
        return {};
    const auto results = llvm::expectedToOptional(evaluate(*node, operands));
    if (results && value == node->result() && !ops::has(*node, ops::Property::Random))
      known[value] = results->front();
    return known[value];
  }

  const Type &x;
  Integers sizes;
  Shapes &shapes;
  llvm::DenseMap<const Value *, Tensor> known;
};

Outcome fuseCoordinates(Node &concat, Rewriter &rewriter) {
  const Type x = rewriter.typeOf(concat.operand(0));
  if (x.rank() != 4 || matchers::axisOf(concat, 0, rewriter) != 1 || concat.operands().size() > 3)
    return rewriter.noMatch();
  for (const Integers &sizes : {Integers{1, 3, 4, 7}, Integers{2, 5, 9, 6}, Integers{3, 1, 33, 2}})
    if (!Trial(x, sizes, rewriter.shapes()).yieldsCoordinates(concat.operands().drop_front()))
      return rewriter.decline("what it appends are not the coordinates from -1 to 1");
  return rewriter.replaceWith(builders::customNode(rewriter, "trt.plugins.CoordConvAC", concat.operand(0)));
}

void inferShape(Inference &in) {
  if (const Type &x = in.type(0); in.requireRank(0, 4))
    in.setType(0, x.withShape({x.dim(0), x.dim(1) + 2, x.dim(2), x.dim(3)}));
}

struct FuseCoordConv : GraphPass {
  static constexpr PassInfo info{"example.fuse-coord-conv", "Replace hand-written CoordConv blocks by CoordConvAC",
                                 Numerics::Rounding};
  Error run(Graph &graph, PassContext &context) override {
    return applyPatterns(graph, Pattern("coord-conv", "", "Concat", fuseCoordinates), context);
  }
};

struct CoordConvRow {
  static void registerWith(Registry &registry) {
    const auto axes = ops::AxisRule::FirstOnly;
    registry.addRow({.domain = "trt.plugins", .opType = "CoordConvAC", .axes = axes, .inferShapes = inferShape});
  }
};

} // namespace

ONNXOPT_PLUGIN("coord-conv", "1.0.0", FuseCoordConv, CoordConvRow)
