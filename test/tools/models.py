"""Builds models that are too large or too odd for the text syntax, and runs onnx-opt on them."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import onnx


def model_of(graph: str, weights: Iterable[onnx.TensorProto] = (), opset: int = 18) -> onnx.ModelProto:
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}]> {graph}')
    model.graph.initializer.extend(weights)
    return model


def onnx_opt(*arguments: str | Path, status: int = 0) -> str:
    """Returns standard error."""
    run = subprocess.run(["onnx-opt", *arguments], capture_output=True, text=True, check=False)
    assert run.returncode == status, run.stderr
    return run.stderr


def optimized(model: onnx.ModelProto, stem: str, *arguments: str) -> onnx.ModelProto:
    Path(f"{stem}.in.onnx").write_bytes(model.SerializeToString())
    onnx_opt(f"{stem}.in.onnx", "-o", f"{stem}.out.onnx", "--verify-each", *arguments)
    return onnx.load(f"{stem}.out.onnx")


def saved(name: str, graph: str, opset: int = 18, **weights: np.ndarray) -> str:
    """Writes NAME.onnx, and returns that."""
    tensors = [onnx.numpy_helper.from_array(array, key) for key, array in weights.items()]
    onnx.save(model_of(graph, tensors, opset), f"{name}.onnx")
    return f"{name}.onnx"


def reported(*arguments: str | Path, status: int = 0) -> tuple[dict[str, Any], str]:
    """Returns the JSON report and standard error."""
    said = onnx_opt(*arguments, "--report=report.json", status=status)
    return json.loads(Path("report.json").read_text()), said
