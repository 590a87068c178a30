"""Samples that the library asks for one at a time, as often as it needs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Sample = Mapping[str, Any]


def array_of(value: Any) -> NDArray[Any]:
    """The library converts it to the type of the input."""
    array = np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
    if array.dtype.kind == "O" and not all(isinstance(item, str | bytes) for item in array.flat):
        raise TypeError("it is no array of numbers or of text")
    return array


def arrays_of(sample: object, title: str) -> dict[str, NDArray[Any]]:
    if not isinstance(sample, Mapping):
        raise TypeError(f"{title} is a {type(sample).__name__}, not a dictionary of arrays by input name")
    arrays = {}
    for name, value in sample.items():
        try:
            arrays[str(name)] = array_of(value)
        except (TypeError, ValueError) as error:
            raise TypeError(f"{title}: {name!r}: {error}") from error
    return arrays


class Samples:
    """They are either a `sequence`, which can be read again and again, or are read once."""

    def __init__(self, given: Iterable[Sample] | Sample) -> None:
        given = [given] if isinstance(given, Mapping) else given
        self.sequence: Sequence[Sample] = given if isinstance(given, Sequence) else ()
        self.others = () if isinstance(given, Sequence) else given

    def read_once(self) -> Iterator[dict[str, NDArray[Any]]]:
        return (arrays_of(sample, f"sample {index}") for index, sample in enumerate(self.others))

    def read(self, index: int) -> dict[str, NDArray[Any]]:
        return arrays_of(self.sequence[index], f"sample {index}")
