"""What the tests of the compressing passes share: models, folders of samples, and one run with its result."""

from __future__ import annotations

import collections
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import agree
import numpy as np
import onnx
from models import model_of, reported
from numpy.typing import NDArray

Array = NDArray[Any]
Feed = dict[str, Array]


def build(graph: str, opset: int = 18, **weights: Array) -> onnx.ModelProto:
    model = model_of(graph, [onnx.numpy_helper.from_array(array, name) for name, array in weights.items()], opset)
    if "com.microsoft" in graph:
        model.opset_import.add(domain="com.microsoft", version=1)
    return model


def samples(make: Callable[[], Feed], count: int = 16, folder: str = "samples") -> str:
    """Fills the folder anew, and returns the flag that names it."""
    shutil.rmtree(folder, ignore_errors=True)
    Path(folder).mkdir()
    for index in range(count):
        np.savez(f"{folder}/{index:02}.npz", allow_pickle=False, **make())
    return f"--samples={folder}"


def graphs_of(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    yield graph
    for attribute in (attribute for node in graph.node for attribute in node.attribute if attribute.HasField("g")):
        yield from graphs_of(attribute.g)


def snr_of(wanted: Array, got: Array) -> float:
    assert wanted.shape == got.shape and wanted.dtype == got.dtype, (wanted.shape, got.shape, got.dtype)
    noise = ((wanted.astype(np.float64) - got) ** 2).sum()
    return float(10 * np.log10((wanted.astype(np.float64) ** 2).sum() / noise)) if noise != 0 else np.inf


@dataclass
class Run:
    original: onnx.ModelProto
    result: onnx.ModelProto
    report: dict[str, Any]
    said: str

    def snr(self, feed: Feed) -> float:
        """Of the worst output, with and without the runtime's optimizations."""
        wanted = agree.session(self.original).run(None, feed)
        runs = [agree.session(self.result, optimizes).run(None, feed) for optimizes in (False, True)]
        return float(np.min([snr_of(*pair) for got in runs for pair in zip(wanted, got, strict=True)]))

    @property
    def size(self) -> float:
        return float(self.result.ByteSize() / self.original.ByteSize())

    @property
    def nodes(self) -> list[onnx.NodeProto]:
        return [node for graph in graphs_of(self.result.graph) for node in graph.node]

    @property
    def ops(self) -> collections.Counter[str]:
        return collections.Counter(node.op_type for node in self.nodes)

    @property
    def fates(self) -> dict[str, str]:
        """Each layer's format, or the reason why it has none."""
        return {each["layer"]: each["format"] or each["reason"] for each in self.report["compression"]["weights"]}

    def constants(self, dtype: Any) -> list[Array]:
        tensors = [tensor for graph in graphs_of(self.result.graph) for tensor in graph.initializer]
        return [array for array in map(onnx.numpy_helper.to_array, tensors) if array.dtype == dtype]


def compress(model: onnx.ModelProto, *arguments: str) -> Run:
    """From in.onnx to out.onnx."""
    onnx.save(model, "in.onnx")
    report, said = reported("in.onnx", "-o", "out.onnx", "--verify-each", *arguments)
    onnx.checker.check_model("out.onnx", full_check=True)
    return Run(model, onnx.load("out.onnx"), report, said)
