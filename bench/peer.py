"""peer.py TOOL IN OUT: runs a tool at its defaults.

It prints the seconds that it took once it was imported, and then those of its call on a loaded model, if it has one.
A tool whose name ends in -warm is called again and again, and the first call does not count.
"""

from __future__ import annotations

import importlib
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

WARM_CALLS = 5

in_memory: list[float] = []


def timed(call: Callable[[Any], Any], model: Any) -> Any:
    start = time.perf_counter()
    result = call(model)
    in_memory.append(time.perf_counter() - start)
    return result


def onnxsim(tool: Any, source: str, target: str) -> None:
    onnx = sys.modules["onnx"]
    onnx.save(timed(tool.simplify, onnx.load(source))[0], target)


def onnxslim(tool: Any, source: str, target: str) -> None:
    onnx = sys.modules["onnx"]
    onnx.save(timed(tool.slim, onnx.load(source)), target)


def onnxscript(tool: Any, source: str, target: str) -> None:
    tool.ir.save(timed(tool.optimizer.optimize, tool.ir.load(source)), target)


def onnxruntime(tool: Any, source: str, target: str) -> None:
    settings = tool.SessionOptions()
    settings.optimized_model_filepath = target
    settings.graph_optimization_level = tool.GraphOptimizationLevel.ORT_ENABLE_BASIC
    # Packing weights for runs that never come would only cost it time.
    settings.add_session_config_entry("session.disable_prepacking", "1")
    tool.InferenceSession(source, settings)


def optimize(tool: Any, source: str, target: str) -> None:
    tool.optimize(source, output=target)


TOOLS = {
    "optimize-warm": (["onnx_opt"], optimize),
    "onnxruntime-warm": (["onnxruntime"], onnxruntime),
    "compat": (["onnx", "onnx_opt.compat"], onnxsim),
    "onnxsim": (["onnxsim"], onnxsim),
    "onnxslim": (["onnxslim"], onnxslim),
    "onnxscript": (["onnxscript"], onnxscript),
    "onnxruntime": (["onnxruntime"], onnxruntime),
}

if __name__ == "__main__":
    name, source, target = sys.argv[1:]
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    imports, run = TOOLS[name]
    modules = [importlib.import_module(each) for each in imports]
    calls = []
    for _ in range(1 + WARM_CALLS * name.endswith("-warm")):
        Path(target).unlink(missing_ok=True)
        start = time.perf_counter()
        run(modules[-1], source, target)
        calls.append(time.perf_counter() - start)
    assert Path(target).exists()
    print(f"\n{statistics.median(calls[1:] or calls)}", *in_memory)
