"""ONNX's reference evaluator, with the older versions of operators that it lacks or takes for the newest."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun
from onnx.reference.ops import load_op

Runner = Callable[[dict[str, Any]], list[Any]]


def opset_of(model: onnx.ModelProto) -> int:
    return max((int(opset.version) for opset in model.opset_import if not opset.domain), default=0)


def over_all_later_axes(name: str) -> type[OpRun]:
    """Before opset 13, Softmax and its kin see a matrix whose rows begin at `axis`."""

    def run(self: Any, x: Any, **_: Any) -> tuple[Any]:
        axis = next((each.i for each in self.onnx_node.attribute if each.name == "axis"), 1)
        rows = x.reshape(int(np.prod(x.shape[:axis])), int(np.prod(x.shape[axis:])))
        (y,) = ReferenceEvaluator(onnx.helper.make_node(name, ["x"], ["y"], axis=-1)).run(None, {"x": rows})
        return (np.reshape(y, x.shape),)

    return type(name, (OpRun,), {"_run": run})


def as_in_opset_19(name: str) -> type[OpRun]:
    return type(name, (load_op("", name, 19),), {"op_domain": "", "op_schema": onnx.defs.get_schema(name, 19)})


def known_fault_in(model: onnx.ModelProto) -> str:
    """What the evaluator is known to get wrong in a model."""
    for node in model.graph.node:
        ints = {attribute.name: list(attribute.ints) for attribute in node.attribute}
        if node.op_type == "Loop" and len(node.output) > len(node.input) - 2:
            return "stacked results of a Loop"
        if (node.op_type, opset_of(model)) in {("Resize", 10), ("Upsample", 7), ("Upsample", 8)}:
            return "the oldest forms of Resize"
        axes = ints.get("axes", [])
        if node.op_type == "Unsqueeze" and (axes != sorted(axes) or min(axes, default=0) < 0):
            return "unsorted axes of Unsqueeze"
        if node.op_type == "ConvTranspose" and "group" in ints and len(node.input) > 2:
            return "the bias of a grouped ConvTranspose"
        if node.op_type == "QLinearConv":
            return "QLinearConv"
        if node.op_type == "MaxPool" and any(ints.get("pads", [])):
            return "the padding of MaxPool"
    return ""


def in_reference(model: onnx.ModelProto) -> Runner:
    own: list[type[OpRun]] = []
    if opset_of(model) < 13:
        own += map(over_all_later_axes, ["Softmax", "LogSoftmax", "Hardmax"])
    if opset_of(model) < 19:
        own += map(as_in_opset_19, ["DequantizeLinear", "BatchNormalization"])
    evaluator = ReferenceEvaluator(model, new_ops=own)

    def run(feed: dict[str, Any]) -> list[Any]:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            return [np.asarray(output) for output in evaluator.run(None, feed)]

    return run
