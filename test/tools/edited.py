"""What the tests of the passes that edit a model on request share: one checked run, one refusal, and a model's
results."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import agree
import onnx
from compressed import Array, graphs_of
from models import onnx_opt


def results(model: onnx.ModelProto, **feed: Any) -> dict[str, Array]:
    outputs = agree.session(model).run(None, feed)
    return {port.name: array for port, array in zip(model.graph.output, outputs, strict=True)}


@dataclass
class Edited:
    model: onnx.ModelProto
    said: str

    def __call__(self, **feed: Any) -> dict[str, Array]:
        return results(self.model, **feed)

    @property
    def ops(self) -> list[str]:
        return [node.op_type for graph in graphs_of(self.model.graph) for node in graph.node]

    @property
    def ports(self) -> list[str]:
        """Such as "x: FLOAT, batchx3"."""
        ports = [*self.model.graph.input, *self.model.graph.output]
        return [f"{port.name}: {onnx.helper.printable_type(port.type)}" for port in ports]

    @property
    def weights(self) -> dict[str, Array]:
        tensors = [tensor for graph in graphs_of(self.model.graph) for tensor in graph.initializer]
        return {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in tensors}


def edit(model: onnx.ModelProto, passes: str, *flags: str) -> Edited:
    """With --check, from in.onnx to out.onnx."""
    onnx.save(model, "in.onnx")
    said = onnx_opt("in.onnx", "-o", "out.onnx", "--verify-each", "--check", "-p", passes, *flags)
    assert "cannot compare" not in said, said
    onnx.checker.check_model("out.onnx", full_check=True)
    return Edited(onnx.load("out.onnx"), said)


def refuses(model: onnx.ModelProto, passes: str, words: str, *flags: str) -> None:
    onnx.save(model, "in.onnx")
    said = onnx_opt("in.onnx", "-o", "refused.onnx", "-p", passes, *flags, status=1)
    assert words in said and "faulty" not in said, said
