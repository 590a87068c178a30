"""Finds the fused operators that a runtime runs much more slowly than their parts."""

from __future__ import annotations

import math
import subprocess
from collections.abc import Container
from pathlib import Path

import onnx
import variations
from probes import Probe, data, model_of, weight
from runtimes import Feed, Runtime

# Well above the noise of a timing.
MUCH_SLOWER = 1.5
# The two forms take turns, so that both meet the quiet moments of the machine.
TURNS, REPEATS = 6, 15

TOKENS, HEADS = data(1, 256, 768), data(1, 12, 256, 64)
FUSED = [
    Probe("Attention", (HEADS, HEADS, HEADS), opset=23),
    Probe("Einsum", (HEADS, HEADS), {"equation": "bhid,bhjd->bhij"}),
    Probe("Gelu", (TOKENS,)),
    Probe("HardSwish", (TOKENS,)),
    Probe("LayerNormalization", (TOKENS, weight(768), weight(768))),
    Probe("Mish", (TOKENS,)),
    Probe("RMSNormalization", (TOKENS, weight(768)), opset=23),
    Probe("RotaryEmbedding", (HEADS, data(1, 256, 32), data(1, 256, 32)), opset=23),
    Probe("Swish", (TOKENS,), opset=24),
]


def seconds_of(runtime: Runtime, path: Path, feed: Feed) -> float:
    outcome = runtime.run(path, feed, REPEATS)
    return math.inf if isinstance(outcome, str) else outcome[1]


def is_slow(runtime: Runtime, probe: Probe, folder: Path) -> bool:
    model, feed = model_of(probe)
    variations.expected_of(model, feed)
    onnx.save(model, fused := folder / "fused.onnx")
    step = f"lower-ops: [{probe.operator}], constant-fold, simplify: {{patterns: [drop-identity]}}"
    subprocess.run(["onnx-opt", "--quiet", fused, "-p", step, "-o", parts := folder / "parts.onnx"], check=True)
    whole = spelt_out = math.inf
    for _ in range(TURNS):
        whole, spelt_out = (
            min(whole, seconds_of(runtime, fused, feed)),
            min(spelt_out, seconds_of(runtime, parts, feed)),
        )
    return math.inf > whole > MUCH_SLOWER * spelt_out


def slow_operators(runtime: Runtime, operators: Container[str], folder: Path) -> set[str]:
    return {probe.operator for probe in FUSED if probe.operator in operators and is_slow(runtime, probe, folder)}
