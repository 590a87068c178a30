"""Puts samples in files, from which the library reads one at a time, as often as it needs."""

from __future__ import annotations

import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from onnx_opt._errors import OnnxOptError

Sample = Mapping[str, Any]


def storable(value: Any) -> NDArray[Any]:
    """NumPy's files lack objects and types such as bfloat16. The reader converts to the type of the input."""
    array = np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
    if array.dtype.kind == "O":
        if not all(isinstance(item, str | bytes) for item in array.flat):
            raise TypeError("it is no array of numbers or of text")
        return np.array([item if isinstance(item, bytes) else item.encode() for item in array.flat]).reshape(
            array.shape
        )
    if array.dtype.type.__module__ != "numpy":
        return array.astype(np.float32 if "float" in array.dtype.name else np.int32)
    return array


def write(samples: Iterable[Sample] | Sample, folder: Path) -> None:
    """Sample N goes to N.npz, counting from 0."""
    count = 0
    for sample in [samples] if isinstance(samples, Mapping) else samples:
        if not isinstance(sample, Mapping):
            raise TypeError(f"sample {count} is a {type(sample).__name__}, not a dictionary of arrays by input name")
        with zipfile.ZipFile(folder / f"{count}.npz", "w") as archive:
            for name, value in sample.items():
                try:
                    array = storable(value)
                except (TypeError, ValueError) as error:
                    raise TypeError(f"sample {count}: {name!r}: {error}") from error
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array)
        count += 1
    if count == 0:
        raise OnnxOptError("error: there are no samples; has the iterator been used up?")
