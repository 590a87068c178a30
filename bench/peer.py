"""peer.py TOOL IN OUT: runs a peer at its defaults, and prints the seconds that it took once it was imported."""

from __future__ import annotations

import importlib
import os
import sys
import time
from pathlib import Path
from typing import Any


def onnxsim(tool: Any, source: str, target: str) -> None:
    onnx = sys.modules["onnx"]
    onnx.save(tool.simplify(onnx.load(source))[0], target)


def onnxslim(tool: Any, source: str, target: str) -> None:
    tool.slim(source, target)


def onnxscript(tool: Any, source: str, target: str) -> None:
    model = tool.ir.load(source)
    tool.optimizer.optimize(model)
    tool.ir.save(model, target)


def onnxruntime(tool: Any, source: str, target: str) -> None:
    settings = tool.SessionOptions()
    settings.optimized_model_filepath = target
    settings.graph_optimization_level = tool.GraphOptimizationLevel.ORT_ENABLE_BASIC
    # Packing weights for runs that never come would only cost it time.
    settings.add_session_config_entry("session.disable_prepacking", "1")
    tool.InferenceSession(source, settings)


if __name__ == "__main__":
    name, source, target = sys.argv[1:]
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    module = importlib.import_module(name)
    start = time.perf_counter()
    globals()[name](module, source, target)
    assert Path(target).exists()
    print(f"\n{time.perf_counter() - start}")
