"""The operators that are probed, each with the forms in which runtimes tend to differ."""

from __future__ import annotations

from probes import Operator

from . import arithmetic, classical, layers, movement, quantized, vendor


def operators() -> list[Operator]:
    modules = (arithmetic, movement, layers, quantized, classical, vendor)
    return [operator for module in modules for operator in module.operators()]
