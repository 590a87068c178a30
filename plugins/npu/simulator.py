"""simulator.py MODEL.onnx INPUTS.npz OUTPUTS.npz: runs a model as the NPU would. It is for onnx-opt --runner."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Array = NDArray[Any]


def windows(x: Array, size: list[int], strides: list[int]) -> Array:
    """The axes are batch, channel, row, column, and then those within a window."""
    return sliding_window_view(x, (1, 1, *size))[:, :, :: strides[0], :: strides[1], 0, 0]


def conv(x: Array, filters: Array, bias: Array, strides: list[int], pads: list[int], relu: int = 0) -> Array:
    padded = np.pad(x, [(0, 0), (0, 0), (pads[0], pads[2]), (pads[1], pads[3])])
    products = np.einsum("nchwij,mcij->nmhw", windows(padded, list(filters.shape[2:]), strides), filters)
    y: Array = products + bias[:, None, None]
    return np.maximum(y, 0) if relu else y


def max_pool(x: Array, kernel_shape: list[int], strides: list[int] | None = None, **_: object) -> Array:
    return np.asarray(windows(x, kernel_shape, strides or [1, 1]).max(axis=(4, 5)))


def reshape(x: Array, shape: Array, allowzero: int = 0) -> Array:
    return x.reshape([x.shape[axis] if length == 0 and not allowzero else length for axis, length in enumerate(shape)])


KERNELS: dict[tuple[str, str], Callable[..., Array]] = {
    ("acme", "Conv"): conv,
    ("", "Add"): np.add,
    ("", "MaxPool"): max_pool,
    ("", "Reshape"): reshape,
}


def main(model: str, inputs: str, outputs: str) -> None:
    graph = onnx.load(model).graph
    values: dict[str, Any] = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    values.update(np.load(inputs))
    for node in graph.node:
        if (node.domain, node.op_type) not in KERNELS:
            sys.exit(f"the NPU has no {node.op_type}")
        attributes = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
        kernel = KERNELS[node.domain, node.op_type]
        values[node.output[0]] = kernel(*(values[name] for name in node.input), **attributes)
    np.savez(outputs, **{each.name: values[each.name] for each in graph.output})


if __name__ == "__main__":
    main(*sys.argv[1:])
