"""ONNX's own tests of each operator, and seeded variants of them.

They bring in every operator and element type. A variant may have another opset, other sizes (0 and 1 among them),
other attributes, extreme values, constant or dynamic inputs, and nodes around it. Many variants are invalid; whoever
uses them leaves those out.
"""

from __future__ import annotations

import functools
import random
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import AttributeProto, TensorProto, helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from reference import opset_of

from generate.builder import OPSETS

MAX_ELEMENTS = 3000
Feed = dict[str, Any]


@dataclass
class NodeTest:
    name: str
    model: onnx.ModelProto
    inputs: Feed
    outputs: list[Any]


def as_array(value: Any) -> Any:
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)


@functools.cache
def node_tests() -> list[NodeTest]:
    """Those without sequences or optionals in their interface."""
    np.random.seed(0)
    with warnings.catch_warnings(action="ignore"):
        cases = collect_testcases()
    tests = []
    for case in sorted(cases, key=lambda case: case.name):
        assert case.model and case.data_sets
        graph = case.model.graph
        if all(value.type.HasField("tensor_type") for value in (*graph.input, *graph.output)):
            inputs, outputs = case.data_sets[0]
            feed = {value.name: as_array(data) for value, data in zip(graph.input, inputs, strict=True)}
            tests.append(NodeTest(case.name, case.model, feed, list(map(as_array, outputs))))
    return tests


@functools.cache
def tests_by_operator() -> list[list[NodeTest]]:
    groups: dict[str, list[NodeTest]] = {}
    for test in node_tests():
        if all(data.size <= MAX_ELEMENTS for data in (*test.inputs.values(), *test.outputs)):
            nodes = test.model.graph.node
            groups.setdefault(nodes[0].op_type if len(nodes) == 1 else f"{len(nodes) % 16} nodes", []).append(test)
    return list(groups.values())


def make_constant(model: onnx.ModelProto, feed: Feed, name: str) -> None:
    model.graph.initializer.append(numpy_helper.from_array(feed.pop(name), name))
    (value,) = (value for value in model.graph.input if value.name == name)
    model.graph.input.remove(value)
    model.ir_version = max(model.ir_version, 4)


class Variant:
    def __init__(self, rng: random.Random, one_sample: bool) -> None:
        self.random, self.numbers = rng, np.random.default_rng(rng.getrandbits(32))
        test = rng.choice(rng.choice(tests_by_operator()))
        self.model, self.feed = onnx.ModelProto(), dict(test.inputs)
        self.model.CopyFrom(test.model)
        self.model.graph.name = test.name
        self.graph = self.model.graph
        for probability, change in [
            (0.5 if opset_of(self.model) >= min(OPSETS) else 1, self.change_opset),
            (0.4, self.change_size),
            (0.3, self.change_attribute),
            (0.25, self.change_type),
            (0.2, self.change_integer),
            (0.0 if one_sample else 0.3, self.make_extreme),
        ]:
            if rng.random() < probability:
                change()
        if one_sample:
            self.take_one_sample()
        self.state_inputs(is_dynamic=not one_sample and rng.random() < 0.6)
        share = 0 if one_sample else rng.choice([0, 0.5, 1])
        for position, (name, data) in enumerate(list(self.feed.items())):
            is_parameter = position > 0 and (data.shape[:1] != (1,) or data.ndim < 2 if one_sample else data.ndim < 2)
            if rng.random() < share or (is_parameter and (one_sample or rng.random() < 0.7)):
                make_constant(self.model, self.feed, name)
        self.extend_outputs(one_sample)

    def change_opset(self) -> None:
        for opset in self.model.opset_import:
            if not opset.domain:
                opset.version = self.random.choice(OPSETS)
        self.model.ir_version = max(
            self.model.ir_version, helper.find_min_ir_version_for(self.model.opset_import, True)
        )

    def change_size(self) -> None:
        """Every axis of one length gets another."""
        old = self.random.choice([1, *(size for data in self.feed.values() for size in data.shape)])
        new = self.random.choice([0, 1, 1, 2, 3, 5, old + 1, old * 2])
        for name, data in self.feed.items():
            is_list = data.ndim == 1 and data.dtype == np.int64
            if data.size and not is_list:
                self.feed[name] = np.resize(data, [new if size == old else size for size in data.shape])

    def change_attribute(self) -> None:
        node = self.graph.node[0]
        if len(self.graph.node) > 1 or node.domain or not onnx.defs.has(node.op_type):
            return
        present = {attribute.name for attribute in node.attribute}
        for name, known in onnx.defs.get_schema(node.op_type).attributes.items():
            if name not in present and known.default_value.name and self.random.random() < 0.3:
                node.attribute.append(known.default_value)
        for attribute in self.random.sample(list(node.attribute), min(len(node.attribute), 2)):
            if attribute.type == AttributeProto.INT:
                attribute.i = self.random.choice([0, 1, -1, attribute.i + 1, attribute.i - 1])
            elif attribute.type == AttributeProto.FLOAT:
                attribute.f *= self.random.choice([0.5, 2, -1])
            elif attribute.ints:
                attribute.ints[self.random.randrange(len(attribute.ints))] += self.random.choice([1, 1, 2, -1])

    def change_type(self) -> None:
        dtype = self.random.choice([np.float16, np.float64, np.int8, np.uint8, np.int16, np.int32, np.int64, np.uint32])
        for name, data in self.feed.items():
            if data.dtype == np.float32:
                self.feed[name] = (data if np.dtype(dtype).kind == "f" else np.nan_to_num(data * 3)).astype(dtype)

    def change_integer(self) -> None:
        for name, data in self.feed.items():
            if data.dtype == np.int64 and 0 < data.size <= 8:
                changed = self.feed[name] = data.copy()
                changed.flat[self.random.randrange(data.size)] = self.random.choice([0, 1, 2, 3, -1, -2, 7])

    def make_extreme(self) -> None:
        for position, (name, data) in enumerate(self.feed.items()):
            if data.dtype.kind == "f" and data.dtype.isbuiltin and (data.ndim > 1 or position == 0):
                limits = np.finfo(data.dtype)
                edges = [0, -0.0, np.inf, -np.inf, np.nan, limits.max, limits.min, limits.tiny, 0.5, -2.5, 100, -100]
            elif data.dtype.kind in "iu" and data.dtype.isbuiltin and position == 0 and data.ndim > 1:
                edges = [0, 1, np.iinfo(data.dtype).max, np.iinfo(data.dtype).min]
            else:
                continue
            picks = np.array(edges, data.dtype)[self.numbers.integers(len(edges), size=data.shape)]
            self.feed[name] = np.where(self.numbers.random(data.shape) < 0.3, picks, data)

    def take_one_sample(self) -> None:
        batch = next(iter(self.feed.values())).shape[:1] if self.feed else ()
        for name, data in self.feed.items():
            if data.ndim > 1 and data.shape[:1] == batch and self.random.random() < 0.9:
                self.feed[name] = data[:1]

    def state_inputs(self, is_dynamic: bool) -> None:
        for value in self.graph.input:
            data = self.feed[value.name]
            # Equal lengths sometimes share a name.
            dims = [
                self.random.choice([size, f"n{size}", f"{value.name}_{axis}"]) if is_dynamic else size
                for axis, size in enumerate(data.shape)
            ]
            value.type.CopyFrom(helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(data.dtype), dims))

    def extend_outputs(self, one_sample: bool) -> None:
        """What reads a result's shape shows a wrong rule, and a Reshape to one row needs repair for a batch."""
        del self.graph.value_info[:]
        for output in list(self.graph.output):
            output.ClearField("type")
            name, more = output.name, output.name + "_more"
            if one_sample:
                self.graph.initializer.append(numpy_helper.from_array(np.array([1, -1]), more + "_row"))
                self.graph.node.append(helper.make_node("Reshape", [name, more + "_row"], [more]))
                self.model.ir_version = max(self.model.ir_version, 4)
                output.name = more
            elif self.random.random() < 0.6:
                self.graph.node.append(helper.make_node(self.random.choice(["Shape", "Shape", "Size"]), [name], [more]))
                self.graph.output.add(name=more)


def variant(rng: random.Random, one_sample: bool = False) -> tuple[onnx.ModelProto, Feed]:
    with np.errstate(all="ignore"):
        made = Variant(rng, one_sample)
    return made.model, made.feed
