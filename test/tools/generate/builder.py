"""A random graph under construction, and the list of the steps that extend it."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

OPSETS = range(7, onnx.defs.onnx_opset_version() + 1)
HUGE = 2**63 - 1


@dataclass
class Value:
    name: str
    shape: tuple[int, ...]

    @property
    def rank(self) -> int:
        return len(self.shape)


class Builder:
    """Holds a graph under construction. All values in `values` are of the model's float type."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.opset = self.random.choice(OPSETS)
        self.real = self.random.choices([np.float32, np.float64, np.float16], [17, 2, 1])[0]
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []
        self.values: list[Value] = []
        self.count = 0
        self.has_batch = False

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def fresh(self) -> str:
        self.count += 1
        return f"v{self.count}"

    def node(self, op: str, *inputs: str, **attributes: Any) -> str:
        return self.nodes_with(1, op, *inputs, **attributes)[0]

    def nodes_with(self, results: int, op: str, *inputs: str, **attributes: Any) -> list[str]:
        names = [self.fresh() for _ in range(results)]
        self.nodes.append(helper.make_node(op, inputs, names, **attributes))
        return names

    def value(self, shape: Sequence[int], op: str, *inputs: str, **attributes: Any) -> Value:
        return Value(self.node(op, *inputs, **attributes), tuple(shape))

    def constant(self, data: Any, dtype: Any = np.int64) -> str:
        self.weights.append(numpy_helper.from_array(np.asarray(data, dtype), self.fresh()))
        return str(self.weights[-1].name)

    def number(self, data: Any) -> str:
        return self.constant(data, self.real)

    def weight(self, *shape: int) -> str:
        if self.chance(0.15):
            return self.number(np.full(shape, self.random.choice([0, 1, 1, 0.5])))
        return self.number(self.numbers.uniform(0.3, 1.2, shape) * self.numbers.choice([-1, 1], shape))

    def listed(self, since: int, op: str, data: str, name: str, items: Sequence[int], **attributes: Any) -> str:
        """A node whose list is an operand from opset `since` on, and an attribute before."""
        if self.opset >= since:
            return self.node(op, data, self.constant(items), **attributes)
        return self.node(op, data, **attributes, **{name: items})

    def spelt(self, axis: int, rank: int) -> int:
        return axis - rank if self.opset >= 11 and self.chance(0.3) else axis

    def length(self, size: int) -> str:
        """A vector of one length: a constant, or read off some value that has it for now."""
        places = [(v, axis) for v in self.values for axis, dim in enumerate(v.shape) if dim == size]
        if self.has_batch:
            # A length that is read off the batch would be ambiguous.
            places = [place for place in places if size > 1]
        if not places or self.chance(0.3):
            factors = [d for d in (2, 3) if size % d == 0 and size > d]
            if factors and self.chance(0.5):
                return self.node("Mul", self.length(factors[0]), self.length(size // factors[0]))
            if size > 2 and self.chance(0.2):
                return self.node("Add", self.length(size - 2), self.length(2))
            return self.constant([size])
        source, axis = self.random.choice(places)
        if self.opset >= 15 and self.chance(0.4):
            return self.node("Shape", source.name, start=axis, end=axis + 1)
        dim = self.node("Gather", self.node("Shape", source.name), self.constant(self.spelt(axis, source.rank)))
        return self.listed(13, "Unsqueeze", dim, "axes", [0])

    def target(self, shape: Sequence[int]) -> str:
        if not shape or self.chance(0.35):
            return self.constant(shape)
        return self.node("Concat", *(self.length(d) if d > 0 else self.constant([d]) for d in shape), axis=0)

    def narrowed(self, shape: Sequence[int]) -> list[int]:
        """A shape that broadcasts to `shape`."""
        style = self.random.random()
        axis = self.random.choice([1, len(shape) - 1, self.random.randrange(4)])
        dims = [d if style < 0.2 or (style < 0.7 and i == axis) else 1 for i, d in enumerate(shape)]
        return dims[self.random.choice([0, 0, 1, len(dims) - 1, len(dims)]) :]


Step = Callable[[Builder, Value], Value | None]
STEPS: list[Step] = []


def step(weight: int) -> Callable[[Step], Step]:
    def register(function: Step) -> Step:
        STEPS.extend([function] * weight)
        return function

    return register
