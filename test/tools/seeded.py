"""Random numbers. conftest.py starts them anew for each test; a fixture that tests share calls `reseed` itself."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

rng = np.random.default_rng(0)


def reseed(seed: int = 0) -> None:
    rng.bit_generator.state = np.random.default_rng(seed).bit_generator.state


def normal(*shape: int, scale: float = 1, dtype: Any = np.float32) -> NDArray[Any]:
    array: NDArray[Any] = (scale * rng.standard_normal(shape)).astype(dtype)
    return array
