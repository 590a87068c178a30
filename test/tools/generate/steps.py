"""Steps that make what the patterns of shrink match, and near misses."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from generate.builder import HUGE, STEPS, Builder, Value, step


@step(4)
def unary(b: Builder, x: Value) -> Value:
    op = b.random.choice(["Relu", "Neg", "Tanh", "Abs", "Sigmoid", "Identity", "Dropout"])
    return b.value(x.shape, op, x.name)


@step(1)
def cast(b: Builder, x: Value) -> Value:
    if b.chance(0.3):
        # Far from 0 and from a tie, so that rounding cannot tip a narrowing Cast either way.
        near = b.node("Add", b.node("Mul", b.node("Tanh", x.name), b.number(0.25)), b.number(2.5))
        narrow = b.node("Cast", near, to=b.random.choice([TensorProto.INT32, TensorProto.BOOL]))
        return b.value(x.shape, "Cast", narrow, to=helper.np_dtype_to_tensor_dtype(np.dtype(b.real)))
    wide = b.node("Cast", x.name, to=b.random.choice([TensorProto.DOUBLE, TensorProto.FLOAT]))
    return b.value(x.shape, "Cast", wide, to=helper.np_dtype_to_tensor_dtype(np.dtype(b.real)))


@step(6)
def with_constant(b: Builder, x: Value) -> Value:
    op = b.random.choice(["Add", "Sub", "Mul", "Mul", "Div", *(["Max", "Min"] if b.opset >= 8 else [])])
    shape = [1, *x.shape] if b.chance(0.05) and x.rank < 5 else b.narrowed(x.shape)
    other = b.number(b.numbers.uniform(0.5, 2, shape)) if op == "Div" else b.weight(*shape)
    operands = (other, x.name) if op != "Div" and b.chance(0.3) else (x.name, other)
    return b.value(np.broadcast_shapes(x.shape, shape), op, *operands)


@step(4)
def binary(b: Builder, x: Value) -> Value:
    def fits(v: Value) -> bool:
        return all(p == q or 1 in (p, q) for p, q in zip(v.shape[::-1], x.shape[::-1], strict=False))

    other = b.random.choice([v for v in b.values if fits(v)])
    op = b.random.choice(["Add", "Sub", "Mul", "Sum" if b.opset >= 8 else "Add"])
    return b.value(np.broadcast_shapes(x.shape, other.shape), op, x.name, other.name)


@step(2)
def expanded_operand(b: Builder, x: Value) -> Value | None:
    if b.opset < 9:
        return None
    if b.chance(0.4):
        fill = numpy_helper.from_array(np.array([b.random.choice([0, 1, 2.5])], b.real))
        wide = b.node("ConstantOfShape", b.target(x.shape), value=fill)
    else:
        wide = b.node("Expand", b.weight(*b.narrowed(x.shape)), b.target(x.shape))
    wide = b.node("Neg", wide) if b.chance(0.4) else wide
    return b.value(x.shape, b.random.choice(["Add", "Mul"]), x.name, wide)


@step(6)
def transpose(b: Builder, x: Value) -> Value | None:
    if x.rank < 2:
        return None
    last = x.rank - 1
    favourites = [[0, *range(2, x.rank), 1], [0, last, *range(1, last)], [*range(last - 1), last, last - 1]]
    perm = b.random.choice([*favourites, b.random.sample(range(x.rank), x.rank)])
    if b.chance(0.1):
        return b.value(x.shape[::-1], "Transpose", x.name)
    return b.value([x.shape[axis] for axis in perm], "Transpose", x.name, perm=perm)


@step(6)
def reshape(b: Builder, x: Value) -> Value:
    shape = list(x.shape) or [1]
    axis = b.random.randrange(len(shape))
    divisors = [d for d in range(1, shape[axis] + 1) if shape[axis] % d == 0]
    twins = [v.shape for v in b.values if math.prod(v.shape) == math.prod(shape) and v.rank]
    if twins and b.chance(0.4):
        shape = list(b.random.choice(twins))
    elif len(shape) < 5 and b.chance(0.5):
        shape[axis : axis + 1] = [part := b.random.choice(divisors), shape[axis] // part]
    else:
        shape[axis : axis + 2] = [math.prod(shape[axis : axis + 2])]
    literal = b.opset >= 14 and b.chance(0.3)
    target = [0 if not literal and x.shape[i : i + 1] == (d,) and b.chance(0.3) else d for i, d in enumerate(shape)]
    if b.chance(0.5):
        target[b.random.randrange(len(target))] = -1
    return b.value(shape, "Reshape", x.name, b.target(target), **({"allowzero": 1} if literal else {}))


@step(4)
def unit_axis(b: Builder, x: Value) -> Value | None:
    if (units := [axis for axis, d in enumerate(x.shape) if d == 1]) and b.chance(0.6):
        axis = b.random.choice(units)
        name = b.listed(13, "Squeeze", x.name, "axes", [b.spelt(axis, x.rank)])
        return Value(name, x.shape[:axis] + x.shape[axis + 1 :])
    axis = b.random.randrange(x.rank + 1)
    if x.rank and b.chance(0.2):
        return b.value((math.prod(x.shape[:axis]), math.prod(x.shape[axis:])), "Flatten", x.name, axis=axis)
    if x.rank > 4:
        return None
    name = b.listed(13, "Unsqueeze", x.name, "axes", [b.spelt(axis, x.rank + 1)])
    return Value(name, (*x.shape[:axis], 1, *x.shape[axis:]))


@step(2)
def expand(b: Builder, x: Value) -> Value | None:
    if b.opset < 8:
        return None
    target = [b.random.choice([1, 2, 3]) if d == 1 else b.random.choice([1, d]) for d in x.shape]
    return b.value(np.broadcast_shapes(x.shape, target), "Expand", x.name, b.target(target))


def resized(x: Value, axis: int, length: int) -> tuple[int, ...]:
    return (*x.shape[:axis], length, *x.shape[axis + 1 :])


def sliced(b: Builder, x: Value, axis: int, start: int, end: int, stride: int = 1) -> Value:
    shape = resized(x, axis, len(range(x.shape[axis])[start:end:stride]))
    if b.opset < 10:
        return b.value(shape, "Slice", x.name, starts=[start], ends=[end], axes=[axis])
    bounds = [b.length(n) if 0 < n < 50 and b.chance(0.3) else b.constant([n]) for n in (start, end)]
    return b.value(shape, "Slice", x.name, *bounds, b.constant([b.spelt(axis, x.rank)]), b.constant([stride]))


@step(4)
def cut(b: Builder, x: Value) -> Value | None:
    if not x.rank:
        return None
    axis = b.random.randrange(x.rank)
    length = x.shape[axis]
    start, end = b.random.choice([0, 0, 1, -1, -2]), b.random.choice([HUGE, length, 1, 2, -1, 2**31 - 1])
    stride = b.random.choice([1, 1, 1, 2]) if b.opset >= 10 else 1
    if b.opset >= 10 and b.chance(0.1):
        start, end, stride = b.random.choice([-1, length, 1]), b.random.choice([-HUGE, 0]), b.random.choice([-1, -2])
    if b.chance(0.3):
        indices = b.numbers.integers(-length if b.opset >= 11 else 0, length, b.random.choice([(), (), (1,), (2,)]))
        shape = x.shape[:axis] + np.shape(indices) + x.shape[axis + 1 :]
        return b.value(shape, "Gather", x.name, b.constant(indices), axis=b.spelt(axis, x.rank))
    return sliced(b, x, axis, start, end, stride) if len(range(length)[start:end:stride]) else None


@step(3)
def split_and_join(b: Builder, x: Value) -> Value | None:
    if not x.rank:
        return None
    axis = b.random.randrange(x.rank)
    length = x.shape[axis]
    parts = [v for v in b.values if v.rank == x.rank and resized(v, axis, 0) == resized(x, axis, 0)][-2:]
    if length > 1 and b.chance(0.7):
        seam = b.random.randrange(1, length)
        if b.chance(0.5):
            parts = [sliced(b, x, axis, 0, seam), sliced(b, x, axis, seam, HUGE)]
        else:
            sizes = [seam, length - seam]
            extra: dict[str, Any] = {} if b.opset >= 13 else {"split": sizes}
            names = b.nodes_with(2, "Split", x.name, *([] if extra else [b.constant(sizes)]), axis=axis, **extra)
            parts = [Value(name, resized(x, axis, size)) for name, size in zip(names, sizes, strict=True)]
        b.values += parts
        parts = [unary(b, part) or part if b.chance(0.2) else part for part in parts[:: b.random.choice([1, -1])]]
    shape = resized(x, axis, sum(part.shape[axis] for part in parts))
    return b.value(shape, "Concat", *(part.name for part in parts), axis=b.spelt(axis, x.rank))


def reduced(b: Builder, x: Value, op: str, axes: Sequence[int], keep: bool) -> Value:
    name = b.listed(13 if op == "ReduceSum" else 18, op, x.name, "axes", axes, keepdims=int(keep))
    return Value(name, tuple(1 if i in axes else d for i, d in enumerate(x.shape) if keep or i not in axes))


@step(3)
def reduction(b: Builder, x: Value) -> Value | None:
    if not x.rank:
        return None
    axes = b.random.sample(range(x.rank), b.random.choice([1, 1, min(2, x.rank)]))
    if b.chance(0.25):
        return b.value(x.shape, "Softmax", x.name, axis=b.spelt(axes[0], x.rank))
    op = b.random.choice(["ReduceSum", "ReduceSum", "ReduceMean", "ReduceMax", "ReduceL1", "ReduceSumSquare"])
    return reduced(b, x, op, axes, b.chance(0.5))


@step(4)
def product(b: Builder, x: Value) -> Value | None:
    if x.rank < 2:
        return None
    columns = b.random.choice([1, 2, 4, x.shape[-1]])
    if x.rank == 2 and b.chance(0.5):
        flip = b.chance(0.5)
        weight = b.weight(*(x.shape[1], columns)[:: -1 if flip else 1])
        scales = {name: b.random.choice([1.0, 1.0, 0.5]) for name in ("alpha", "beta")}
        bias = b.weight(*b.narrowed((x.shape[0], columns)))
        return b.value((x.shape[0], columns), "Gemm", x.name, weight, bias, transB=int(flip), **scales)
    others = [v for v in b.values if v.rank > 1 and v.shape[-2] == x.shape[-1] and v.shape[:-2] in ((), x.shape[:-2])]
    if others and b.chance(0.5):
        other = b.random.choice(others)
        return b.value((*x.shape[:-1], other.shape[-1]), "MatMul", x.name, other.name)
    result = b.value((*x.shape[:-1], columns), "MatMul", x.name, b.weight(x.shape[-1], columns))
    if b.chance(0.6):
        return result
    wide = [b.random.choice([1, 3]) if d == 1 else d for d in (1, *result.shape)][b.random.choice([0, 1, 1, 2]) :]
    return b.value(np.broadcast_shapes(result.shape, wide), "Add", result.name, b.weight(*wide))


@step(2)
def pad(b: Builder, x: Value) -> Value | None:
    if x.rank < 3:
        return None
    pads = [b.random.choice([0, 1]) if i % x.rank > 1 or b.chance(0.1) else 0 for i in range(2 * x.rank)]
    shape = tuple(d + pads[i] + pads[i + x.rank] for i, d in enumerate(x.shape))
    padded = Value(b.listed(11, "Pad", x.name, "pads", pads), shape)
    return window(b, padded) or padded if b.chance(0.7) else padded


@step(4)
def window(b: Builder, x: Value) -> Value | None:
    if x.rank not in (3, 4) or b.real is not np.float32:
        return None
    kernel = [b.random.randint(1, min(d, 3)) for d in x.shape[2:]]
    strides = [b.random.choice([1, 1, 2]) for _ in kernel]
    pads = [b.random.choice([0, 0, k - 1]) for k in kernel]
    common = {"kernel_shape": kernel, "strides": strides, "pads": pads * 2}
    geometry = list(zip(x.shape[2:], kernel, strides, pads, strict=True))
    lengths = [(d + 2 * p - k) // s + 1 for d, k, s, p in geometry]
    if b.chance(0.25):
        return b.value((*x.shape[:2], *lengths), b.random.choice(["MaxPool", "AveragePool"]), x.name, **common)
    groups = b.random.choice([g for g in (1, 1, 2, x.shape[1]) if x.shape[1] % g == 0])
    channels = groups * b.random.choice([1, 2])
    op, weight = "Conv", (channels, x.shape[1] // groups, *kernel)
    if b.chance(0.25):
        op, weight = "ConvTranspose", (x.shape[1], channels // groups, *kernel)
        lengths = [(d - 1) * s + k - 2 * p for d, k, s, p in geometry]
    bias = [b.weight(channels)] if b.chance(0.5) else []
    return b.value((x.shape[0], channels, *lengths), op, x.name, b.weight(*weight), *bias, group=groups, **common)


@step(2)
def batch_norm(b: Builder, x: Value) -> Value | None:
    if x.rank < 2:
        return None
    statistics = [*(b.weight(x.shape[1]) for _ in range(3)), b.number(b.numbers.uniform(0.5, 2, x.shape[1]))]
    return b.value(x.shape, "BatchNormalization", x.name, *statistics, epsilon=0.1)


@step(2)
def spelt_out(b: Builder, x: Value) -> Value | None:
    def nearly(number: float) -> str:
        return b.number(number * 1.1 if b.chance(0.1) else number)

    if not x.rank or b.real is np.float64:
        return None
    kind = b.random.randrange(4)
    if kind == 3:
        axes = [b.random.randrange(x.rank)]
        powers = b.value(x.shape, "Exp", b.node("Sub", x.name, reduced(b, x, "ReduceMax", axes, True).name))
        return b.value(x.shape, "Div", powers.name, reduced(b, powers, "ReduceSum", axes, True).name)
    if kind == 0 and b.opset >= 9:
        gate = b.node("Add", b.node("Erf", b.node("Div", x.name, nearly(2**0.5))), nearly(1))
        if x.rank < 5 and b.chance(0.2):
            return b.value(
                (1, *x.shape), "Mul", b.node("Mul", x.name, gate), b.number(np.full([1] * (x.rank + 1), 0.5))
            )
        return b.value(x.shape, "Mul", b.node("Mul", x.name, gate), nearly(0.5))
    if kind == 1 and b.opset >= 11:
        gate = b.node("Clip", b.node("Add", x.name, nearly(3)), b.number(0), nearly(6))
        return b.value(x.shape, "Div", b.node("Mul", x.name, gate), nearly(6))
    axes = [x.rank - 1 if b.chance(0.8) else 0]
    if b.chance(0.7):
        x = b.value(x.shape, "Sub", x.name, reduced(b, x, "ReduceMean", axes, True).name)
    variance = reduced(b, b.value(x.shape, "Pow", x.name, b.number(2)), "ReduceMean", axes, True)
    return b.value(x.shape, "Div", x.name, b.node("Sqrt", b.node("Add", variance.name, b.number(0.5))))


def body_of(b: Builder, x: Value, inputs: Sequence[str] = ()) -> tuple[onnx.GraphProto, Value]:
    """A few steps from `x`, in a graph of their own. With `inputs` they keep the shape, as a loop needs."""
    outer, visible = b.nodes, list(b.values)
    b.nodes = []
    b.values.append(x)
    result = x
    for _ in range(2):
        after = b.random.choice(STEPS)(b, result)
        result = after if after and after.shape == x.shape else result
    results = [b.node("Identity", name) for name in (*inputs[1:2], result.name)]
    real = helper.np_dtype_to_tensor_dtype(np.dtype(b.real))
    types: list[tuple[int, list[int] | None]] = [(TensorProto.INT64, []), (TensorProto.BOOL, []), (real, None)]
    arguments = [helper.make_tensor_value_info(name, *type_) for name, type_ in zip(inputs, types, strict=False)]
    outputs = [
        helper.make_tensor_value_info(n, *type_) for n, type_ in zip(results, types[-len(results) :], strict=True)
    ]
    graph = helper.make_graph(b.nodes, b.fresh(), arguments, outputs)
    b.nodes, b.values = outer, visible
    return graph, result


@step(2)
def control_flow(b: Builder, x: Value) -> Value | None:
    if b.opset < 11 or b.count > 90:
        return None
    if b.chance(0.4):
        inputs = [b.fresh() for _ in range(3)]
        body, _ = body_of(b, Value(inputs[2], x.shape), inputs)
        return b.value(x.shape, "Loop", b.constant(b.random.randrange(3)), b.constant(True, bool), x.name, body=body)
    condition = b.node(b.random.choice(["Equal", "Less"]), b.length(2), b.length(b.random.choice([1, 2, 3])))
    condition = b.node("Not", condition) if b.chance(0.3) else condition
    return b.value(x.shape, "If", condition, then_branch=body_of(b, x)[0], else_branch=body_of(b, x)[0])
