from __future__ import annotations

from onnx_opt._core import Function, Graph, Node, Value
from onnx_opt._errors import StaleHandleError


def names_of(values: list[Value | None]) -> str:
    return ", ".join(repr(value.name if value else "") for value in values)


def describe(handle: Function | Graph | Node | Value) -> str:
    """The repr of a handle, which never raises."""
    kind = type(handle).__name__
    try:
        if isinstance(handle, Function):
            return f"<{kind} {handle.domain}.{handle.name}>"
        if isinstance(handle, Graph):
            return f"<{kind} {handle.name!r} of {len(handle.nodes)} nodes>"
        if isinstance(handle, Value):
            return f"<{kind} {handle.name!r}: {handle.type}>"
        operator = f"{handle.domain}.{handle.op_type}".removeprefix(".")
        return f"<{kind} {names_of(handle.results)} = {operator}({names_of(handle.operands)})>"
    except StaleHandleError:
        return f"<{kind} that is gone>"
