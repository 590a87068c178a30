"""Steps that make the blocks of a transformer in the many ways that exporters write them, and near misses."""

from __future__ import annotations

import math

import numpy as np
from onnx import TensorProto

from generate.builder import HUGE, Builder, Value, step
from generate.steps import sliced


def as_rows(b: Builder, x: Value) -> Value:
    """`x` with the axes batch, position and feature."""
    if x.rank == 3:
        return x
    shape = (x.shape[0], math.prod(x.shape[1:-1]), x.shape[-1])
    return b.value(shape, "Reshape", x.name, b.constant([0, -1, x.shape[-1]]))


def heads_of(b: Builder, rows: Value, heads: int, width: int) -> Value:
    batch, length, features = rows.shape
    projected = b.node("MatMul", rows.name, b.number(b.numbers.normal(0, features**-0.5, (features, heads * width))))
    split = b.node("Reshape", projected, b.constant([0, 0, heads, width]))
    return b.value((batch, heads, length, width), "Transpose", split, perm=[0, 2, 1, 3])


def rotated(b: Builder, x: Value) -> Value:
    length, width = x.shape[2:]
    first, second = sliced(b, x, 3, 0, width // 2), sliced(b, x, 3, width // 2, HUGE)
    halves = [b.node("Neg", second.name), first.name] if b.chance(0.9) else [second.name, b.node("Neg", first.name)]
    angles = b.numbers.uniform(0, 6, (length, width // 2))
    angles = np.concatenate([angles, angles if b.chance(0.9) else -angles], axis=1)
    turned = b.node("Mul", b.node("Concat", *halves, axis=3), b.number(np.sin(angles)))
    return b.value(x.shape, "Add", b.node("Mul", x.name, b.number(np.cos(angles))), turned)


def repeated(b: Builder, x: Value, times: int) -> Value:
    batch, heads, length, width = x.shape
    shape = (batch, heads * times, length, width)
    if times == 1:
        return x
    if b.chance(0.3):
        order = np.repeat(range(heads), times) if b.chance(0.7) else np.tile(range(heads), times)
        return b.value(shape, "Gather", x.name, b.constant(order), axis=1)
    axis = b.random.choice([2, 2, 2, 1])
    wide = b.node("Expand", b.listed(13, "Unsqueeze", x.name, "axes", [axis]), b.constant([times, *[1] * (4 - axis)]))
    return b.value(shape, "Reshape", wide, b.constant([0, heads * times, -1, width]))


def masked(b: Builder, scores: Value) -> str:
    lowest = float(np.finfo(np.dtype(b.real).name).min)
    fill = b.random.choice([-math.inf, lowest, lowest, max(-1e9, lowest), -1e4, -3])
    length = scores.shape[-1]
    style = b.random.randrange(4)
    if style == 0:
        return scores.name
    passes = np.tril(np.ones((length, length), bool), b.random.choice([0, 0, 0, 1, -1]))
    if b.chance(0.4):
        passes = b.numbers.random(b.narrowed(scores.shape)) < 0.7
    if style == 1:
        return b.node("Add", scores.name, b.number(np.where(passes, 0, fill)))
    if style == 2:
        return b.node("Where", b.constant(passes, bool), scores.name, b.number(fill))
    return b.node("Add", b.weight(*b.narrowed(scores.shape)), scores.name)


@step(5)
def attention(b: Builder, x: Value) -> Value | None:
    if x.rank < 2 or b.opset < 9 or math.prod(x.shape[1:-1]) > 12:
        return None
    rows = as_rows(b, x)
    groups, times, width = b.random.choice([1, 2]), b.random.choice([1, 1, 2]), b.random.choice([2, 4])
    query, key, value = (heads_of(b, rows, count, width) for count in (groups * times, groups, groups))
    if b.chance(0.4):
        query, key = rotated(b, query), rotated(b, key)
    key, value = repeated(b, key, times), repeated(b, value, times)
    factor = b.number(b.random.choice([width**-0.5, width**-0.5, 2, -1]))
    scales_first = b.chance(0.4)
    left = b.node("Mul", query.name, factor) if scales_first else query.name
    product = b.node("MatMul", left, b.node("Transpose", key.name, perm=[0, 1, 3, 2]))
    if not scales_first:
        product = b.node(b.random.choice(["Mul", "Div"]), product, factor)
    scores = masked(b, Value(product, (*query.shape[:3], rows.shape[1])))
    weights = b.node("Softmax", scores, axis=3 if b.chance(0.95) else 2)
    if b.chance(0.2):
        weights = b.node("Where", b.node("IsNaN", weights), b.number(0), weights)
    if b.chance(0.1) and b.real is np.float32:
        weights = b.node("Cast", b.node("Cast", weights, to=TensorProto.DOUBLE), to=TensorProto.FLOAT)
    merged = b.node("Transpose", b.node("MatMul", weights, value.name), perm=[0, 2, 1, 3])
    return b.value((*rows.shape[:2], groups * times * width), "Reshape", merged, b.constant([0, 0, -1]))
