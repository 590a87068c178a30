"""Between NumPy's arrays and the element types, dims and bytes of ONNX's tensors. The binding calls these."""

from __future__ import annotations

import functools
import math
import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import AttributeProto, TensorProto, helper, numpy_helper


@functools.cache
def dtype_of(element_type: int) -> np.dtype[Any]:
    return np.dtype(helper.tensor_dtype_to_np_dtype(element_type))


def is_packed(element_type: int) -> bool:
    """Whether elements share bytes, as those of int4 do."""
    name = TensorProto.DataType.Name(element_type).removeprefix("U")
    return name in ("INT4", "INT2") or name.startswith(("FLOAT4", "FLOAT6"))


def to_array(element_type: int, dims: list[int], data: Any) -> NDArray[Any]:
    array: NDArray[Any]
    if element_type == TensorProto.STRING:
        array = np.array(data, dtype=object).reshape(dims)
    elif is_packed(element_type):
        tensor = TensorProto(dims=dims, raw_data=data.tobytes())
        tensor.data_type = element_type
        array = numpy_helper.to_array(tensor)
    else:
        array = data.view(dtype_of(element_type)).reshape(dims)
    array.flags.writeable = False
    return array


def is_untyped(operand: object) -> bool:
    return type(operand) in (int, float, list, tuple)


def converted(array: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Reals may be rounded. Nothing else may change."""
    with np.errstate(all="ignore"):
        result = array.astype(dtype)
    if "float" in dtype.name:
        fits = np.array_equal(np.isfinite(result), np.isfinite(array))
    else:
        fits = np.array_equal(result, array)
    if not fits:
        raise ValueError(f"the numbers do not fit {dtype.name}")
    return result


def fits_float32(array: NDArray[Any]) -> bool:
    return bool(np.all(abs(array[np.isfinite(array)]) <= np.finfo(np.float32).max))


def to_parts(value: Any, element_type: int) -> tuple[int, tuple[int, ...], Any]:
    array = np.asarray(value)
    if array.dtype.kind in "OSU":
        texts = array.ravel().tolist()
        if element_type not in (TensorProto.UNDEFINED, TensorProto.STRING):
            raise TypeError(f"expected numbers of {dtype_of(element_type).name}, but found {array.dtype.name}")
        if not all(isinstance(text, str | bytes) for text in texts):
            raise TypeError(f"cannot make a constant of this {type(value).__name__}")
        return TensorProto.STRING, array.shape, texts
    if element_type == TensorProto.STRING:
        raise TypeError(f"expected text, but found {array.dtype.name}")
    if element_type != TensorProto.UNDEFINED:
        array = converted(array, dtype_of(element_type))
    elif is_untyped(value) and array.dtype.kind == "f" and fits_float32(array):
        array = converted(array, np.dtype(np.float32 if array.size else np.int64))
    array = array.astype(array.dtype.newbyteorder("<"), order="C", copy=False) if array.dtype.kind != "V" else array
    element_type = helper.np_dtype_to_tensor_dtype(array.dtype)
    if is_packed(element_type):
        return element_type, array.shape, np.frombuffer(numpy_helper.from_array(array).raw_data, np.uint8)
    return element_type, array.shape, np.ascontiguousarray(array).reshape(math.prod(array.shape)).view(np.uint8)


def to_attribute(name: str, value: Any) -> tuple[int, Any]:
    """The kind of attribute that a value makes, and the value in Python's own types."""
    if isinstance(value, np.ndarray):
        return AttributeProto.TENSOR, value
    is_list = isinstance(value, list | tuple | range)
    items = [item.item() if isinstance(item, np.generic) else item for item in (value if is_list else [value])]
    kinds: list[tuple[Any, Any, int, int]] = [
        (numbers.Integral, int, AttributeProto.INT, AttributeProto.INTS),
        (numbers.Real, float, AttributeProto.FLOAT, AttributeProto.FLOATS),
        (str | bytes, lambda text: text, AttributeProto.STRING, AttributeProto.STRINGS),
    ]
    for accepted, plain, single, several in kinds:
        if all(isinstance(item, accepted) for item in items):
            return (several, [plain(item) for item in items]) if is_list else (single, plain(items[0]))
    raise TypeError(f"the attribute {name!r} must be a number, text, a list of those or an array, but is {value!r}")
