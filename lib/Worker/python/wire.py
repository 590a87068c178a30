"""The protocol of lib/Core/Runtime/Protocol.h, in Python."""

from __future__ import annotations

import io
import math
from collections.abc import Sequence
from enum import IntEnum
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray

VERSION = 2
END_OF_REPORTS = -1
NO_ACCELERATOR = -1

Command = IntEnum("Command", ["HELLO", "LOAD", "FEED", "RUN", "TIME", "UNLOAD", "PROFILE"], start=0)
Status = IntEnum("Status", ["DONE", "FAILED", "NO_KERNEL", "NO_TRANSPORT"], start=0)
Mode = IntEnum("Mode", ["LITERAL", "OPTIMIZED", "TIMED", "PROFILED"], start=0)

# ONNX's numbers for the element types that NumPy has.
STRING = 8
NUMBERS = {
    **{"float32": 1, "uint8": 2, "int8": 3, "uint16": 4, "int16": 5, "int32": 6, "int64": 7, "bool": 9},
    **{"float16": 10, "float64": 11, "uint32": 12, "uint64": 13, "complex64": 14, "complex128": 15},
}
TYPES = {number: name for name, number in NUMBERS.items()}


class Channel:
    """Raises EOFError once the other end has gone. NumPy is needed only for tensors."""

    def __init__(self, stream: io.BufferedIOBase) -> None:
        self.stream = stream

    def write(self, *items: int | str | bytes) -> None:
        for item in items:
            if isinstance(item, int):
                self.stream.write(item.to_bytes(8, "little", signed=True))
            else:
                data = item.encode(errors="surrogateescape") if isinstance(item, str) else item
                self.write(len(data))
                self.stream.write(data)

    def write_texts(self, texts: Sequence[str]) -> None:
        self.write(len(texts), *texts)

    def write_tensor(self, array: NDArray[Any]) -> None:
        if array.dtype.kind in "OSU":
            self.write(STRING, array.ndim, *array.shape, *array.ravel().tolist())
        else:
            self.write(NUMBERS[array.dtype.name], array.ndim, *array.shape, array.tobytes())

    def read(self, count: int) -> bytes:
        self.stream.flush()
        data = self.stream.read(count)
        if len(data) != count:
            raise EOFError
        return data

    def read_integer(self) -> int:
        return int.from_bytes(self.read(8), "little", signed=True)

    def read_text(self) -> str:
        return self.read(self.read_integer()).decode(errors="surrogateescape")

    def read_texts(self) -> list[str]:
        return [self.read_text() for _ in range(self.read_integer())]

    def read_tensor(self) -> NDArray[Any] | None:
        """None for an element type that NumPy lacks."""
        import numpy as np

        number = self.read_integer()
        shape = [self.read_integer() for _ in range(self.read_integer())]
        if number == STRING:
            return np.array([self.read_text() for _ in range(math.prod(shape))], object).reshape(shape)
        data = bytearray(self.read(self.read_integer()))
        return np.frombuffer(data, TYPES[number]).reshape(shape) if number in TYPES else None
