// Rewrites that save arithmetic, though not always nodes: two linear layers as one, and no Resize to the same size.
#include "Patterns/Families.h"

namespace onnxopt {

using namespace builders;

namespace {

/// A Conv, a Gemm or a MatMul of float32 or double, with constant weights and with any bias that is added after it.
struct BiasedLayer : ops::ConstantLayer {
  /// Declines unless `value` is such a one's result.
  static BiasedLayer giving(Value *value, Rewriter &rewriter) {
    Node *node = producerOf(value);
    Term added;
    if (node && isOp(*node, "Add")) {
      const unsigned side = constantOf(node->operand(1)) ? 1 : 0;
      added = {rewriter, node->operand(side)};
      require(added.tensor() && added.rank() == 1 && node->operand(1 - side)->hasOneUse());
      node = producerOf(node->operand(1 - side), "MatMul");
    }
    require(node && !isOp(*node, "ConvTranspose") && &node->graph() == &rewriter.graph());
    const ops::ConstantLayer layer = required(ops::ConstantLayer::match(*node));
    require(layer.groups == 1 && !layer.transposesData && bitWidth(layer.weightTensor.elementType()) >= 32);
    require(!added || added.staticLength(0) == layer.outputChannels());
    return {layer, &rewriter, added ? added.tensor().reals() : required(layer.biasPerChannel())};
  }

  /// [outputs, inputs, taps...]
  Term filters() const {
    const Term own = Term(*rewriter, weight()) * productFactor;
    return weightOutputAxis == 0 ? own : own.transpose({1, 0});
  }
  Term biases() const { return Term(*rewriter, weight()).numbers(outputChannels(), numbers); }
  ArrayRef<int64_t> kernel() const { return weightTensor.dims().drop_front(2); }
  ops::Window window() const {
    const ops::Window own = required(ops::Window::of(*node, std::ssize(kernel())));
    require(!own.same, "its padding depends on the lengths");
    return own;
  }

  /// This layer, with other filters and biases.
  Value *with(const Term &filters, const Term &biases) const {
    auto folded = [&](const Term &x) {
      const Tensor tensor = computeConstant(x.value(), *rewriter);
      require(tensor && llvm::all_of(tensor.reals(), [](double number) { return std::isfinite(number); }),
              "the merged weights are not finite");
      return Term(*rewriter, rewriter->constant(tensor));
    };
    const Term x(*rewriter, data()), bias = folded(biases), needed = bias.tensor().splat() == 0 ? Term() : bias;
    if (isConvolution)
      return Site(*node, *rewriter).same({x, folded(filters), needed})[0].value();
    return plusOptional(op("MatMul", {x, folded(filters.transpose({1, 0}))}), needed).value();
  }

  Rewriter *rewriter;
  std::vector<double> numbers; ///< Of the bias.
};

// second(first(x)), if the product of their weights is smaller than the two. A second Conv must be pointwise.
Outcome mergeInRow(Node &root, Rewriter &rewriter) {
  const BiasedLayer second = BiasedLayer::giving(root.result(), rewriter),
                    first = BiasedLayer::giving(second.data(), rewriter);
  require(first.isConvolution == second.isConvolution && second.data()->hasOneUse() &&
          first.outputChannels() == second.inputChannels());
  if (second.isConvolution)
    require(productOf(second.kernel()) == 1 && productOf(second.window().strides) == 1 &&
                sumOf(second.window().pads) == 0,
            "the second Conv is not pointwise");
  const int64_t middle = first.outputChannels(), outputs = second.outputChannels();
  const int64_t terms = first.weightTensor.numElements() / middle;
  require(outputs * terms < middle * (terms + outputs), "one layer would take more arithmetic than the two");

  const Term mixing = second.filters().reshape({outputs, middle});
  Lengths dims = first.filters().lengths();
  dims[0] = outputs;
  const Term filters = op("MatMul", {mixing, first.filters().reshape({middle, terms})}).reshape(dims);
  return rewriter.replaceWith(first.with(filters, op("MatMul", {mixing, first.biases()}) + second.biases()));
}

/// The filters of `small`, padded to those of `large`, so that they read the same pixels as before.
Term filtersWithin(const BiasedLayer &small, const BiasedLayer &large) {
  if (!small.isConvolution)
    return small.filters();
  const ops::Window inner = small.window(), outer = large.window();
  const size_t numAxes = large.kernel().size();
  Integers padding(2 * (numAxes + 2));
  for (const size_t axis : llvm::seq(numAxes)) {
    const int64_t step = outer.dilations[axis], spare = large.kernel()[axis] - small.kernel()[axis];
    const int64_t before = outer.pads[axis] - inner.pads[axis],
                  after = outer.pads[numAxes + axis] - inner.pads[numAxes + axis];
    require(inner.strides[axis] == outer.strides[axis] &&
                (small.kernel()[axis] == 1 || inner.dilations[axis] == step) && before >= 0 && after >= 0 &&
                before % step == 0 && before + after == spare * step,
            "the windows of one Conv do not lie within those of the other");
    padding[2 + axis] = before / step;
    padding[numAxes + 4 + axis] = after / step;
  }
  return small.filters().pad(padding);
}

// a(x) + b(x)
Outcome mergeSideBySide(Node &add, Rewriter &rewriter) {
  require(add.operand(0)->hasOneUse() && add.operand(1)->hasOneUse());
  BiasedLayer large = BiasedLayer::giving(add.operand(0), rewriter),
              small = BiasedLayer::giving(add.operand(1), rewriter);
  require(large.data() == small.data() && large.isConvolution == small.isConvolution &&
          large.outputChannels() == small.outputChannels() && large.kernel().size() == small.kernel().size());
  if (small.weightTensor.numElements() > large.weightTensor.numElements())
    std::swap(large, small);
  return rewriter.replaceWith(
      large.with(large.filters() + filtersWithin(small, large), large.biases() + small.biases()));
}

// A table of positions that is resized to fit the picture mostly has that size already.
Outcome skipResizeToSameSize(const ops::Resize &resize, Rewriter &rewriter) {
  const Site site(*resize.node, rewriter);
  const Tensor table = site[0].tensor();
  const Term sizes = site[3], given = sizes ? sizes : site[resize.scalesOperand];
  require(table && given && !given.tensor() && rewriter.graph().isMain());
  require(!resize.crops && !resize.keepsAspectRatio &&
              site.text("coordinate_transformation_mode", "") != "tf_half_pixel_for_nn",
          "it moves the pixels even at the same size");
  const Integers axes = required(resize.axes(table.rank()));
  const Integers own = llvm::map_to_vector(axes, [&](int64_t axis) { return table.dims()[axis]; });
  const Term isSame = op("Equal", {given, sizes ? site.indices(std::ssize(own), own) : given.number(1)});
  const Term isWhollySame = isSame.cast(ElementType::Int32).reduce("ReduceMin", 0).cast(ElementType::Bool);
  Node &choice = rewriter.createNode("", "If", isWhollySame.value());
  for (const bool skips : {true, false}) {
    Graph &branch = rewriter.addBody(choice, skips ? "then_branch" : "else_branch");
    rewriter.insertAtEnd(branch);
    const Term result = skips ? op("Identity", site[0]) : site.same(site.operands())[0];
    rewriter.addOutput(branch, *result.value(), Type::tensor(table.elementType(), Shape(table.rank())));
  }
  return rewriter.replaceWith(choice);
}

} // namespace

void registerLessWork(Registry &registry) {
  registry.addPatterns(
      "less-work",
      {pickedOnly(),
       Pattern("merge-layers-in-row", "Two linear layers in a row -> one, if that takes less arithmetic",
               "Conv Gemm MatMul", unlessRoundingMatters(mergeInRow))
           .allowGrowth(),
       Pattern("merge-layers-side-by-side", "The sum of two linear layers of one input -> one", "Add",
               unlessRoundingMatters(mergeSideBySide))
           .allowGrowth(),
       Pattern("skip-resize-to-same-size", "Put an If around the Resize of a constant, for the size that it has",
               "Resize", skipResizeToSameSize)
           .allowGrowth()});
}

} // namespace onnxopt
