"""Steps on which a small mistake shows: integers of every width, jumps, and operators that ONNX defines by others."""

from __future__ import annotations

from typing import Any

import numpy as np
import onnx
from onnx import helper

from generate.builder import Builder, Value, step

INTEGERS = [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64]
ACTIVATIONS = "Celu Elu Gelu HardSigmoid HardSwish LeakyRelu Mish Selu Softplus Softsign Swish LogSoftmax".split()  # noqa: SIM905


def cast_to(b: Builder, name: str, dtype: type) -> str:
    return b.node("Cast", name, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


@step(2)
def through_integers(b: Builder, x: Value) -> Value | None:
    """Arithmetic that wraps around, on whole numbers that no rounding of `x` can change."""
    if b.opset < 14:
        return None
    dtype: Any = b.random.choice(INTEGERS)
    limits = np.iinfo(dtype)
    numbers = [0, 1, 2, 3, 7, 100, limits.max, limits.max - 1, max(limits.min + 1, 0), max(limits.min, -3)]
    start = np.array([b.random.choice(numbers) for _ in range(int(np.prod(x.shape[-1:])))], dtype)
    zeros = cast_to(b, b.node("Mul", b.node("Tanh", x.name), b.number(0.25)), dtype)
    name = b.node("Add", zeros, b.constant(start.reshape(x.shape[-1:]), dtype))
    for _ in range(b.random.randint(1, 4)):
        op = b.random.choice(["Add", "Sub", "Mul", "Div", "Mod", "Max", "Min", "Cast"])
        if op == "Cast":
            name = cast_to(b, cast_to(b, name, b.random.choice(INTEGERS)), dtype)
        else:
            name = b.node(op, name, b.constant(b.random.choice(numbers[1:]), dtype))
    small = cast_to(b, b.node("Mod", name, b.constant(5, dtype)), b.real)
    return b.value(x.shape, "Add", x.name, small)


@step(2)
def jump(b: Builder, x: Value) -> Value | None:
    """Floor and the like of a length times a ratio, where the product is whole only if it is rounded as written."""
    if b.opset < 9 or not x.rank:
        return None
    factor, divisor = b.random.choice([3, 7, 49, 160]), b.random.choice([3, 7, 49, 441])
    size = b.random.choice(x.shape)
    whole = b.node("Mul", b.length(size), b.constant([divisor]))
    ratio = b.node(
        "Div",
        b.node("Mul", cast_to(b, whole, np.float32), b.constant(factor, np.float32)),
        b.constant(divisor, np.float32),
    )
    rounded = b.node(b.random.choice(["Floor", "Ceil"]), ratio)
    return b.value(
        x.shape, "Add", x.name, cast_to(b, b.node("Sub", rounded, b.constant(size * factor, np.float32)), b.real)
    )


@step(2)
def selection(b: Builder, x: Value) -> Value | None:
    if b.opset < 9:
        return None
    test = b.node(b.random.choice(["Less", "Greater"]), x.name, b.weight(*b.narrowed(x.shape)))
    test = b.node("Not", test) if b.chance(0.4) else test
    branches = [x.name, b.weight(*b.narrowed(x.shape))]
    return b.value(x.shape, "Where", test, *branches[:: b.random.choice([1, -1])])


@step(3)
def defined_by_others(b: Builder, x: Value) -> Value | None:
    op = b.random.choice([*ACTIVATIONS, *["LayerNormalization", "RMSNormalization"] * 3])
    if not x.rank or b.real is np.float64 or not onnx.defs.has(op, b.opset):
        return None
    if op in ACTIVATIONS:
        return b.value(x.shape, op, x.name, **({"axis": x.rank - 1} if op == "LogSoftmax" else {}))
    axis = b.random.choice([x.rank - 1, b.random.randrange(x.rank)])
    return b.value(x.shape, op, x.name, b.weight(*x.shape[axis:]), axis=b.spelt(axis, x.rank), epsilon=0.1)


@step(1)
def resample(b: Builder, x: Value) -> Value | None:
    if x.rank != 4 or b.real is not np.float32:
        return None
    scales = np.array([1, 1, *b.random.choices([1, 2, 1.5, 3, 5 / 3], k=2)], np.float32)
    shape = np.floor(np.array(x.shape, np.float32) * scales).astype(int).tolist()
    if b.opset < 9:
        return b.value(shape, "Upsample", x.name, scales=scales.tolist())
    if b.opset < 11:
        return b.value(shape, "Upsample" if b.opset == 9 else "Resize", x.name, b.number(scales))
    return b.value(shape, "Resize", x.name, b.number([]), b.number(scales), mode=b.random.choice(["nearest", "linear"]))
