#include "Opsets/Adapters.h"

namespace onnxopt {
namespace {

using Values = SmallVector<Value *>;

class Adapter {
public:
  Adapter(Node &node, int64_t to, PassContext &context)
      : node(node), op(node.opType()), from(node.graph().opset()), to(to), context(context),
        type(context.shapes().typeOf(node.operand(0))) {}

  Expected<Conversion> find() {
    if (llvm::is_contained({"Softmax", "LogSoftmax", "Hardmax"}, op) && (from < 13) != (to < 13))
      return softmax();
    if ((op == "Upsample" || op == "Resize") && from <= 10 && to >= 11)
      return resize();
    if ((op == "Clip" || op == "Pad") && from >= 7 && (from < 11) != (to < 11))
      return op == "Clip" ? clip() : pad();
    if (to >= from)
      return Conversion();
    if (to < 11 && from >= 11 && node.attribute("axis") && node.intAttribute("axis", 0) < 0)
      return negativeAxis();
    if (op == "Reshape" && to < 14 && node.intAttribute("allowzero", 0) != 0)
      return reshape();
    if (op == "Shape" && to < 15 && from >= 15)
      return shape();
    if (op == "Constant" && to < 12 && !node.attribute("value"))
      return single([tensor = constantOf(node.result())](Editor &e, Node &) { return e.constant(tensor); });
    if (op == "Resize" && from >= 13 && to < 13 && to >= 11)
      return resizeWithAllOperands();
    return withLists();
  }

private:
  template <typename Build> Conversion single(const Build &build) const {
    return [build, &self = node](Editor &editor) { return Values{build(editor, self)}; };
  }

  /// Before opset 13 these span all axes from the given one on.
  Expected<Conversion> softmax() const {
    const int64_t written = node.intAttribute("axis", from < 13 ? 1 : -1), rank = type.rank();
    auto alongLast = [op = op.str(), last = to < 11 ? rank - 1 : -1](Editor &e, Value *data) {
      return e.create(op, data, Attribute::ofInt("axis", last));
    };
    if ((written == -1 && (rank > 0 || to >= 11)) || (rank > 0 && written == rank - 1))
      return single([=](Editor &e, Node &self) { return alongLast(e, self.operand(0)); });
    if (from < 13)
      return single([=](Editor &e, Node &self) {
        Value *rows = alongLast(e, e.create("Flatten", self.operand(0), Attribute::ofInt("axis", written)));
        return e.create("Reshape", {rows, e.create("Shape", self.operand(0))});
      });
    const auto axis = normalizeAxis(written, rank);
    if (!axis)
      return fail("the rank of its operand is unknown");
    Integers perm = allAxes(rank);
    std::swap(perm[*axis], perm.back());
    return single([=](Editor &e, Node &self) {
      return ops::Transpose::build(e, alongLast(e, ops::Transpose::build(e, self.operand(0), perm)), perm);
    });
  }

  /// The defaults of opset 11 place the samples differently.
  Expected<Conversion> resize() const {
    const Attribute *listed = node.attribute("scales");
    if (!listed && !node.operand(1))
      return Conversion();
    const Tensor scales = listed ? Tensor::ofReals(ElementType::Float, std::ssize(listed->floats()),
                                                   SmallVector<double>(listed->floats()))
                                 : constantOf(node.operand(1));
    const std::vector<double> factors = scales && scales.isNumeric() ? scales.reals() : std::vector<double>();
    const std::string mode = node.stringAttribute("mode", "nearest") == "nearest" ? "nearest" : "linear";
    const bool shrinks = llvm::any_of(factors, [](double factor) { return factor < 1; });
    if (mode == "nearest" && shrinks && llvm::any_of(factors, [](double factor) { return factor > 1; }))
      return fail("it rounds up along one axis and down along another");
    if (mode == "nearest" && op == "Resize" && !scales)
      context.warn(node.describe() + " is taken to enlarge; shrinking would round the other way");
    return single([=, isListed = listed != nullptr](Editor &e, Node &self) {
      Value *region = e.opset() < 13 ? e.constant(Tensor::ofReals(ElementType::Float, 0L, {})) : nullptr;
      return e.create("Resize", {self.operand(0), region, isListed ? e.constant(scales) : self.operand(1)},
                      {Attribute::ofString("coordinate_transformation_mode", "asymmetric"),
                       Attribute::ofString("mode", mode),
                       Attribute::ofString("nearest_mode", shrinks ? "ceil" : "floor")});
    });
  }

  Expected<Conversion> resizeWithAllOperands() const {
    if (node.intAttribute("antialias", 0) != 0 || node.attribute("axes") ||
        node.stringAttribute("keep_aspect_ratio_policy", "stretch") != "stretch" ||
        node.stringAttribute("coordinate_transformation_mode") == "half_pixel_symmetric")
      return fail("it uses attributes of opset 18 or later");
    return single([](Editor &e, Node &self) {
      Values operands(self.operands());
      operands.resize(std::max<size_t>(operands.size(), 3));
      for (size_t index : {1, 2})
        operands[index] =
            operands[index] ? operands[index] : e.constant(Tensor::ofReals(ElementType::Float, 0L, {}));
      return e.recreate(self, operands, {}, {"antialias", "keep_aspect_ratio_policy"}).result();
    });
  }

  Expected<Conversion> clip() const {
    const auto view = ops::Clip::match(node);
    if (!view || !isReal(type.elementType()))
      return fail("its bounds are not constant, or its type is not known to be real");
    return single([low = view->low, high = view->high, element = type.elementType()](Editor &e, Node &self) {
      return ops::Clip::build(e, self.operand(0), element, low, high);
    });
  }

  Expected<Conversion> pad() const {
    const auto view = ops::Pad::match(node);
    const auto pads = view ? view->pads(type.rank()) : std::nullopt;
    const std::string mode = node.stringAttribute("mode", "constant").str();
    const double fill = view ? view->fill.value_or(0) : 0;
    if (!pads || (mode == "constant" && !view->fill) || mode == "wrap" ||
        (fill != 0 && !isReal(type.elementType())))
      return fail("its amounts, mode or value have no counterpart");
    return single([=, element = type.elementType()](Editor &e, Node &self) {
      const Attribute how = Attribute::ofString("mode", mode);
      if (e.opset() < 11)
        return e.create(
            "Pad", self.operand(0),
            {how, Attribute::ofInts("pads", *pads), Attribute::ofFloat("value", static_cast<float>(fill))});
      Value *value = fill != 0 ? e.constant(Tensor::ofReals(element, {}, fill)) : nullptr;
      return e.create("Pad", {self.operand(0), e.int64s(*pads), value}, how);
    });
  }

  Expected<Conversion> negativeAxis() {
    const auto axis = normalizeAxis(node.intAttribute("axis", 0), type.rank());
    if (op == "Split")
      return split();
    if (!axis || !llvm::is_contained({"Concat", "Gather", "Flatten", "Softmax", "LogSoftmax", "Hardmax"}, op))
      return fail("a negative axis needs opset 11");
    return single([=](Editor &e, Node &self) {
      return e.recreate(self, self.operands(), Attribute::ofInt("axis", *axis)).result();
    });
  }

  Conversion reshape() const {
    const Shape *target = context.shapes().contentsOf(node.operand(1));
    if (!target || !llvm::all_of(*target, [](const Dim &dim) { return provablyDifferent(dim, 0); }))
      context.warn("Reshape loses allowzero, so empty tensors may be treated otherwise");
    return single([](Editor &e, Node &self) { return e.create("Reshape", self.operands()); });
  }

  Conversion shape() const {
    return single([](Editor &e, Node &self) {
      const ops::Slice::Range range{0, self.intAttribute("start", 0), self.intAttribute("end", INT32_MAX), 1};
      Value *whole = e.create("Shape", self.operand(0));
      return range.start == 0 && !self.attribute("end") ? whole : ops::Slice::build(e, whole, range);
    });
  }

  Expected<Conversion> split() const {
    const int64_t written = node.intAttribute("axis", 0),
                  axis = normalizeAxis(written, type.rank()).value_or(written);
    Integers sizes;
    for (Value *result : node.results()) {
      const auto size = context.shapes().typeOf(result).dim(axis).constant();
      if (!size)
        return to >= 13 && !node.attribute("num_outputs")
                   ? Conversion(
                         [&self = node](Editor &e) { return Values(e.recreate(self, self.operands()).results()); })
                   : Expected<Conversion>(fail("the sizes of its parts are not constant"));
      sizes.push_back(*size);
    }
    return Conversion([=, &self = node](Editor &e) {
      return Values(ops::Split::build(e, self.operand(0), axis, sizes).results());
    });
  }

  /// Lists that were operands become attributes.
  Expected<Conversion> withLists() const {
    auto inOlderForm = [&](ArrayRef<int64_t> axes, int64_t rank) {
      return to < 11 ? normalizeAxes(axes, rank) : Integers(axes);
    };
    std::optional<Integers> axes;
    if (op == "Split" && (node.operand(1) || node.attribute("num_outputs")))
      return split();
    if (const auto view = ops::Squeeze::match(node); view && (axes = inOlderForm(view->axes, type.rank())))
      return single([=](Editor &e, Node &self) { return ops::Squeeze::build(e, self.operand(0), *axes); });
    if (const auto view = ops::Unsqueeze::match(node);
        view && (axes = inOlderForm(view->axes, context.shapes().rankOf(node.result()))))
      return single([=](Editor &e, Node &self) { return ops::Unsqueeze::build(e, self.operand(0), *axes); });
    if (const auto view = ops::Reduce::match(node); view && (axes = inOlderForm(view->writtenAxes, type.rank())))
      return single([=, keep = view->keepDims](Editor &e, Node &self) {
        return axes->empty() ? e.create(self.opType(), self.operand(0), Attribute::ofInt("keepdims", keep ? 1 : 0))
                             : ops::Reduce::build(e, self.opType(), self.operand(0), *axes, keep);
      });
    if (auto view = to < 11 ? ops::Slice::match(node) : std::nullopt) {
      for (ops::Slice::Range &range : view->ranges)
        if ((range.axis = normalizeAxis(range.axis, type.rank()).value_or(range.axis)) < 0 ||
            (to < 10 && range.step != 1))
          return fail("it has a step or a negative axis");
      return single(
          [ranges = view->ranges](Editor &e, Node &self) { return ops::Slice::build(e, self.operand(0), ranges); });
    }
    const bool takesAxes = op == "Squeeze" || op == "Unsqueeze" || hasTrait(node, Trait::Reduction);
    if (takesAxes && node.operand(1) && to < (op.starts_with("Reduce") && op != "ReduceSum" ? 18 : 13))
      return fail("its axes are not constant");
    return Conversion();
  }

  Node &node;
  StringRef op;
  int64_t from, to;
  PassContext &context;
  Type type;
};

} // namespace

Expected<Conversion> adapterFor(Node &node, int64_t opset, PassContext &context) {
  return Adapter(node, opset, context).find();
}

} // namespace onnxopt
