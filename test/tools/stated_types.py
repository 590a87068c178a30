"""Holds the types that infer-shapes states against the values of a real run."""

from __future__ import annotations

import operator
from typing import Any

import onnx


def broadcast(a: int, b: int) -> int:
    return b if a == 1 else a


FUNCTIONS = {"floordiv": operator.floordiv, "min": min, "max": max, "broadcast": broadcast}


class StatedTypes:
    def __init__(self, graph: onnx.GraphProto, feed: dict[str, Any]) -> None:
        self.sizes: dict[str, int] = {}
        for value in graph.input:
            if value.name in feed:
                for dim, size in zip(value.type.tensor_type.shape.dim, feed[value.name].shape, strict=True):
                    self.sizes[dim.dim_param] = size

    def size_of(self, dim: onnx.TensorShapeProto.Dimension) -> int | None:
        if dim.HasField("dim_value"):
            return int(dim.dim_value)
        # The names are our own expressions over the inputs' dims, such as "2*N + floordiv(M, 2)".
        try:
            return int(eval(dim.dim_param, FUNCTIONS | self.sizes)) if dim.dim_param else None
        except ZeroDivisionError:  # The specification forbids a Reshape to -1 beside a length of 0.
            return None

    def assert_true_of(self, value: onnx.ValueInfoProto, data: Any) -> None:
        tensor = value.type.tensor_type
        if not value.type.HasField("tensor_type"):
            return
        dims = [dim.dim_param or dim.dim_value for dim in tensor.shape.dim]
        claim = f"{value.name} is stated as type {tensor.elem_type} and {dims}, but is {data.dtype}{list(data.shape)}"
        if data.dtype.kind not in "OU":
            assert tensor.elem_type == onnx.helper.np_dtype_to_tensor_dtype(data.dtype), claim
        if tensor.HasField("shape"):
            assert len(tensor.shape.dim) == data.ndim, claim
            for dim, size in zip(tensor.shape.dim, data.shape, strict=True):
                assert self.size_of(dim) in (None, size), f"{claim} where {self.sizes}"
