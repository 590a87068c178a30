"""Runs onnx-opt from Python."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import onnx

__all__ = ["PREFIX", "OnnxOptError", "Result", "optimize"]

PREFIX = Path(__file__).resolve().parent / "prefix"
"""Where the tools lie. As CMAKE_PREFIX_PATH, it lets a plugin find the SDK."""

StrPath = str | os.PathLike[str]


@dataclass(frozen=True)
class Result:
    model: onnx.ModelProto | None
    """None if it was written to `output`."""
    path: Path | None
    report: dict[str, Any]
    """What --report=FILE.json writes."""


class OnnxOptError(Exception):
    """The tool's diagnostics. `status` is 1 for bad input, 2 if results differ, and 3 if a check cannot decide."""

    def __init__(self, message: str, status: int = 1, report: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.report = report


def optimize(
    model: StrPath | onnx.ModelProto,
    pipeline: StrPath | None = "shrink",
    *,
    output: StrPath | None = None,
    passes: str | None = None,
    options: Mapping[str, object] | None = None,
    input_shapes: Mapping[str, Sequence[int | str]] | None = None,
    skip: Sequence[str] = (),
    check: bool = False,
    samples: StrPath | None = None,
    target: StrPath | None = None,
    flags: Sequence[str] = (),
) -> Result:
    """Runs `pipeline`, a preset or a file, and then `passes`, which are written as for -p.

    With `output` the result is written there. Without, it is returned, which needs the package onnx and a model under
    2 GB. `options` maps "PASS.OPTION" to values, `samples` is a folder of real inputs for the check and for
    calibration, `target` is a runtime or a profile as for --target, and `flags` go to the tool as they are.
    """
    with tempfile.TemporaryDirectory() as folder:
        source = Path(model).absolute() if isinstance(model, str | os.PathLike) else Path(folder, "model.onnx")
        if not isinstance(model, str | os.PathLike):
            source.write_bytes(model.SerializeToString())
        result, report_path = Path(output or Path(folder, "result.onnx")).absolute(), Path(folder, "report.json")
        command = [str(PREFIX / "bin/onnx-opt"), str(source), "-o", str(result), f"--report={report_path}", "--quiet"]
        command += [f"--pipeline={os.fspath(pipeline)}"] if pipeline else []
        command += [f"--passes={passes}"] if passes else []
        command += [f"--samples={os.fspath(samples)}"] if samples else []
        command += [f"--target={os.fspath(target)}"] if target else []
        for name, value in (options or {}).items():
            command.append(f"--set={name}={json.dumps(value, ensure_ascii=False, default=os.fspath)}")
        command += [f"--input-shape={name}:{','.join(map(str, dims))}" for name, dims in (input_shapes or {}).items()]
        command += [*(f"--skip={name}" for name in skip), *(["--check"] if check else []), *flags]
        run = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", check=False)
        report = json.loads(report_path.read_bytes()) if report_path.exists() else None
        if run.returncode != 0 or report is None:
            raise OnnxOptError(run.stderr.strip(), run.returncode, report)
        if output:
            return Result(None, Path(output), report)
        import onnx

        return Result(onnx.load(result), None, report)
