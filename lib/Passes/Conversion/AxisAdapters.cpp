// Adapters of the operators whose axes, sizes or indices are given in other ways in other opsets.
#include "Conversion/Adapters.h"

namespace onnxopt {

using namespace builders;

namespace {

using ops::Change;
using Values = SmallVector<Value *>;

/// Nothing if the new opset needs them counted from the front, and the rank is unknown.
std::optional<Integers> axesFor(const Move &move, ArrayRef<int64_t> axes, int64_t rank) {
  const bool hasNegative = llvm::any_of(axes, [](int64_t axis) { return axis < 0; });
  return hasNegative && move.to < 11 ? normalizeAxes(axes, rank) : Integers(axes);
}

bool changesForm(const Move &move) {
  return move.crosses(Change::Operands) || move.goesBelow(Change::NegativeAxes);
}

/// A Softmax across several axes becomes one along the last axis of a reshaped operand.
Conversion softmaxOfJoinedAxes(const Move &move, int64_t written) {
  const Type type = move.typeOf(0);
  const std::string op = move.node->opType().str();
  const auto first = normalizeAxis(written, type.rank());
  const auto joined = first ? constants(type.shape().drop_front(*first)) : std::nullopt;
  if (joined && !llvm::is_contained(*joined, 0)) {
    // A 0 in a target keeps a length, even one that is 0.
    Integers there(*first, 0), back(*first, 0);
    there.push_back(product(type.shape().drop_front(*first)).lowerBound());
    back.append(*joined);
    return move.single([=](Editor &editor, Value *data) {
      Value *rows = editor.create("Reshape", {data, editor.int64s(there)});
      return editor.create("Reshape", {editor.create(op, rows, Attribute::ofInt("axis", -1)), editor.int64s(back)});
    });
  }
  SmallVector<Attribute> keepsZeros;
  if (move.to >= 14)
    keepsZeros.push_back(Attribute::ofInt("allowzero", 1));
  else if (type.numElements().lowerBound() < 1)
    move.context->warn(move.node->describe() + " becomes a Reshape that takes empty tensors only from opset 14 on");
  return move.single([=](Editor &editor, Value *data) {
    Value *rows = editor.create("Flatten", data, Attribute::ofInt("axis", written));
    rows = editor.create(op, rows, Attribute::ofInt("axis", -1));
    return editor.create("Reshape", {rows, editor.create("Shape", data)}, keepsZeros);
  });
}

} // namespace

Expected<Conversion> adaptSoftmax(const Move &move) {
  if (!move.crosses(Change::OneAxis))
    return adaptAnyNode(move);
  const auto view = ops::Softmax::match(*move.node);
  const int64_t rank = move.typeOf(0).rank();
  if (!view || (rank < 0 && move.to < 11))
    return fail("its axis is not known");
  auto alongLast = [op = move.node->opType().str(), last = move.to < 11 ? rank - 1 : -1](Editor &editor,
                                                                                         Value *data) {
    return editor.create(op, data, Attribute::ofInt("axis", last));
  };
  if (view->isAlongLast(rank))
    return move.single(alongLast);
  if (view->spansFollowingAxes)
    return softmaxOfJoinedAxes(move, view->writtenAxis);
  const auto axis = normalizeAxis(view->writtenAxis, rank);
  if (!axis)
    return fail("the rank of its operand is unknown");
  Integers perm = allAxes(rank);
  std::swap(perm[*axis], perm.back());
  return move.single([=](Editor &editor, Value *data) {
    return ops::Transpose::build(editor, alongLast(editor, ops::Transpose::build(editor, data, perm)), perm);
  });
}

/// With `axis`, the second operand lines up with that axis of the first, so it needs axes of length 1 at its end.
/// Their number is computed in the graph, since early opsets have no shape rules. It folds to a constant.
Expected<Conversion> adaptOldBroadcast(const Move &move) {
  const int64_t axis = move.node->intAttribute("axis", -1);
  return Conversion([move, axis](Editor &editor) {
    Values operands(move.node->operands());
    if (axis >= 0 && move.node->intAttribute("broadcast", 0) != 0) {
      Value *shape = editor.create("Shape", operands[1]);
      Value *rank = editor.create("Shape", editor.create("Shape", operands[0]));
      Value *end = editor.create("Add", {editor.create("Shape", shape), editor.int64s(axis)});
      Value *ones = editor.create("Tile", {editor.int64s(1), editor.create("Sub", {rank, end})});
      operands[1] = editor.create(
          "Reshape", {operands[1], editor.create("Concat", {shape, ones}, Attribute::ofInt("axis", 0))});
    }
    return move.rebuild(editor, operands, {}, {"axis", "broadcast", "consumed_inputs"});
  });
}

Expected<Conversion> adaptGather(const Move &move) {
  const Tensor indices = constantOf(move.node->operand(1));
  auto isNegative = [](int64_t index) { return index < 0; };
  if (!move.goesBelow(Change::NegativeAxes) || !indices || llvm::none_of(indices.integers(), isNegative))
    return adaptAnyNode(move);
  const auto axis = normalizeAxis(move.node->intAttribute("axis", 0), move.typeOf(0).rank());
  if (!axis)
    return fail("a negative index needs opset 11, and the rank is unknown");
  const auto length = move.typeOf(0).dim(*axis).constant();
  Integers numbers, wraps;
  for (int64_t index : indices.integers()) {
    numbers.push_back(index < 0 ? index + length.value_or(0) : index);
    wraps.push_back(index < 0 ? 1 : 0);
  }
  return Conversion([=](Editor &editor) {
    Value *data = move.node->operand(0),
          *positions = editor.constant(Tensor::int64s(numbers).reshaped(indices.dims()));
    if (!length) {
      Value *last = editor.create(
          "Gather", {editor.create("Shape", data), editor.constant(Tensor::int64s(*axis).reshaped({}))});
      Value *shifts = editor.create("Mul", {last, editor.constant(Tensor::int64s(wraps).reshaped(indices.dims()))});
      positions = editor.create("Add", {positions, shifts});
    }
    return move.rebuild(editor, {data, positions}, Attribute::ofInt("axis", *axis));
  });
}

Expected<Conversion> adaptReduction(const Move &move) {
  if (!changesForm(move))
    return move.same();
  const auto view = ops::Reduce::match(*move.node);
  if (!view)
    return fail("its axes are not constant, or it reduces none");
  const auto axes = axesFor(move, view->writtenAxes, move.typeOf(0).rank());
  if (!axes)
    return fail("a negative axis needs opset 11, and the rank is unknown");
  return move.single(
      [op = move.node->opType().str(), axes, keepDims = view->keepDims](Editor &editor, Value *data) {
        if (axes->empty())
          return editor.create(op, data, Attribute::ofInt("keepdims", keepDims ? 1 : 0));
        return ops::Reduce::build(editor, op, data, *axes, keepDims);
      });
}

Expected<Conversion> adaptReshape(const Move &move) {
  if (!move.goesBelow(14) || move.node->intAttribute("allowzero", 0) == 0)
    return move.same();
  Shapes &shapes = move.context->shapes();
  const Shape *target = shapes.contentsOf(move.node->operand(1));
  if (target && llvm::all_of(*target, [](const Dim &dim) { return provablyDifferent(dim, 0); }))
    return move.same({}, StringRef("allowzero"));
  const Type &result = shapes.typeOf(move.node->result());
  if (const auto numbers = result.hasRank() ? constantTarget(move.typeOf(0), result.shape()) : std::nullopt)
    return move.single([numbers](Editor &editor, Value *data) {
      return editor.create("Reshape", {data, editor.int64s(*numbers)});
    });
  if (result.numElements().is(0))
    return fail("a target length of 0 needs opset 14");
  move.context->warn("Reshape loses allowzero, so empty tensors may be treated otherwise");
  return move.same({}, StringRef("allowzero"));
}

Expected<Conversion> adaptShape(const Move &move) {
  const ops::Slice::Range range{0, move.node->intAttribute("start", 0), move.node->intAttribute("end", INT32_MAX),
                                1};
  if (!move.goesBelow(15) || (range.start == 0 && !move.node->attribute("end")))
    return move.same();
  return move.single([range](Editor &editor, Value *data) {
    return ops::Slice::build(editor, editor.create("Shape", data), range);
  });
}

Expected<Conversion> adaptSlice(const Move &move) {
  if (!changesForm(move))
    return move.same();
  auto view = ops::Slice::match(*move.node);
  if (!view) {
    const auto axes = move.node->operand(3) ? constantIntegers(move.node->operand(3)) : Integers();
    if (move.crosses(Change::Operands) || !axes || axesFor(move, *axes, -1) != axes)
      return fail("its bounds are not constant, or an axis may be negative");
    return move.same();
  }
  for (ops::Slice::Range &range : view->ranges) {
    const auto axis = axesFor(move, range.axis, move.typeOf(0).rank());
    if (!axis || (move.to < 10 && range.step != 1))
      return fail("it has a step or a negative axis");
    range.axis = axis->front();
  }
  return move.single(
      [ranges = view->ranges](Editor &editor, Value *data) { return ops::Slice::build(editor, data, ranges); });
}

Expected<Conversion> adaptSplit(const Move &move) {
  const Node &node = *move.node;
  const auto axis = axesFor(move, node.intAttribute("axis", 0), move.typeOf(0).rank());
  if (!axis)
    return fail("a negative axis needs opset 11, and the rank is unknown");
  const bool listsSizes = node.operand(1) || node.attribute("split");
  if (!listsSizes && move.from < 18 && move.to >= 18)
    return move.same(Attribute::ofInt("num_outputs", std::ssize(node.results())));
  // From opset 18 on, the last of the parts may be shorter.
  const bool needsSizes = listsSizes ? move.crosses(Change::Operands) : move.goesBelow(Change::Meaning);
  if (!needsSizes)
    return adaptAnyNode(move);
  Integers sizes(node.intsAttribute("split"));
  if (!node.attribute("split")) {
    const auto lengths = llvm::map_to_vector(node.results(), [&](const Value *result) {
      return move.context->shapes().typeOf(result).dim(axis->front());
    });
    if (!listsSizes && llvm::all_of(lengths, [&](const Dim &length) { return provablyEqual(length, lengths[0]); }))
      return move.same(Attribute::ofInt("axis", axis->front()), StringRef("num_outputs"));
    const auto numbers = listsSizes ? constantIntegers(node.operand(1)) : constants(lengths);
    if (!numbers)
      return fail("the sizes of its parts are not constant");
    sizes = *numbers;
  }
  return Conversion([=](Editor &editor) {
    return Values(ops::Split::build(editor, move.node->operand(0), axis->front(), sizes).results());
  });
}

Expected<Conversion> adaptSqueeze(const Move &move) {
  if (!changesForm(move) || (!move.node->operand(1) && !move.node->attribute("axes")))
    return move.same();
  std::optional<Integers> axes;
  if (const auto view = ops::Squeeze::match(*move.node))
    axes = axesFor(move, view->axes, move.typeOf(0).rank());
  if (const auto view = ops::Unsqueeze::match(*move.node))
    axes = axesFor(move, view->axes, move.context->shapes().rankOf(view->result()));
  if (!axes)
    return fail("its axes are not constant, or count from the end of an unknown rank");
  const auto build = move.node->opType() == "Squeeze" ? ops::Squeeze::build : ops::Unsqueeze::build;
  return move.single([build, axes](Editor &editor, Value *data) { return build(editor, data, *axes); });
}

Expected<Conversion> adaptTopK(const Move &move) {
  if (!move.crosses(Change::Operands))
    return adaptAnyNode(move);
  if (move.to > move.from)
    return Conversion([move](Editor &editor) {
      Value *count = editor.int64s(move.node->intAttribute("k", 0));
      return move.rebuild(editor, {move.node->operand(0), count}, {}, StringRef("k"));
    });
  const auto count = constantIntegers(move.node->operand(1));
  const auto axis = axesFor(move, move.node->intAttribute("axis", -1), move.typeOf(0).rank());
  if (!count || count->size() != 1 || !axis)
    return fail("its count is not constant, or the rank is unknown");
  return Conversion([=](Editor &editor) {
    return move.rebuild(editor, move.node->operand(0),
                        {Attribute::ofInt("k", count->front()), Attribute::ofInt("axis", axis->front())});
  });
}

/// The axis of a DFT is an attribute that defaults to 1, and from opset 20 on an operand that defaults to -2.
Expected<Conversion> adaptTransform(const Move &move) {
  if (!move.crosses(Change::Operands))
    return move.same();
  if (move.to > move.from)
    return Conversion([move](Editor &editor) {
      Value *axis = editor.constant(Tensor::int64s(move.node->intAttribute("axis", 1)).reshaped({}));
      return move.rebuild(editor, {move.node->operand(0), move.node->operand(1), axis}, {}, StringRef("axis"));
    });
  const auto axis = move.node->operand(2) ? constantIntegers(move.node->operand(2)) : Integers{-2};
  if (!axis || axis->size() != 1)
    return fail("its axis is not constant");
  return Conversion([=](Editor &editor) {
    return move.rebuild(editor, {move.node->operand(0), move.node->operand(1)},
                        Attribute::ofInt("axis", axis->front()));
  });
}

} // namespace onnxopt
