"""Puts generated models into functions, and further nodes around them."""

from __future__ import annotations

import random
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper


def copy_of(model: onnx.ModelProto) -> onnx.ModelProto:
    return onnx.load_from_string(model.SerializeToString())


def as_function(model: onnx.ModelProto) -> onnx.ModelProto:
    """The same model, as one call of a function that gets its inputs and its weights."""
    wrapped, graph = copy_of(model), model.graph
    operands = list(dict.fromkeys(each.name for each in (*graph.input, *graph.initializer)))
    results = [each.name for each in graph.output]
    if model.functions or set(results) & set(operands) or not model.opset_import:
        return wrapped
    wrapped.functions.append(helper.make_function("local", "Whole", operands, results, graph.node, model.opset_import))
    del wrapped.graph.node[:], wrapped.graph.value_info[:]
    wrapped.graph.node.append(helper.make_node("Whole", operands, results, domain="local"))
    wrapped.opset_import.add(domain="local", version=1)
    wrapped.ir_version = max(wrapped.ir_version, 8)
    return wrapped


def rename(graph: onnx.GraphProto, old: str, new: str) -> None:
    """Wherever it is computed or read, but not among the ports of the main graph."""
    for node in graph.node:
        for names in (node.input, node.output):
            names[:] = [new if name == old else name for name in names]
        for body in (attribute.g for attribute in node.attribute if attribute.HasField("g")):
            rename(body, old, new)
            for port in body.output:
                port.name = new if port.name == old else port.name
    for each in (*graph.initializer, *graph.value_info):
        each.name = new if each.name == old else each.name


def with_types_of(arrays: dict[str, Any], result: onnx.ModelProto) -> onnx.ModelProto:
    """The result between Casts that give its ports the types of those arrays again."""
    result = copy_of(result)
    if all(each.domain for each in result.opset_import):
        result.opset_import.add(domain="", version=13)
    wanted = {
        name: helper.np_dtype_to_tensor_dtype(data.dtype)
        for name, data in arrays.items()
        if data is not None and data.dtype.kind in "fi"
    }
    for side in ("input", "output"):
        for port in getattr(result.graph, side):
            own, name, inner = port.type.tensor_type.elem_type, port.name, f"{port.name} as converted"
            if not own and name in wanted:
                own = -1  # It is not stated, and so may have changed.
            if own == wanted.get(name, own):
                continue
            rename(result.graph, name, inner)
            port.type.tensor_type.elem_type = wanted[name]
            if side == "input":
                # ONNX Runtime drops two Casts that undo each other, and then misses the value in nested graphs.
                result.graph.node.insert(0, helper.make_node("Reshape", [f"{inner} cast", f"{inner} shape"], [inner]))
                result.graph.node.insert(0, helper.make_node("Shape", [name], [f"{inner} shape"]))
                result.graph.node.insert(0, helper.make_node("Cast", [name], [f"{inner} cast"], to=own))
            else:
                result.graph.node.append(helper.make_node("Cast", [inner], [name], to=wanted[name]))
    return result


def followed_by(
    model: onnx.ModelProto, operator: str, weight: np.ndarray | None = None, **attributes: int
) -> onnx.ModelProto:
    """With one more node behind the first output, which keeps its name."""
    longer = copy_of(model)
    output = longer.graph.output[0]
    operands = [f"{output.name} before {len(model.graph.node)}"]
    rename(longer.graph, output.name, operands[0])
    if weight is not None:
        operands.append(f"weight {len(model.graph.node)}")
        longer.graph.initializer.append(numpy_helper.from_array(weight, operands[1]))
    longer.graph.node.append(helper.make_node(operator, operands, [output.name], **attributes))  # type: ignore[arg-type]
    output.type.tensor_type.ClearField("shape")
    return longer


def with_layers(model: onnx.ModelProto, last: np.ndarray, rng: random.Random) -> onnx.ModelProto:
    """With layers that are large enough to be compressed behind the first output, of which `last` is an example."""
    numbers, width = np.random.default_rng(rng.getrandbits(32)), last.shape[-1]
    for _ in range(rng.randint(2, 3)):
        wider = rng.choice([33, 48, 64, 100, 130])
        weight = (numbers.standard_normal((width, wider)) / np.sqrt(width)).astype(last.dtype)
        if last.ndim == 2 and rng.random() < 0.5:
            model = followed_by(model, "Gemm", weight.T.copy(), transB=1)
        else:
            model = followed_by(model, "MatMul", weight)
        model, width = followed_by(model, rng.choice(["Identity", "Relu", "Tanh"])), wider
    return model
